package replica

import (
	"iter"
	"math"
)

// grid is a spatial hash of slots. Those in one cell form a doubly linked list.
type grid struct {
	size   float64
	first  map[cell]int32
	places []place // by slot
}

type cell [3]int32

type place struct {
	cell       cell
	next, prev int32 // or none
	placed     bool
}

func newGrid(size float64) *grid { return &grid{size: size, first: map[cell]int32{}} }

func (g *grid) cellOf(at Vec3, offset float64) (c cell) {
	const edge = 1 << 30
	for i, x := range [...]float64{at.X, at.Y, at.Z} {
		c[i] = int32(max(-edge, min(math.Floor((x+offset)/g.size), edge)))
	}
	return c
}

func (g *grid) put(slot int, at Vec3) {
	for slot >= len(g.places) {
		g.places = append(g.places, place{})
	}
	c := g.cellOf(at, 0)
	if p := g.places[slot]; p.placed && p.cell == c {
		return
	}
	g.remove(slot)
	next, ok := g.first[c]
	if ok {
		g.places[next].prev = int32(slot)
	} else {
		next = none
	}
	g.places[slot] = place{c, next, none, true}
	g.first[c] = int32(slot)
}

func (g *grid) remove(slot int) {
	if slot >= len(g.places) || !g.places[slot].placed {
		return
	}
	p := g.places[slot]
	g.places[slot].placed = false
	if p.next != none {
		g.places[p.next].prev = p.prev
	}
	switch {
	case p.prev != none:
		g.places[p.prev].next = p.next
	case p.next != none:
		g.first[p.cell] = p.next
	default:
		delete(g.first, p.cell)
	}
}

// around yields the slots within a radius of a point, and some more.
func (g *grid) around(center Vec3, radius float64) iter.Seq[int] {
	from, to := g.cellOf(center, -radius), g.cellOf(center, radius)
	return func(yield func(int) bool) {
		cells := 1.0
		for i := range from {
			cells *= float64(to[i]) - float64(from[i]) + 1
		}
		if cells > float64(len(g.places)) { // it is quicker to look at all
			for slot, p := range g.places {
				if p.placed && !yield(slot) {
					return
				}
			}
			return
		}
		width, depth := to[0]-from[0]+1, to[1]-from[1]+1
		for i := range int32(cells) {
			slot, ok := g.first[cell{from[0] + i%width, from[1] + i/width%depth, from[2] + i/width/depth}]
			for ; ok && slot != none; slot = g.places[slot].next {
				if !yield(int(slot)) {
					return
				}
			}
		}
	}
}
