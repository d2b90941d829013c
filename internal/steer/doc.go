// Package steer is how a room works a lockstep session whose peers come and go. Alone, a
// session has fixed seats, and package lockstep exports nothing of this.
//
// A frame is settled once all its inputs are final, and confirmed once the game has also
// stepped it.
//
// The package is pure, and holds no state.
package steer
