package delta

import (
	"bytes"
	"math/bits"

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
	bound := 20 + len(input) + len(input)/group
	for i, b := range input {
		if b != byteAt(old, i) {
			bound += 8
		}
	}
	return bound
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

// Code is what Write writes, with a 1 above its last bit. An input is sent again and
// again until it is acknowledged, so its Code is worth keeping.
type Code uint32

// Short returns the Code of an input that follows old, or 0 if it has changed too much for one.
func Short(old, input []byte) Code {
	if len(input) != len(old) || len(input) > group {
		if bytes.Equal(old, input) {
			return unchanged
		}
		return 0
	}
	code, width := Code(1), 2+uint(len(input))
	for i, b := range input {
		if b == old[i] {
			continue
		}
		if width+8 >= 32 {
			return 0
		}
		code |= 4<<(uint(i)&31) | Code(b)<<width
		width += 8
	}
	if code == 1 {
		return unchanged
	}
	return code | 1<<(width&31)
}

const unchanged Code = 0b10

// Bits returns the arguments for wire.BitWriter.Bits.
func (c Code) Bits() (uint32, uint) { return uint32(c), uint(bits.Len32(uint32(c))) - 1 }

// Skip passes over so many inputs, which follow one of the given size.
func Skip(r *wire.BitReader, size, count int) {
	// The usual inputs are short and keep their size, so that one look at the bits measures many.
	if ahead, used := r.Peek(), uint(0); size <= group {
		for ; count > 0 && used+2+group <= 64 && ahead&3 != 3; count-- {
			width := uint(1)
			if ahead&1 != 0 {
				width = 2 + uint(size+8*bits.OnesCount64(ahead>>2&(1<<(size&63)-1)))
			}
			ahead, used = ahead>>width, used+width
		}
		r.Skip(used)
	}
	for ; count > 0; count-- {
		if !r.Bool() {
			continue
		}
		if r.Bool() {
			size = r.Uint(2)
			if size > MaxInput {
				r.Fail()
				return
			}
		}
		for from := 0; from < size; from += group {
			if size > group && !r.Bool() {
				continue
			}
			r.Skip(8 * uint(bits.OnesCount32(r.Bits(uint(min(group, size-from))))))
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
