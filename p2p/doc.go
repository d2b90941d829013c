// Package p2p puts a game online, peer to peer: a deterministic one with rollback, and any
// other with replicated entities.
//
// One player calls [Host] and passes on the room's code; the others call [Join].
// [Local] is the same without a network. Then each runs this loop:
//
//	for room.Wait(ctx) == nil {
//		tick, err := room.Advance(game, input)
//		// check err, and draw
//	}
//
// The game is only ever called inside its own call to [Room.Advance], which never
// waits for the network. The network keeps running while the game does not.
//
// A game that is not deterministic replicates entities instead, through [Room.World].
//
// Wait, Advance, Plan, Saved, Shared, Owed, World, Owners, Flush and BeginClose belong to one goroutine
// at a time. All other methods may be called from any.
//
// A peer is one process in the room, and a seat is one player's place in the match. A peer may have
// several seats, or none. Each is named by its number, from 0.
//
// Later releases add fields, events and reasons. So name the fields in a struct literal, and pass
// over what a switch does not know.
//
// Package p2ptest plays the same Rooms on a simulated network, in virtual time.
package p2p
