// Package clock keeps the members of a match on one tick.
//
// [RTT] and [Ping] measure a link. [Lead] tells how far one member runs ahead
// of another. [Pacer] turns a game's calls, however uneven, into ticks, and
// stretches those slightly until the lead is gone. Where a host sets the pace,
// [Pursuit] tells a guest how far ahead of it to run.
//
// The package is pure: every time is an argument, a [time.Duration] since any
// fixed moment. No value is safe for concurrent use.
package clock
