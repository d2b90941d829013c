// Package wall is the real time, and the lock, of a room. One goroutine at a time may sleep on a [Clock];
// any may call the rest.
package wall
