// Package report writes, reads and shows what a peer knows of a desync in which it was
// outvoted: its own state, the right one, and the inputs that led there.
//
// Nothing that a file holds reaches a terminal unquoted, and what is shown is bounded whatever
// the size of the states. The package keeps no state, so any goroutine may call it.
// docs/formats.md specifies the format.
package report
