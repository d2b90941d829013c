package lockstep

// history is how many frames of offers, guesses and checksums are kept. A peer can
// need inputs from two windows and two delays before our newest.
const history = 512

// lane holds one seat's inputs for a run of frames. They lie in one ring at a fixed
// stride, which grows with the longest input, so a steady match does not allocate.
type lane struct {
	from, next int // push has filled these frames; the ring may have lost the oldest
	stride     int
	data       []byte
	sizes      []uint16 // its length is a power of two
}

func newLane(frames int) lane { return lane{sizes: make([]uint16, frames)} }

func (l *lane) slot(frame int) int { return frame & (len(l.sizes) - 1) }

func (l *lane) has(frame int) bool {
	return frame >= l.from && frame < l.next && frame >= l.next-len(l.sizes)
}

var empty = []byte{}

// at returns the input of a frame. It is never nil.
func (l *lane) at(frame int) []byte {
	i := l.slot(frame)
	if l.sizes[i] == 0 {
		return empty
	}
	from := i * l.stride
	to := from + int(l.sizes[i])
	return l.data[from:to:to]
}

func (l *lane) set(frame int, input []byte) {
	if len(input) > l.stride {
		stride := max(l.stride, 8)
		for stride < len(input) {
			stride *= 2
		}
		l.widen(stride)
	}
	i := l.slot(frame)
	l.sizes[i] = uint16(copy(l.data[i*l.stride:], input))
}

func (l *lane) push(input []byte) {
	l.set(l.next, input)
	l.next++
}

// restart empties the lane. The frame before the first reads as empty.
func (l *lane) restart(frame int) {
	l.from, l.next = frame, frame
	l.set(frame-1, nil)
}

func (l *lane) widen(stride int) {
	data := make([]byte, len(l.sizes)*stride)
	for i := range l.sizes {
		copy(data[i*stride:], l.at(i))
	}
	l.data, l.stride = data, stride
}

// lengthen doubles the ring.
func (l *lane) lengthen() {
	longer := newLane(2 * len(l.sizes))
	longer.from, longer.next = max(l.from, l.next-len(l.sizes)), l.next
	for f := longer.from; f < l.next; f++ {
		longer.set(f, l.at(f))
	}
	*l = longer
}
