// Package referee judges simulated matches, for tests and benchmarks.
//
// Each peer plays a [Game] whose state is a hash of every input so far. The
// [Referee] runs the confirmed inputs once more, offline, and holds every peer's
// confirmed states to that run and its inputs to what the players gave.
//
// It is pure, and a Referee and its games belong to one goroutine.
package referee
