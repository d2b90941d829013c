package replica

import "github.com/tandem/tandem/sync/replica/internal/codec"

// history is an entity's recent values, in the order of their ticks. It is a ring whose
// samples keep their memory, so a steady entity does not allocate.
type history struct {
	ring        []sample // its length is 0 or a power of two
	head, count int
}

type sample struct {
	codec.Sample
	seq uint32 // of the packet that brought it; 0 for a definition
}

func (h *history) at(i int) *sample { return &h.ring[(h.head+i)&(len(h.ring)-1)] }

func (h *history) newest() *sample { return h.at(h.count - 1) }

func (h *history) dropOldest() { h.head, h.count = (h.head+1)&(len(h.ring)-1), h.count-1 }

// add copies a value in, unless there is one of that tick.
func (h *history) add(tick int, seq uint32, v codec.Value) {
	i := h.before(tick) + 1
	if i > 0 && h.at(i-1).Tick == tick {
		return
	}
	if h.count == len(h.ring) {
		ring := make([]sample, max(1, 2*h.count))
		for j := range h.count {
			ring[j] = *h.at(j)
		}
		h.ring, h.head = ring, 0
	}
	h.count++
	for j := h.count - 1; j > i; j-- {
		*h.at(j), *h.at(j - 1) = *h.at(j - 1), *h.at(j)
	}
	s := h.at(i)
	s.Tick, s.seq = tick, seq
	assign(&s.Value, v)
}

// before returns the index of the newest sample of this tick or an earlier one, or -1.
func (h *history) before(tick int) int {
	i := h.count - 1
	for i >= 0 && h.at(i).Tick > tick {
		i--
	}
	return i
}

// dropFrom drops the samples of this tick and later.
func (h *history) dropFrom(tick int) { h.count = h.before(tick-1) + 1 }

// keepFrom drops the samples that a later one has replaced by this tick.
func (h *history) keepFrom(tick int) {
	for h.count > 1 && h.at(1).Tick <= tick {
		h.dropOldest()
	}
}

// bitset is a set of slots.
type bitset []uint64

func (b bitset) has(i int) bool { return i>>6 < len(b) && b[i>>6]>>(i&63)&1 != 0 }

func (b *bitset) add(i int) {
	for i>>6 >= len(*b) {
		*b = append(*b, 0)
	}
	(*b)[i>>6] |= 1 << (i & 63)
}

func (b bitset) remove(i int) { b[i>>6] &^= 1 << (i & 63) }

// queue is first in, first out, and reuses its memory.
type queue[T any] struct {
	items []T
	head  int
}

func (q *queue[T]) len() int { return len(q.items) - q.head }

func (q *queue[T]) push(item T) {
	if len(q.items) == cap(q.items) && q.head > len(q.items)/2 {
		q.items, q.head = q.items[:copy(q.items, q.items[q.head:])], 0
	}
	q.items = append(q.items, item)
}

func (q *queue[T]) pop() T {
	q.head++
	return q.items[q.head-1]
}
