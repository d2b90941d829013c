// Package rollback is the engine beneath package lockstep and beneath a room: it exchanges inputs, guesses
// those that are late, and tells the game what to save, load and step.
//
// A player's input is tentative until its frame is settled, which makes it final. In a mesh a frame is
// settled once every present seat's input has come, and under a serving host when the host says so. A frame
// is confirmed once the game has also stepped it with those inputs.
//
// Who plays is given from outside, as a series of [View] values. Package lockstep gives one that never
// changes, and states the invariants. A room takes its views from the roster.
//
// The package is pure: the time is an argument, and no value is safe for concurrent use.
package rollback
