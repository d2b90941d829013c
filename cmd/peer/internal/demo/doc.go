// Package demo plays a whole match inside one process: a node and up to 16
// players of the arena game, each with its own sockets on loopback, over an
// emulated network.
//
// It does not take the library's word that the players agree. Each player
// digests the inputs and the resulting state of every step, and a referee
// compares those digests as frames are confirmed. A player that goes absent and
// returns with another's state is judged from that state on; one that leaves ends
// the demo.
//
// Verify plays the replay of such a match.
//
// Each player runs on a goroutine of its own and shares only the referee. Run
// calls Config.Progress on its caller's goroutine.
package demo
