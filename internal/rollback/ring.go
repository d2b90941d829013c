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

func (l *ring) index(frame int) int { return frame & (len(l.slots) - 1) }

func (l *ring) has(frame int) bool {
	return frame >= l.from && frame < l.next && frame >= l.next-len(l.slots)
}

var empty = []byte{}

// at returns the input of a frame. It is never nil.
func (l *ring) at(frame int) []byte {
	i := l.index(frame)
	from := i * l.stride
	to := from + int(l.slots[i].size)
	return l.data[from:to:to]
}

// code returns a frame's input as coded after the one before, or 0 if that is long.
func (l *ring) code(frame int) delta.Code {
	s := &l.slots[l.index(frame)]
	if s.code == 0 {
		s.code = delta.Short(l.at(frame-1), l.at(frame))
	}
	return s.code
}

// set stores a frame's input, and returns the copy.
func (l *ring) set(frame int, input []byte) []byte {
	if len(input) > l.stride {
		l.widen(len(input))
	}
	i := l.index(frame)
	l.slots[i] = slot{size: uint32(len(input))}
	from, to := i*l.stride, i*l.stride+len(input)
	stored := l.data[from:to:to]
	copy(stored, input)
	return stored
}

func (l *ring) push(input []byte) {
	l.set(l.next, input)
	l.next++
}

// restart empties the ring. The frame before the first reads as empty.
func (l *ring) restart(frame int) {
	l.from, l.next, l.attached = frame, frame, attachments{}
	l.set(frame-1, nil)
}

func (l *ring) widen(size int) {
	stride := max(l.stride, 8)
	for stride < size {
		stride *= 2
	}
	data := make([]byte, len(l.slots)*stride)
	for i := range l.slots {
		copy(data[i*stride:], l.at(i))
	}
	l.data, l.stride = data, stride
}

// lengthen doubles the ring.
func (l *ring) lengthen() {
	longer := newRing(2 * len(l.slots))
	longer.from, longer.next = max(l.from, l.next-len(l.slots)), l.next
	for f := longer.from; f < l.next; f++ {
		longer.set(f, l.at(f))
	}
	longer.attached = l.attached
	*l = longer
}
