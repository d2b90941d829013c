package conduit

const (
	// overhead is charged for the bookkeeping of each message.
	overhead = 160
	// reserve is what a lane may hold whatever the others do.
	reserve = 256 << 10
)

// usage is the bytes that each lane holds. Beyond their reserves, the game's lanes share room for one message of the
// largest size. Structure has as much to itself, since the others may be waiting for it. The receiver holds only
// reliable messages that the sender still counts, so an honest sender never exceeds its room.
type usage [lanes]int

func (l usage) admits(lane Lane, size int) bool {
	l[lane] += size + overhead
	if lane == Structure {
		return l[lane]-reserve <= MaxMessage
	}
	excess := 0
	for _, held := range l[Ordered:] {
		excess += max(held-reserve, 0)
	}
	return excess <= MaxMessage
}

func (l *usage) charge(lane Lane, size int) { l[lane] += size + overhead }
func (l *usage) refund(lane Lane, size int) { l[lane] -= size + overhead }

// deque is a queue that grows on demand. Its owner bounds it.
type deque[T any] struct {
	items     []T // a power of two long
	head, len int
}

func (d *deque[T]) at(i int) *T { return &d.items[(d.head+i)&(len(d.items)-1)] }

func (d *deque[T]) push(v T) {
	if d.len == len(d.items) {
		grown := make([]T, max(8, 2*d.len))
		n := copy(grown, d.items[d.head:])
		copy(grown[n:], d.items[:d.head])
		d.items, d.head = grown, 0
	}
	*d.at(d.len) = v
	d.len++
}

func (d *deque[T]) pop() (v T) {
	first := d.at(0)
	v, *first = *first, v
	d.head = (d.head + 1) & (len(d.items) - 1)
	d.len--
	return v
}

// trim gives up a large buffer that is mostly empty.
func (d *deque[T]) trim() {
	if len(d.items) <= 32 || d.len > len(d.items)/4 {
		return
	}
	var small deque[T]
	for d.len > 0 {
		small.push(d.pop())
	}
	*d = small
}
