package lockstep

// history is how many frames of inputs and checksums are kept. A peer can need
// inputs from two windows and two delays before our newest.
const history = 512

// lane holds one seat's inputs for the last frames. They lie in one array at a
// fixed stride, which grows with the longest input, so a steady match does not
// allocate. Frames that were never set read as empty.
type lane struct {
	next   int // the first frame that push has not filled
	stride int
	data   []byte
	sizes  [history]uint16
}

func slot(frame int) int { return frame & (history - 1) }

var empty = []byte{}

// at returns the input of a frame. It is never nil.
func (l *lane) at(frame int) []byte {
	i := slot(frame)
	if l.sizes[i] == 0 {
		return empty
	}
	from := i * l.stride
	to := from + int(l.sizes[i])
	return l.data[from:to:to]
}

func (l *lane) set(frame int, input []byte) {
	if len(input) > l.stride {
		l.widen(len(input))
	}
	i := slot(frame)
	l.sizes[i] = uint16(copy(l.data[i*l.stride:], input))
}

func (l *lane) push(input []byte) {
	l.set(l.next, input)
	l.next++
}

func (l *lane) widen(size int) {
	stride := max(l.stride, 8)
	for stride < size {
		stride *= 2
	}
	data := make([]byte, history*stride)
	for i := range history {
		copy(data[i*stride:], l.at(i))
	}
	l.data, l.stride = data, stride
}
