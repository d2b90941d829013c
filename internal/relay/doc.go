// Package relay is the node's side of every datagram except libp2p's: it
// answers STUN, binds members to their addresses, and forwards between them.
// It also holds the formats that a member's router shares with it.
//
// Invariants:
//   - An address is bound only by the holder of a ticket, and only after a
//     cookie has shown that the address receives.
//   - A packet is forwarded only within a room, between bound addresses, and
//     never from one joiner to another.
//   - A datagram is copied to many only for a member that has signed it, only once,
//     and each copy is charged and counted as a forwarded packet.
//   - A session is forwarded no faster than the limit, and under rationing no
//     more than a one-off allowance and a trickle.
//   - An address that is not bound costs no memory and, STUN aside, is never
//     sent more bytes than it sent.
//
// The package is pure. Its caller makes one call at a time.
package relay
