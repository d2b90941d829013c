// Package fields names the fields in which two states of a game differ, by reflection.
//
// It reads unexported fields, and follows slices, maps, interfaces and pointers, cycles included. It does not
// read a struct that has a lock, since another goroutine may be writing there. What it finds is bounded
// whatever the size of the states, and safe to print on a terminal.
//
// The package is pure. Call it from the goroutine that owns the game.
package fields
