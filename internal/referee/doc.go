// Package referee judges simulated matches, for tests and benchmarks.
//
// Each peer plays a [Game] whose state is a hash of every step so far. Its confirmed
// states are held to an offline run of its confirmed inputs, and, by the [Referee],
// to those of every other peer in the same epoch.
//
// It is pure, and a Referee and its games belong to one goroutine.
package referee
