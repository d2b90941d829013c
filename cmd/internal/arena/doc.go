// Package arena is a small game for trying the netcode: 1 to 16 fighters on a
// round floor dash, shove and shoot to knock each other off it. Each hit adds
// damage, damage makes the next hit carry further, and whoever landed the last
// one scores the fall.
//
// The simulation uses only integers of fixed width, and visits fighters in seat
// order, so it gives the same bytes on every platform. No input and no state
// that Load accepts can make it panic.
//
// A Game, and the Bots that look at it, belong to one goroutine.
package arena
