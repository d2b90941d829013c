package conduit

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
