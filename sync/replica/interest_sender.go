package replica

import (
	"math"
	"slices"
)

// maxGrids bounds the cost of peers whose ranges are far apart. A grid of any size gives right answers.
const maxGrids = 4

// ranges finds the slots that may have entered or left a receiver's range.
type ranges struct {
	grids []*grid // of different sizes
	// keeper gets our groups that can change hands wherever they are, so that they outlive us.
	keeper *link
}

// viewer is a receiver's interest.
type viewer struct {
	Interest
	told     *Interest // newer, and taken up in the next flush
	farEvery int       // in ticks
}

// inRange reports whether a group is near enough for a receiver. A host that serves needs it all.
func (ob *outbox) inRange(l *link, g *group) bool {
	v, e := &l.viewer, g.members[0]
	if v.Range == 0 {
		return true
	}
	at, placed := e.position()
	if !placed || g.origin == nil && (l == ob.server || l == ob.keeper && g.Terms != 0) || g.controlledBy(l.Number) {
		return true
	}
	if e.ours() && l.out.view(e.slot).id == e.id {
		return v.within(at, v.Range*leaveAt)
	}
	return v.within(at, v.Range)
}

// tooSoon reports whether a group is far from a receiver, which has been sent it fewer than its ticks ago.
func (ob *outbox) tooSoon(l *link, g *group, waited int) bool {
	if waited >= l.viewer.farEvery || l == ob.server || g.controlledBy(l.Number) {
		return false
	}
	at, placed := g.members[0].position()
	return placed && !l.viewer.within(at, l.viewer.Near)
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
