package replica

import (
	"math"
	"slices"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/tokenwire"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// definer writes what each receiver must get reliably of entities: definitions, drops and last values
// of ours, and the fields that we set on its own.
type definer struct {
	basics
	outbox *outbox

	finished int       // how many matches have finished; the drop of an entity that ends with one says so
	written  []*entity // the copies in which we have set fields that flow to the owner
	unsynced unsynced
}

// writeReviews writes what a receiver lacks of the slots that are marked for it, as far as that fits.
func (df *definer) writeReviews(out *wire.BitWriter, l *link, coder *definitionCoder) {
	for l.out.reviews.len() > 0 && out.Len() < batchBits {
		switch slot := int(l.out.reviews.pop()); {
		case slot == markerSlot:
			out.Uint(opMarker, 0)
		case l.out.reviewing.has(slot):
			df.reconcile(out, l, coder, slot)
		}
	}
}

// reconcile writes what the receiver lacks of the structure of a slot's group.
func (df *definer) reconcile(out *wire.BitWriter, l *link, coder *definitionCoder, slot int) {
	e := df.outbox.slots[slot]
	if e == nil {
		df.reconcileSlot(out, l, coder, slot, nil)
		return
	}
	if l == df.outbox.server && e.group.origin == nil {
		df.outbox.reviewViewers(e.group)
	}
	sees := df.outbox.sees(l, e.group)
	elsewhere := df.outbox.elsewhere(l, e.group)
	sends := sees && !elsewhere && df.outbox.inRange(l, e.group) && df.fits(l, e.group)
	// A definition carries values, and a group's values arrive together.
	whole := false
	for _, m := range e.group.members {
		v := l.out.view(m.slot)
		whole = whole || v.id != m.id || v.layout != m.layout
	}
	if l.broadcast && sends != (l.out.view(slot).id == e.id) {
		for _, member := range df.outbox.members {
			member.out.review(slot)
		}
	}
	for _, m := range e.group.members {
		v := l.out.view(m.slot)
		if !sends {
			if v.id == m.id && v.layout < viewHidden && sees && elsewhere {
				v.layout = viewMoved
			} else if v.id == m.id && l == df.outbox.server {
				coder.writeBrief(out, brief{priority: 1, viewers: e.group.viewers})
			}
			df.reconcileSlot(out, l, coder, m.slot, nil)
			continue
		}
		if whole && v.id == m.id && int(v.acked) < m.changedFor(l) {
			v.outdate()
		}
		df.reconcileSlot(out, l, coder, m.slot, m)
	}
}

func (df *definer) reconcileSlot(out *wire.BitWriter, l *link, coder *definitionCoder, slot int, e *entity) {
	v := l.out.view(slot)
	l.out.reviewing.remove(slot)
	if v.id != 0 && (e == nil || e.id != v.id || v.layout == viewPassed || v.layout >= viewHidden && e.group.origin != nil) {
		df.writeDrop(out, l, coder, slot)
	}
	if e == nil || v.id == e.id && v.layout == e.layout {
		return
	}
	df.writeContext(out, l, coder, e, e.group.viewers)
	out.Uint(opDefine, 0)
	out.Uint(slot, 8)
	coder.write(out, e, flowsTo(e.controller, l.Number))
	if e.group.Epoch != (authority.Epoch{}) {
		l.repeatSoon()
	}
	l.out.quota.set(slot, e.charge)
	tick := int32(df.clock.tick)
	// A receiver that has been drawing the entity needs its value once more, to know whether it rests.
	var gap int32
	if v.id == e.id {
		gap = min(tick-v.acked, math.MaxUint16)
	} else if e.group.Epoch != (authority.Epoch{}) {
		gap = 1
	}
	*v = view{id: e.id, layout: e.layout, defined: l.queued + 1, acked: tick, sent: tick, tried: tick, have: 1, gap: uint16(gap)}
	if e.owed(l, v) {
		l.out.dirty.add(slot)
	}
}

// writeContext precedes a definition with what the host needs to serve it, or what a guest needs of one that is served.
func (df *definer) writeContext(out *wire.BitWriter, l *link, coder *definitionCoder, e *entity, viewers spaces) {
	var b brief
	var s source
	if g := e.group; g.origin != nil {
		present := min(g.origin.tick+int(df.clock.ticks(df.clock.now-g.origin.heard)), df.clock.tick)
		s = source{g.origin.Space, e.tick, present, g.origin.interval, g.origin.leaving}
	} else if l.broadcast {
		s = source{df.peers.self.Space, df.clock.tick, df.clock.tick, df.clock.interval, df.peers.leaving}
	} else if l == df.outbox.server && !e.singleton {
		b = brief{true, g.ResendAfterLoss, float32(g.Priority), viewers}
	}
	coder.writeBrief(out, b)
	coder.writeSource(out, df.clock.tick, s)
}

func (df *definer) writeDrop(out *wire.BitWriter, l *link, coder *definitionCoder, slot int) {
	v := *l.out.view(slot)
	l.out.quota.set(slot, 0)
	*l.out.view(slot) = view{}
	var hidden spaces
	if l.broadcast {
		hidden = df.outbox.takeHidden(slot, v.id)
	}
	if v.layout == viewMoved {
		out.Uint(opMoved, 0)
		out.Uint(slot, 8)
		if l.broadcast {
			hidden.write(out)
		}
		return
	}
	out.Uint(opDrop, 0)
	out.Uint(slot, 8)
	switch e := df.store.byID[v.id]; {
	case v.layout == viewPassed && e != nil:
		out.Bits(dropPassed, 2)
		coder.writeToken(out, e.group.Token)
		l.repeatSoon()
	case v.layout == viewFinished:
		out.Bits(dropFinished, 2)
		out.Uint(df.finished, 0)
	case v.layout == viewEnded:
		out.Bits(dropEnded, 2)
	default:
		out.Bits(dropHidden, 2)
	}
}

func (df *definer) takeRedefine(l *link, in *wire.BitReader) {
	slot := in.Uint(8)
	if slot >= len(df.outbox.slots) || df.outbox.slots[slot] == nil {
		return
	}
	if e, v := df.outbox.slots[slot], l.out.view(slot); v.id == e.id && v.layout == e.layout {
		v.layout = viewOutdated
		l.out.review(slot)
	}
}

// owe notes that a copy's owner lacks the fields of a component that flow to it.
func (df *definer) owe(e *entity, component int) {
	if e.group.over {
		return
	}
	if e.written == 0 {
		df.written = append(df.written, e)
	}
	e.written, e.unsure = e.written|1<<component, e.unsure&^(1<<component)
}

// writeToOwner writes the fields that we have set on l's entities, as far as they fit.
func (df *definer) writeToOwner(out *wire.BitWriter, l *link) {
	for _, e := range df.written {
		if e.written == 0 || e.from == nil || e.from.owner != l {
			continue
		}
		if out.Len() >= 2*batchBits {
			return
		}
		for i := range (e.written & e.shape.components).all() {
			out.Uint(opWrite, 0)
			tokenwire.WriteName(out, e.id)
			out.Bits(uint32(i), 6)
			df.store.shapeOf(1<<i).Encode(out, codec.ToOwner, codec.Sample{Value: e.shape.part(e.value, i)}, nil)
		}
		e.written = 0
	}
}

func (df *definer) forgetWritten() {
	df.written = slices.DeleteFunc(df.written, func(e *entity) bool { return e.written == 0 })
}

func (df *definer) setFinished(matches int) { df.finished = matches }

// finishPassed changes the unwritten drops of what we have passed on in a match that is over. Our copies go with the
// match, so those drops could name no token, and would hide the entities from a half of the room that plays on.
func (df *definer) finishPassed(matches int) {
	for _, l := range df.peers.receivers {
		for slot := range l.out.reviewing.all() {
			v := l.out.view(slot)
			if e := df.store.byID[v.id]; v.layout == viewPassed && e != nil && e.group.Terms.Match() < matches {
				v.layout = viewFinished
			}
		}
	}
}

// quota is how much of its memory a receiver has given to our definitions.
type quota struct {
	bySlot   []int32
	bytes    int
	withheld bitset // the slots that did not fit
}

func (q *quota) of(slot int) int {
	if slot < len(q.bySlot) {
		return int(q.bySlot[slot])
	}
	return 0
}

func (q *quota) set(slot, bytes int) {
	for slot >= len(q.bySlot) {
		q.bySlot = append(q.bySlot, 0)
	}
	q.bytes += bytes - int(q.bySlot[slot])
	q.bySlot[slot] = int32(bytes)
}

// fits reports whether a receiver has room for a group. It can lack that if we have inherited more than
// we could have spawned. The group is then hidden from it, and tried again by retryWithheld.
func (df *definer) fits(l *link, g *group) bool {
	more := 0
	for _, e := range g.members {
		more += max(0, e.charge-l.out.quota.of(e.slot))
	}
	if l.out.quota.bytes+more <= df.limit.share(linkShare) {
		return true
	}
	l.out.quota.withheld.add(g.members[0].slot)
	return false
}

// retryWithheld has the groups that did not fit the receiver's memory checked again.
func (o *outbound) retryWithheld() {
	for slot := range o.quota.withheld.all() {
		o.review(slot)
	}
	o.quota.withheld = nil
}
