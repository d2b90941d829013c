// Package code derives a room's code from the room's key, and reads
// codes as people type and paste them.
//
// A code is a commitment to the key: whoever knows the code can recognise the
// key, and finding another key for it takes about 2⁶⁰ tries.
//
// The package is pure, and safe for use from any goroutine.
package code
