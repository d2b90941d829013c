package delta

import (
	"math/bits"

	"github.com/tandem/tandem/internal/wire"
)

// Where the same bytes change in every frame, as those of an analogue stick do, a run of inputs of one size is
// shorter with one mask for all: a bit for each byte, and then each input's bytes that the mask names.

// MaxMasked is the size of the largest input that a mask covers.
const MaxMasked = 32

// Changed returns the mask of the bytes in which two inputs of one size differ, and about how many bits Write takes for that.
func Changed(old, input []byte) (mask uint32, width int) {
	for i, b := range input {
		if b != old[i] {
			mask |= 1 << i
		}
	}
	if mask == 0 {
		return 0, 1
	}
	return mask, 2 + len(input) + MaskedWidth(mask)
}

// MaskedWidth is how many bits an input takes under a mask.
func MaskedWidth(mask uint32) int { return 8 * bits.OnesCount32(mask) }

// WriteMasked writes the bytes of an input that a mask names.
func WriteMasked(w *wire.BitWriter, mask uint32, input []byte) {
	for ; mask != 0; mask &= mask - 1 {
		w.Bits(uint32(input[bits.TrailingZeros32(mask)]), 8)
	}
}

// ReadMasked turns input into its successor, in place. The mask has no bit beyond it.
func ReadMasked(r *wire.BitReader, mask uint32, input []byte) {
	for ; mask != 0; mask &= mask - 1 {
		input[bits.TrailingZeros32(mask)] = byte(r.Bits(8))
	}
}
