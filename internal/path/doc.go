// Package path carries one member's datagrams to the others and to the node. It
// seals them, punches holes in NATs, and chooses each packet's route.
//
// A link has three routes: direct, through the host, and through the node's relay.
// It starts on the relay, and moves to a direct address once that address has
// answered a punch. If none does, it searches with fresh sockets (simopen.go, birthday.go).
// The routes not in use are kept warm with probes, which also measure them
// (quality.go). Every packet says which routes its sender has lately heard on, so
// each side learns within a few packets that its own direction has failed, and then
// sends on all of them (choice.go). The node is reached by UDP, or by TCP while UDP
// gets no answer (carrier.go). A payload for many members is sealed once, and the node
// copies it (multicast.go, copies.go).
//
// Invariants:
//   - A sealed payload is delivered at most once, whichever routes it takes.
//   - Only an authentic packet changes a link. An IP address at which the node has
//     not seen the member gets a few punches when it is named or met, one answer
//     to each punch that comes from it, and nothing more until it answers.
//   - Probing of one IP address is capped, wherever the member goes and whatever
//     the node says (budget.go).
//   - With Config.RelayOnly, no datagram goes anywhere but to the node, and none
//     holds an address of ours.
//   - While the active route works, and no other is on trial, a Send is one datagram.
//   - Once a link has settled, sending, receiving, forwarding and ticking allocate
//     nothing.
//
// The package is pure. Its caller makes one call at a time, with a time that is
// not negative and never falls.
package path
