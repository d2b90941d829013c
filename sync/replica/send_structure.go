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
	e := df.outbox.own[slot]
	if e == nil {
		df.reconcileSlot(out, l, coder, slot, nil)
		return
	}
	sees := df.outbox.sees(l, e.group) && df.fits(l, e.group)
	// A definition carries values, and a group's values arrive together.
	whole := false
	for _, m := range e.group.members {
		v := l.out.view(m.slot)
		whole = whole || v.id != m.id || v.layout != m.layout
	}
	for _, m := range e.group.members {
		if !sees {
			df.reconcileSlot(out, l, coder, m.slot, nil)
			continue
		}
		if v := l.out.view(m.slot); whole && v.id == m.id && int(v.acked) < m.changedFor(l) {
			v.outdate()
		}
		df.reconcileSlot(out, l, coder, m.slot, m)
	}
}

func (df *definer) reconcileSlot(out *wire.BitWriter, l *link, coder *definitionCoder, slot int, e *entity) {
	v := l.out.view(slot)
	l.out.reviewing.remove(slot)
	if v.id != 0 && (e == nil || e.id != v.id || v.layout == viewPassed) {
		df.writeDrop(out, l, coder, slot)
	}
	if e == nil || v.id == e.id && v.layout == e.layout {
		return
	}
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

func (df *definer) writeDrop(out *wire.BitWriter, l *link, coder *definitionCoder, slot int) {
	v := l.out.view(slot)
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
	l.out.quota.set(slot, 0)
	*v = view{}
}

func (df *definer) takeRedefine(l *link, in *wire.BitReader) {
	slot := in.Uint(8)
	if slot >= len(df.outbox.own) || df.outbox.own[slot] == nil {
		return
	}
	if v := l.out.view(slot); v.id == df.outbox.own[slot].id && v.layout == df.outbox.own[slot].layout {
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
		if e.written == 0 || e.from == nil || e.from.link != l {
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

func (o *outbound) retryWithheld() {
	for slot := range o.quota.withheld.all() {
		o.review(slot)
	}
	o.quota.withheld = nil
}

// Values are unreliable: each is sent until it is acknowledged, and that ends with the entity. So a
// receiver that lacks the last ones is sent them reliably, as a final, before it hears of the despawn.
// The same keeps the events of a component that is removed, or of an owner that leaves.

// A receiver that is so many bytes of finals behind gets further ones only if they hold events, and at
// maxFinals none at all.
const maxPlainFinals, maxFinals = 4 << 20, 16 << 20

// fate is what becomes of an entity after its final.
type fate uint32

const (
	livesOn       fate = iota // only the events count
	despawned                 // by the game
	finished                  // with its match
	followsParent             // its parent's despawn comes next, and ends it
)

type final struct {
	e    *entity // a copy, which does not change; its tick is that of its values
	fate fate
}

// vital reports whether a game would miss a final.
func (f final) vital() bool { return f.e.singleton || f.e.hasEvents() }

// finals wait to be written for one receiver.
type finals struct {
	queue[final]
	bytes int
}

// queueFinal sends the values of one of our entities to the receivers that may lack them.
func (df *definer) queueFinal(e *entity, fate fate) {
	events := e.hasEvents()
	if !events && (fate == livesOn || fate == finished) {
		return
	}
	var frozen *entity
	for _, l := range df.peers.links {
		if !df.lacksFinal(l, e, events) || l.out.finals.bytes >= maxFinals || l.out.finals.bytes >= maxPlainFinals && !events {
			continue
		}
		if frozen == nil {
			frozen = e.freeze()
			frozen.tick = df.clock.flushed
			if e.touched != 0 {
				frozen.tick = max(df.clock.tick, df.clock.flushed+1)
			}
		}
		l.out.finals.push(final{frozen, fate})
		l.out.finals.bytes += footprint(frozen.value)
	}
}

func (df *definer) lacksFinal(l *link, e *entity, events bool) bool {
	switch v := l.out.view(e.slot); {
	case v.id == e.id:
		return (e.touched != 0 || v.layout != e.layout || e.owed(l, v)) && df.outbox.sees(l, e.group)
	case events || e.singleton || e.group.Epoch != authority.Epoch{} || e.born != df.clock.flushes:
		return df.outbox.sees(l, e.group)
	}
	return false // it has lived for less than a tick, and has nothing to say
}

func (e *entity) hasEvents() bool {
	return slices.ContainsFunc(e.shape.rings, func(r ring) bool { return r.in(e.shape, e.value) != "" })
}

// freeze copies what a definition is written from.
func (e *entity) freeze() *entity {
	g := e.group
	frozen := &entity{
		id: e.id, parent: e.parent, controller: e.controller, singleton: e.singleton, life: e.life, shape: e.shape,
		group: &group{Settings: g.Settings, every: g.every, name: g.name, Ownership: g.Ownership},
	}
	assign(&frozen.value, e.value)
	return frozen
}

func (df *definer) writeFinals(out *wire.BitWriter, l *link, coder *definitionCoder) {
	for l.out.finals.len() > 0 && out.Len() < batchBits {
		f := l.out.finals.pop()
		l.out.finals.bytes -= footprint(f.e.value)
		out.Uint(opFinal, 0)
		out.Bits(uint32(f.fate), 2)
		if f.fate == finished {
			out.Uint(df.finished, 0)
		}
		out.Uint(max(0, df.clock.tick-f.e.tick), 0)
		coder.write(out, f.e, flowsTo(f.e.controller, l.Number))
		if f.vital() {
			l.markVital()
		}
	}
}
