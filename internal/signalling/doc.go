// Package signalling has what a rendezvous node and its clients share: their messages, their errors,
// and the addresses that name a node. docs/protocol-node.md describes the exchange.
//
// A member registers with a [Statement] signed by the room's key, and a joiner checks its contacts'
// statements against the code. So a code alone cannot claim a room, and a node cannot pose as a host.
//
// A node serves every release, so a message changes only by gaining a JSON member. The package is pure
// and has no state.
package signalling
