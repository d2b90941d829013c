package replica

import (
	"fmt"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// outbox is the entities that we write, each in a slot. It notes what changes in them, and marks that as
// owed to each receiver that may see it. The definer and the packer send what it has marked.
type outbox struct {
	relevance

	slots     []*entity // ours, and proxies
	own       []*entity // the same, without the proxies
	proxies   int
	free      []int // slots
	views     viewTable
	layouts   uint32    // numbers the definitions
	ownBytes  int       // how much memory the entities take at a receiver
	touched   []*entity // changed since the last flush
	emitters  []*entity // whose event rings may hold more than their lengths
	swept     int       // the last slot that the rule was asked about in its turn
	scratch   codec.Value
	fetched   int32 // see send_prefetch.go
	surveyor  surveyor
	summaries summaries // of this flush
	// grids, of different sizes, find the slots that may have entered or left a receiver's range.
	grids []*grid
}

// open begins to send a new receiver all that it may see.
func (ob *outbox) open(l *link) {
	l.out = outbound{keptTick: longAgo, views: &ob.views, column: ob.views.takeColumn()}
	ob.reviewLink(l)
}

// reviewLink has a receiver's view of every entity checked.
func (ob *outbox) reviewLink(l *link) {
	for slot, e := range ob.slots {
		if e != nil {
			l.out.review(slot)
		}
	}
}

// inSlot returns an entity if it still has its slot, and else nil.
func (ob *outbox) inSlot(slot int, id Entity) *entity {
	if e := ob.slots[slot]; e != nil && e.id == id {
		return e
	}
	return nil
}

// owned counts our entities.
func (ob *outbox) owned() int { return len(ob.slots) - len(ob.free) - ob.proxies }

func (ob *outbox) close(l *link) { ob.views.taken[l.out.column] = false }

func (ob *outbox) hasSlots(n int) bool { return len(ob.own)-len(ob.free)+n <= MaxEntities }

// takeSlot begins to send an entity.
func (ob *outbox) takeSlot(e *entity) {
	if n := len(ob.free); n > 0 {
		e.slot = ob.free[n-1]
		ob.free = ob.free[:n-1]
	} else {
		e.slot = len(ob.slots)
		ob.slots = append(ob.slots, nil)
		ob.own = append(ob.own, nil)
		ob.views.addRow()
	}
	ob.slots[e.slot] = e
	if e.group.origin == nil {
		ob.own[e.slot] = e
	} else {
		ob.proxies++
	}
	ob.redefine(e)
}

// freeSlot stops sending an entity, and leaves each receiver's view with the reason.
func (ob *outbox) freeSlot(e *entity, why uint32) {
	for _, l := range ob.peers.receivers {
		switch v := l.out.view(e.slot); {
		case v.id != e.id:
		case why == viewOutdated:
			v.outdate()
		case l.broadcast && e.endsApart:
			v.layout = viewMoved
		default:
			v.layout = why
		}
	}
	ob.reviewAll(e)
	if e.controller >= 0 { // which may get the rest of the group like anyone else again
		for _, m := range e.group.members {
			if m.ours() {
				ob.reviewAll(m)
			}
		}
	}
	for _, g := range ob.grids {
		g.remove(e.slot)
	}
	ob.summaries.forget(e.slot)
	ob.charge(e, 0)
	if e.group.origin != nil {
		ob.proxies--
	}
	ob.slots[e.slot] = nil
	ob.own[e.slot] = nil
	ob.free = append(ob.free, e.slot)
	e.slot = none
}

// touch notes that values of one of our entities have changed.
func (ob *outbox) touch(e *entity, flows codec.Flow) {
	e.touched |= flows
	if !e.listed {
		e.listed = true
		ob.touched = append(ob.touched, e)
	}
}

// redefine notes a change that receivers must be told of reliably.
func (ob *outbox) redefine(e *entity) {
	ob.layouts = ob.layouts%(viewHidden-1) + 1
	e.layout = ob.layouts
	e.past.reset()
	ob.summaries.forget(e.slot)
	if e.group.origin == nil {
		ob.charge(e, e.footprint())
	}
	ob.touch(e, 0)
	ob.reviewAll(e)
}

func (ob *outbox) reviewAll(e *entity) {
	for _, l := range ob.peers.receivers {
		l.out.review(e.slot)
	}
}

// record stamps the changes since the last flush with this tick.
func (ob *outbox) record() {
	ob.summaries.reset()
	ob.store.beginWalk()
	for i, e := range ob.touched {
		if i%prefetchBatch == 0 {
			ob.prefetchChanged(ob.touched[i:min(i+prefetchBatch, len(ob.touched))])
		}
		flows := e.touched
		e.touched, e.listed = 0, false
		if !e.ours() {
			continue
		}
		switch {
		case e.past.len() == 0, flows&codec.Public != 0: // one with no past has been defined anew
			e.changed = [2]int{ob.clock.tick, ob.clock.tick}
		case flows&codec.Private != 0:
			e.changed[1] = ob.clock.tick
		default:
			continue
		}
		e.group.changedAt = ob.clock.tick
		if e.shape.placing != nil || ob.grids != nil {
			ob.place(e)
		}
		oldest := ob.clock.tick
		if e.emitter && ob.server != nil {
			oldest = ob.through
		}
		for _, l := range ob.peers.receivers {
			if v := l.out.view(e.slot); v.id == e.id {
				l.out.dirty.add(e.slot)
				oldest = min(oldest, int(v.acked))
			}
		}
		e.past.keepFrom(oldest - codec.Span)
		e.past.add(ob.clock.tick, e.value)
		ob.summaries.of(e)
		if ob.visible != nil && e.group.origin == nil && e.group.visited != ob.store.visits {
			e.group.visited = ob.store.visits
			ob.reviewSight(e)
		}
	}
	ob.surveyor.survey(ob.touched, ob.clock.tick, ob.baselineAge())
	clear(ob.touched)
	ob.touched = ob.touched[:0]
}

// baselineAge is about how many ticks old a moving entity's newest baseline is.
func (ob *outbox) baselineAge() int {
	newest := longAgo
	for _, l := range ob.peers.links {
		newest = max(newest, l.out.keptTick)
	}
	return max(ob.clock.tick-newest, 1)
}

// settledFor is the newest tick up to which a peer has acknowledged every change to our entities. It
// tells a predictor that an entity of which nothing comes is at rest.
func (ob *outbox) settledFor(l *link) int {
	settled := ob.settledAmong(l, func(e *entity) bool { return e.group.origin == nil })
	if ob.peers.leaving && ob.clock.stepping {
		return min(settled, ob.clock.stepped) // our entities stand still, and are not at rest
	}
	return settled
}

// settledAmong is settledFor, for only some of the entities that we send.
func (ob *outbox) settledAmong(l *link, counts func(*entity) bool) int {
	settled := ob.clock.tick
	for slot := range l.out.dirty.all() {
		if e, v := ob.slots[slot], l.out.view(slot); e != nil && v.id == e.id && int(v.acked) < e.changedFor(l) && counts(e) {
			if had := e.past.before(int(v.acked)); had >= 0 && had+1 < e.past.len() {
				settled = min(settled, e.past.tick(had+1)-1)
			} else {
				settled = min(settled, int(v.acked))
			}
		}
	}
	return settled
}

// roomToOwn returns an error of this kind if our entities cannot take so many more bytes.
func (ob *outbox) roomToOwn(bytes, percent int, kind error) error {
	if bytes <= 0 || ob.ownBytes+bytes <= ob.limit.share(percent) {
		return nil
	}
	return fmt.Errorf("%w: this peer's entities would take more than the %d MiB that the room lets them hold at another; despawn some, or raise the room's entity memory",
		kind, ob.limit>>20)
}

// charge sets what one of our entities counts for.
func (ob *outbox) charge(e *entity, bytes int) {
	ob.ownBytes += bytes - e.charge
	e.charge = bytes
}

// resized follows a change of one of our entity's blobs. Receivers keep the value that it was defined
// with, so it counts as smaller only once it has been defined again.
func (ob *outbox) resized(e *entity) {
	switch bytes := e.footprint(); {
	case bytes > e.charge:
		ob.charge(e, bytes)
	case 2*bytes < e.charge:
		ob.redefine(e)
	}
}

// sweepSize is how many resting entities a tick are shown to the game's visibility rule.
const sweepSize = 1024

func (ob *outbox) setVisibility(visible func(Entity, int) bool) {
	ob.visible = visible
	for _, e := range ob.own {
		if e != nil {
			ob.reviewAll(e)
		}
	}
}

// sweep looks for entities that the rule has shown or hidden while they rest.
func (ob *outbox) sweep() {
	if ob.visible == nil {
		return
	}
	for range min(sweepSize, len(ob.own)) {
		ob.swept = (ob.swept + 1) % len(ob.own)
		if e := ob.own[ob.swept]; e != nil {
			ob.reviewSight(e)
		}
	}
}

func (ob *outbox) reviewSight(e *entity) {
	for _, l := range ob.peers.receivers {
		if (l.out.view(e.slot).id == e.id) != ob.sends(l, e.group) {
			l.out.review(e.slot)
		}
	}
	if ob.server != nil {
		ob.reviewViewers(e.group)
	}
}

// freezeVisibility replaces the game's rule with the answers that it gives now.
func (ob *outbox) freezeVisibility() {
	if ob.visible == nil {
		return
	}
	type sight struct {
		e    Entity
		peer int
	}
	seen := map[sight]bool{}
	for _, e := range ob.own {
		for _, l := range ob.peers.links {
			if e != nil && ob.sees(l, e.group) {
				seen[sight{e.id, l.Number}] = true
			}
		}
	}
	ob.visible = func(e Entity, peer int) bool { return seen[sight{e, peer}] }
}
