// Package gametest checks in a Go test that a game is deterministic, with no network and no clock.
//
// A [Script] has the game's constructor and a match to play: a recording, or a function for the inputs.
// [SelfTest] plays it with rollbacks, wrong guesses and fresh games. [CrossCheck] plays it under the arithmetic
// of other processors. Both name the first frame and field that differ. docs/determinism.md says what to do then.
//
// The game's methods are called on the caller's goroutine.
package gametest
