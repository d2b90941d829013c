// Package path carries one member's datagrams to the others and to the node. It
// seals them, punches holes in NATs, and chooses each packet's route.
//
// A link starts on the relay, and moves to a direct address once that address
// has answered a punch. The route not in use is kept warm with probes. Every
// packet says which routes its sender has lately heard on, so each side learns
// within a few packets that its own direction has failed, and then sends on both.
//
// Invariants:
//   - A sealed payload is delivered at most once, whichever routes it takes.
//   - Only an authentic packet changes a link, and one from an unknown address
//     earns that address a few punches and nothing more.
//   - While the active route works, a Send is one datagram.
//   - Once a link is up, sending, receiving and ticking allocate nothing.
//
// The package is pure. Its caller makes one call at a time, with a time that is
// not negative and never falls.
package path
