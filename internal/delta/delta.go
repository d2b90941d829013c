package delta

import (
	"bytes"

	"github.com/tandem/tandem/internal/wire"
)

// An input is coded against the one before it, taken as padded with zeros:
//
//	changed       1 bit; if it is 0, nothing follows
//	resized       1 bit, then the new size as Uint(2)
//	for each group of up to 8 bytes:
//	    touched   1 bit, only if there are several groups
//	    mask      1 bit a byte
//	    bytes     those that the mask names
const group = 8

// MaxInput is the size of the largest input.
const MaxInput = 256

// Worst is the most bits that an input of this size can take.
func Worst(size int) int { return 20 + size*9 + size/group }

// Bound is the most bits that this input can take after that one.
func Bound(old, input []byte) int {
	if bytes.Equal(old, input) {
		return 1
	}
	bits := 20 + len(input) + len(input)/group
	for i, b := range input {
		if b != byteAt(old, i) {
			bits += 8
		}
	}
	return bits
}

func byteAt(b []byte, i int) byte {
	if i < len(b) {
		return b[i]
	}
	return 0
}

// Write writes an input that follows old.
func Write(w *wire.BitWriter, old, input []byte) {
	if !w.Bool(!bytes.Equal(old, input)) {
		return
	}
	if w.Bool(len(input) != len(old)) {
		w.Uint(len(input), 2)
	}
	for from := 0; from < len(input); from += group {
		part := input[from:min(from+group, len(input))]
		var mask uint32
		for i, b := range part {
			if b != byteAt(old, from+i) {
				mask |= 1 << i
			}
		}
		if len(input) > group && !w.Bool(mask != 0) {
			continue
		}
		w.Bits(mask, uint(len(part)))
		for i, b := range part {
			if mask>>i&1 != 0 {
				w.Bits(uint32(b), 8)
			}
		}
	}
}

// Read turns input into its successor, in place. It needs a capacity of MaxInput.
func Read(r *wire.BitReader, input []byte) []byte {
	if !r.Bool() {
		return input
	}
	if r.Bool() {
		size := r.Uint(2)
		if size > MaxInput {
			r.Fail()
			return input
		}
		clear(input[min(len(input), size):size])
		input = input[:size]
	}
	for from := 0; from < len(input); from += group {
		if len(input) > group && !r.Bool() {
			continue
		}
		mask := r.Bits(uint(min(group, len(input)-from)))
		for i := from; mask != 0; i, mask = i+1, mask>>1 {
			if mask&1 != 0 {
				input[i] = byte(r.Bits(8))
			}
		}
	}
	return input
}
