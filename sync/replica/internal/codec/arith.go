package codec

import (
	"math/bits"

	"github.com/tandem/tandem/internal/wire"
)

// A probability is an integer from 0 to certain, which stands for 1.
const (
	certainBits = 24
	certain     = 1 << certainBits
)

// coder is an arithmetic coder. It writes to w or reads from r, so that one
// piece of code can describe a model for both directions.
//
// It narrows a 63-bit interval. When that is too narrow for another symbol, it
// sends the leading bits that are settled. If too few are, it closes the block
// and starts afresh, which wastes about a bit but needs no carries.
type coder struct {
	w          *wire.BitWriter
	r          *wire.BitReader
	low, width uint64 // width is 0 between blocks
	point      uint64 // when reading: the code value, less low
}

func (c *coder) reading() bool { return c.w == nil }

// ready makes the interval wide enough for another symbol.
func (c *coder) ready() {
	if c.width < certain {
		c.widen()
	}
}

func (c *coder) widen() {
	if c.width != 0 {
		settled := uint(bits.LeadingZeros64(c.low^(c.low+c.width-1))) - 1
		c.send(c.low, settled)
		c.low, c.width = c.low<<settled&(1<<63-1), c.width<<settled
	}
	if c.width < certain {
		c.close()
		c.low, c.width = 0, 1<<63
	}
	if c.reading() {
		// A reader that has failed gives zeros, which may lie outside the interval.
		c.point = min(bits.Reverse64(c.r.Peek())>>1-c.low, c.width-1)
	}
}

// send writes the first n of a code's 63 bits, or passes over them.
func (c *coder) send(code uint64, n uint) {
	if c.reading() {
		c.r.Skip(n)
		return
	}
	code = bits.Reverse64(code << 1)
	c.w.Bits(uint32(code), min(n, 32))
	if n > 32 {
		c.w.Bits(uint32(code>>32), n-32)
	}
}

// share scales a probability to the width of the interval.
func (c *coder) share(parts uint32) uint64 {
	high, _ := bits.Mul64(c.width, uint64(parts)<<(64-certainBits))
	return high + c.width*uint64(parts>>certainBits)
}

// below reports whether the symbol being read lies under the given bound.
func (c *coder) below(parts uint32) bool { return c.point < c.share(parts) }

// take narrows the interval to a symbol's.
func (c *coder) take(from, to uint32) {
	start := c.share(from)
	c.width = c.share(to) - start
	c.low += start
	c.point -= start
}

// close ends a block with the fewest bits that stay in the interval whatever
// follows them.
func (c *coder) close() {
	if c.width == 0 {
		return
	}
	free := uint(bits.Len64(c.width)) - 1
	if roundUp(c.low, free)+1<<free > c.low+c.width {
		free--
	}
	c.width = 0
	c.send(roundUp(c.low, free), 63-free)
}

func roundUp(n uint64, zeros uint) uint64 { return (n + 1<<zeros - 1) >> zeros << zeros }

// flag codes a bool that is true with the given odds, and returns it.
func (c *coder) flag(v bool, odds uint32) bool {
	c.ready()
	if c.reading() {
		v = c.below(odds)
	}
	if v {
		c.take(0, odds)
	} else {
		c.take(odds, certain)
	}
	return v
}

// pick codes an index, where index i lies from bounds[i] to bounds[i+1].
func (c *coder) pick(i int32, bounds []uint32) int32 {
	c.ready()
	if c.reading() {
		for i = 0; !c.below(bounds[i+1]); {
			i++
		}
	}
	c.take(bounds[i], bounds[i+1])
	return i
}

// raw codes n bits as they are.
func (c *coder) raw(v uint32, n uint) uint32 {
	c.close()
	if c.reading() {
		return c.r.Bits(n)
	}
	c.w.Bits(v, n)
	return v
}
