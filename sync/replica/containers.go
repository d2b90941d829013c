package replica

import (
	"iter"
	"math/bits"
	"slices"
	"time"
)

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

// generations is a map of bounded size, which forgets its older half all at once.
type generations[V any] struct{ newer, older map[Entity]V }

func (g *generations[V]) get(id Entity) (V, bool) {
	if v, ok := g.newer[id]; ok {
		return v, true
	}
	v, ok := g.older[id]
	return v, ok
}

// at is get, with the zero value for an entity that is not there.
func (g *generations[V]) at(id Entity) V {
	v, _ := g.get(id)
	return v
}

func (g *generations[V]) has(id Entity) bool {
	_, ok := g.get(id)
	return ok
}

// put keeps at least the last maxRemembered entries.
func (g *generations[V]) put(id Entity, v V) {
	if g.newer == nil || len(g.newer) == maxRemembered {
		g.age()
	}
	g.newer[id] = v
}

func (g *generations[V]) age() { g.newer, g.older = map[Entity]V{}, g.newer }

// recent remembers something about a bounded number of entities, for a few seconds.
type recent[V any] struct {
	generations[V]
	since time.Duration // when the newer generation began
}

func (r *recent[V]) put(now time.Duration, id Entity, v V) {
	const most = 1 << 16
	if r.newer == nil || len(r.newer) == most || now-r.since > spawnPatience {
		r.age()
		r.since = now
	}
	r.newer[id] = v
}

// forget lets go of those from so long ago that the entities may be on their way back into view.
func (r *recent[V]) forget(now time.Duration) {
	if now-r.since > 2*spawnPatience {
		r.generations = generations[V]{}
	}
}
