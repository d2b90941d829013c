// Package lockstep plays a deterministic game by exchanging inputs. It guesses
// the inputs that have not arrived, and rolls back when a guess was wrong.
//
// Most games use it through package p2p. It also works alone, over any
// transport that may lose, repeat and reorder packets, but neither alters them
// nor holds one back for minutes: give [Config] a Send function and pass what
// arrives to [Session.Receive].
//
// State N is the state before step N. These hold after every [Session.Advance]:
//
//   - The steps below Confirmed are final, and the same on every peer.
//   - Confirmed never falls, and Frame is at most the window ahead of it.
//   - A seat has one input for a frame, whatever was lost or changed meanwhile.
//
// Alone, a session's seats are fixed: while a peer is silent, the others stall. Peers that come
// and go, spectators and the repair of a desync need a room of package p2p.
//
// The package is pure: it has no socket, goroutine, clock or randomness, and
// every time is an argument, a [time.Duration] since any fixed moment. No value
// is safe for concurrent use.
package lockstep
