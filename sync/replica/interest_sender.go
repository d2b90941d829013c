package replica

import (
	"math"
	"slices"
)

// maxGrids bounds the cost of peers whose ranges are far apart. A grid of any size gives right answers.
const maxGrids = 4

// viewer is a receiver's interest.
type viewer struct {
	Interest
	told     *Interest // newer, and taken up in the next flush
	farEvery int       // in ticks
}

// place follows a change of one of the entities that we send.
func (ob *outbox) place(e *entity) {
	at, placed := e.position()
	for _, g := range ob.grids {
		if placed {
			g.put(e.slot, at)
		} else {
			g.remove(e.slot)
		}
	}
	if !placed {
		return
	}
	for _, l := range ob.peers.links {
		if l.viewer.Range > 0 {
			ob.reviewRange(l, e)
		}
	}
}

func (ob *outbox) reviewRange(l *link, e *entity) {
	if (l.out.view(e.slot).id == e.id) != ob.inRange(l, e.group) {
		l.out.review(e.slot)
	}
}

// reviewInterests takes up, in a flush, what has changed of the receivers.
func (ob *outbox) reviewInterests() {
	keeper := ob.peers.link(ob.peers.host)
	if i := slices.IndexFunc(ob.peers.links, func(l *link) bool { return !l.leaving && ob.peers.isPresent(l.Number) }); keeper == nil && i >= 0 {
		keeper = ob.peers.links[i]
	}
	former := ob.keeper
	ob.keeper = keeper
	for _, l := range ob.peers.links {
		if keeper != former && (l == keeper || l == former) && l.viewer.Range > 0 {
			ob.reviewLink(l)
		}
		if l.viewer.told != nil {
			ob.moveViewer(l)
		}
	}
}

// moveViewer takes up a receiver's new interest. What it has is near its old centre, and what it lacks near the new one.
func (ob *outbox) moveViewer(l *link) {
	v, was := &l.viewer, l.viewer.Interest
	v.Interest, v.told, v.farEvery = *v.told, nil, 0
	if v.Near > 0 {
		v.farEvery = ob.clock.wholeTicks(v.FarEvery)
	}
	if was.Range == 0 || v.Range == 0 {
		if was.Range != v.Range {
			ob.reviewLink(l)
		}
		return
	}
	g := ob.gridFor(v.Range * leaveAt)
	for _, i := range [...]Interest{was, v.Interest} {
		for slot := range g.around(i.Center, i.Range*leaveAt) {
			ob.reviewRange(l, ob.slots[slot])
		}
	}
}

// gridFor returns the grid whose cells are nearest in size to a radius.
func (ob *outbox) gridFor(radius float64) *grid {
	size := math.Exp2(math.Ceil(math.Log2(radius)))
	misfit := func(g *grid) float64 { return max(g.size/size, size/g.size) }
	var best *grid
	for _, g := range ob.grids {
		if best == nil || misfit(g) < misfit(best) {
			best = g
		}
	}
	if best != nil && (misfit(best) <= 2 || len(ob.grids) == maxGrids) {
		return best
	}
	g := newGrid(size)
	for slot, e := range ob.slots {
		if e == nil {
			continue
		}
		if at, placed := e.position(); placed {
			g.put(slot, at)
		}
	}
	ob.grids = append(ob.grids, g)
	return g
}
