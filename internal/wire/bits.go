package wire

import (
	"encoding/binary"
	"math/bits"
)

// Shift counts are masked with 63 throughout, which spares each shift a range check.

// BitWriter appends fields of any width to a buffer, lowest bit first.
type BitWriter struct {
	buf     []byte
	pending uint64
	width   uint // of pending, below 32 between calls
}

// Reset empties the writer and keeps its buffer.
func (w *BitWriter) Reset() { w.buf, w.pending, w.width = w.buf[:0], 0, 0 }

// Len is the number of bits written.
func (w *BitWriter) Len() int { return len(w.buf)*8 + int(w.width) }

// Bits writes the low n bits of v, for n up to 32.
func (w *BitWriter) Bits(v uint32, n uint) {
	w.pending |= uint64(v) & (1<<(n&63) - 1) << (w.width & 63)
	w.width += n
	if w.width >= 32 {
		w.buf = binary.LittleEndian.AppendUint32(w.buf, uint32(w.pending))
		w.pending >>= 32
		w.width -= 32
	}
}

// Bool writes one bit and returns it, so that it can guard an optional field.
func (w *BitWriter) Bool(v bool) bool {
	if v {
		w.pending |= 1 << (w.width & 63)
	}
	w.width++
	if w.width == 32 {
		w.buf, w.pending, w.width = binary.LittleEndian.AppendUint32(w.buf, uint32(w.pending)), 0, 0
	}
	return v
}

// Uint writes v, from 0 to 2³⁰, in an Exp-Golomb code: values below 2ᵏ take
// k+1 bits, and each doubling two more.
func (w *BitWriter) Uint(v int, k uint) {
	shifted := uint32(v) + 1<<(k&31)
	width := uint(bits.Len32(shifted)) - 1
	zeros := (width - k) & 31
	if zeros+1+width <= 32 {
		w.Bits((shifted<<1|1)<<zeros, zeros+1+width)
		return
	}
	w.Bits(1<<zeros, zeros+1)
	w.Bits(shifted, width)
}

// Int writes v, of magnitude below 2²⁹, as the Uint 0, 1, 2, 3… for 0, -1, 1, -2…
func (w *BitWriter) Int(v int, k uint) { w.Uint(int(int32(v)<<1^int32(v)>>31), k) }

// Append writes the first n bits of b, which another BitWriter finished.
func (w *BitWriter) Append(b []byte, n int) {
	buf, pending, width := w.buf, w.pending, w.width
	for ; n >= 32; n, b = n-32, b[4:] {
		pending |= uint64(binary.LittleEndian.Uint32(b)) << width
		buf = binary.LittleEndian.AppendUint32(buf, uint32(pending))
		pending >>= 32
	}
	w.buf, w.pending = buf, pending
	var rest uint32
	if len(b) >= 4 {
		rest = binary.LittleEndian.Uint32(b)
	} else {
		for i, c := range b[:(n+7)/8] {
			rest |= uint32(c) << (8 * i)
		}
	}
	w.Bits(rest, uint(n))
}

// Finish pads the last byte with zeros. The result is valid until Reset.
func (w *BitWriter) Finish() []byte {
	for ; w.width > 0; w.width -= min(w.width, 8) {
		w.buf = append(w.buf, byte(w.pending))
		w.pending >>= 8
	}
	return w.buf
}

// BitReader reads what a BitWriter wrote. After a failure it returns zeros, so
// a decoder need check Failed only before it acts on what it has read.
type BitReader struct {
	buf     []byte
	pending uint64
	width   uint
	failed  bool
}

// ReadBits returns a reader of b.
func ReadBits(b []byte) BitReader { return BitReader{buf: b} }

// Failed reports whether a read went past the end, or Fail was called.
func (r *BitReader) Failed() bool { return r.failed }

// Fail marks the input as malformed.
func (r *BitReader) Fail() { *r = BitReader{failed: true} }

// Done reports whether nothing but padding is left.
func (r *BitReader) Done() bool { return len(r.buf) == 0 && r.width < 8 && r.pending == 0 }

// fill makes at least n bits pending, for n up to 32. If there are too few it
// fails, and they are zeros.
func (r *BitReader) fill(n uint) {
	if r.width <= 32 && len(r.buf) >= 4 {
		r.pending |= uint64(binary.LittleEndian.Uint32(r.buf)) << (r.width & 63)
		r.buf, r.width = r.buf[4:], r.width+32
		return
	}
	for r.width <= 56 && len(r.buf) > 0 {
		r.pending |= uint64(r.buf[0]) << (r.width & 63)
		r.buf, r.width = r.buf[1:], r.width+8
	}
	if r.width < n {
		*r = BitReader{failed: true, width: n}
	}
}

// Bits reads n bits, for n up to 32.
func (r *BitReader) Bits(n uint) uint32 {
	if r.width < n {
		r.fill(n)
	}
	v := uint32(r.pending & (1<<(n&63) - 1))
	r.pending >>= n & 63
	r.width -= n
	return v
}

// Skip passes over n bits.
func (r *BitReader) Skip(n uint) {
	for ; n > 32; n -= 32 {
		r.Bits(32)
	}
	r.Bits(n)
}

// Peek returns the next 64 bits without reading them, and zeros past the end.
func (r *BitReader) Peek() uint64 {
	if len(r.buf) >= 8 {
		return r.pending | binary.LittleEndian.Uint64(r.buf)<<r.width
	}
	var rest [8]byte
	copy(rest[:], r.buf)
	return r.pending | binary.LittleEndian.Uint64(rest[:])<<r.width
}

// Bool reads one bit.
func (r *BitReader) Bool() bool {
	if r.width == 0 {
		r.fill(1)
	}
	v := r.pending
	r.pending, r.width = v>>1, r.width-1
	return v&1 != 0
}

// Uint reads what BitWriter.Uint wrote with the same k.
func (r *BitReader) Uint(k uint) int {
	if r.pending == 0 {
		r.fill(0)
	}
	zeros := uint(bits.TrailingZeros64(r.pending))
	if zeros+k > 30 {
		r.Fail()
		return 0
	}
	r.pending, r.width = r.pending>>((zeros+1)&63), r.width-zeros-1
	width := (zeros + k) & 31
	v := r.Bits(width) + 1<<width - 1<<(k&31)
	if r.failed {
		return 0
	}
	return int(v)
}

// Int reads what BitWriter.Int wrote with the same k.
func (r *BitReader) Int(k uint) int {
	v := r.Uint(k)
	return v>>1 ^ -(v & 1)
}
