package rollback

import "github.com/tandem/tandem/internal/delta"

// history is how many frames of tentative inputs, guesses and checksums are kept. A peer can
// need inputs from two windows and two delays before our newest.
const history = 512

// ring holds one seat's inputs for a run of frames. They lie in one ring at a fixed
// stride, which grows with the longest input, so a steady match does not allocate.
type ring struct {
	from, next int // push has filled these frames; the ring may have lost the oldest
	stride     int
	data       []byte
	slots      []slot // its length is a power of two
	attached   attachments
}

type slot struct {
	size uint32
	code delta.Code // against the frame before; 0 until it is sent
}

func newRing(frames int) ring { return ring{data: empty, slots: make([]slot, frames)} }

func (r *ring) index(frame int) int { return frame & (len(r.slots) - 1) }

func (r *ring) has(frame int) bool {
	return frame >= r.from && frame < r.next && frame >= r.next-len(r.slots)
}

var empty = []byte{}

// at returns the input of a frame. It is never nil.
func (r *ring) at(frame int) []byte {
	i := r.index(frame)
	from := i * r.stride
	to := from + int(r.slots[i].size)
	return r.data[from:to:to]
}

// code returns a frame's input as coded after the one before, or 0 if that is long.
func (r *ring) code(frame int) delta.Code {
	s := &r.slots[r.index(frame)]
	if s.code == 0 {
		s.code = delta.Short(r.at(frame-1), r.at(frame))
	}
	return s.code
}

// set stores a frame's input, and returns the copy.
func (r *ring) set(frame int, input []byte) []byte {
	if len(input) > r.stride {
		r.widen(len(input))
	}
	i := r.index(frame)
	r.slots[i] = slot{size: uint32(len(input))}
	from, to := i*r.stride, i*r.stride+len(input)
	stored := r.data[from:to:to]
	copy(stored, input)
	return stored
}

func (r *ring) push(input []byte) {
	r.set(r.next, input)
	r.next++
}

// restart empties the ring. The frame before the first reads as empty.
func (r *ring) restart(frame int) {
	r.from, r.next, r.attached = frame, frame, attachments{}
	r.set(frame-1, nil)
}

func (r *ring) widen(size int) {
	stride := max(r.stride, 8)
	for stride < size {
		stride *= 2
	}
	data := make([]byte, len(r.slots)*stride)
	for i := range r.slots {
		copy(data[i*stride:], r.at(i))
	}
	r.data, r.stride = data, stride
}

// lengthen doubles the ring.
func (r *ring) lengthen() {
	longer := newRing(2 * len(r.slots))
	longer.from, longer.next = max(r.from, r.next-len(r.slots)), r.next
	for f := longer.from; f < r.next; f++ {
		longer.set(f, r.at(f))
	}
	longer.attached = r.attached
	*r = longer
}
