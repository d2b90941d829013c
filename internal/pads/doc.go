// Package pads supplies gamepad input to demos, benchmarks and tests: read
// from a recording of a real match, or generated to resemble one.
//
// A recording is a text file with one line a frame and one hexadecimal word a
// player:
//
//	00004f00 00000000
//	000149e1 00000000
//
// The package does not look inside a word, which may hold 1 to 256 bytes. Those
// that it generates hold four: 16 buttons (little-endian), then the stick's x
// and y as signed bytes.
//
// A Recording never changes once made, so any goroutine may use it.
package pads
