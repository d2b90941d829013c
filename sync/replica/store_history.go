package replica

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// history is an entity's recent values, in the order of their ticks. It is a ring whose
// samples keep their memory, so a steady entity does not allocate.
type history struct {
	ring        []sample // its length is 0 or a power of two
	head, count int
	blobBytes   int // that the ring's samples keep alive
}

type sample struct {
	codec.Sample
	seq       uint32 // of the packet that brought it; 0 for a definition
	blobBytes int32  // in the blobs that it does not share with the sample before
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
	if len(v.Blobs) > 0 && len(h.ring) > 1 {
		h.countBlobs(i)
	}
}

func (h *history) countBlobs(i int) {
	s, bytes := h.at(i), 0
	for j, blob := range s.Blobs {
		if i == 0 || j >= len(h.at(i-1).Blobs) || h.at(i - 1).Blobs[j] != blob {
			bytes += len(blob)
		}
	}
	h.blobBytes += bytes - int(s.blobBytes)
	s.blobBytes = int32(bytes)
}

// growth is about how many bytes the history holds beyond a single sample.
func (h *history) growth() int {
	if len(h.ring) <= 1 {
		return 0
	}
	return (len(h.ring)-1)*sampleBytes(h.at(0).Value) + h.blobBytes
}

// shrink frees all but the newest sample.
func (h *history) shrink() {
	if h.count > 0 {
		newest := *h.newest()
		newest.blobBytes = 0
		*h = history{ring: []sample{newest}, count: 1}
	}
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

// extend adds an item to a slice, for the caller to fill in. Appending a struct builds it on the stack and then copies it,
// which stalls a processor for longer than the rest of some of the sender's loops take.
func extend[T any](items *[]T) *T {
	var zero T
	*items = append(*items, zero)
	return &(*items)[len(*items)-1]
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

// all yields the slots in order. The loop may remove the one that it is at.
func (b bitset) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(i<<6 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// queue is first in, first out, and reuses its memory.
type queue[T any] struct {
	items []T
	head  int
}

func (q *queue[T]) len() int { return len(q.items) - q.head }

func (q *queue[T]) all() iter.Seq[T] { return slices.Values(q.items[q.head:]) }

func (q *queue[T]) first() T { return q.items[q.head] }

func (q *queue[T]) last() T { return q.items[len(q.items)-1] }

func (q *queue[T]) push(item T) {
	if len(q.items) == cap(q.items) && q.head > len(q.items)/2 {
		kept := copy(q.items, q.items[q.head:])
		clear(q.items[kept:])
		q.items, q.head = q.items[:kept], 0
	}
	q.items = append(q.items, item)
}

func (q *queue[T]) pop() (item T) {
	item, q.items[q.head] = q.items[q.head], item
	q.head++
	return item
}
