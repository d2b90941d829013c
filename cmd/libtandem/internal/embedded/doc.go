// Package embedded is libtandem without its C: side-cars inside the game's process, each named by a handle.
//
// Invariants:
//   - No call waits for the network, unless it is given a time to wait.
//   - A handle is never used twice, so one that has been closed only gets an error.
//   - A panic breaks peers, whose calls then fail, and never ends the process.
//   - Unread answers and lines of the log are bounded.
//
// Any goroutine may call. Calls of one peer take turns.
package embedded
