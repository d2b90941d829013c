package replica

import (
	"slices"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/wire"
)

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
	// If it goes to the host, these are to have it passed on, or nil for all that the host serves.
	viewers spaces
}

// vital reports whether a game would miss a final.
func (f final) vital() bool { return f.e.singleton || f.e.hasEvents() }

// finals wait to be written for one receiver.
type finals struct {
	queue[final]
	bytes int
}

func (fs *finals) add(f final) {
	fs.push(f)
	fs.bytes += footprint(f.e.value)
}

func (fs *finals) hasRoom(events bool) bool { return roomForFinal(fs.bytes, events) }

func roomForFinal(bytes int, events bool) bool {
	return bytes < maxPlainFinals || bytes < maxFinals && events
}

// queueFinal sends the values of one of our entities to the receivers that may lack them.
func (df *definer) queueFinal(e *entity, fate fate) {
	events := e.hasEvents()
	if !events && (fate == livesOn || fate == finished) {
		return
	}
	ob, f := df.outbox, final{fate: fate}
	ob.judging++
	add := func(l *link) {
		if f.e == nil {
			f.e = df.freeze(e)
		}
		if l != nil && l.out.finals.hasRoom(events) {
			l.out.finals.add(f)
		}
	}
	var served spaces
	if ob.server != nil && e.group.origin == nil && !e.singleton && (ob.server.out.view(e.slot).id == e.id || df.lacksFinal(ob.server, e, events)) {
		served = ob.servedWith(e.group)
		if !ob.reachTold || len(served) < len(ob.reach) {
			f.viewers = append(spaces{}, served...)
		}
	}
	e.endsApart = fate != livesOn && df.peers.crowd != nil && !ob.broadcasts(e.group)
	if e.endsApart {
		ob.noteHidden(e, func(l *link) bool { return ob.sees(l, e.group) })
	}
	for _, l := range df.peers.receivers {
		// The host's own lists may be out of date.
		if df.lacksFinal(l, e, events) || l == ob.server && len(served) > 0 && !ob.reachTold {
			add(l)
		}
	}
	if len(served) > 0 && roomForFinal(df.unsynced.bytes, events) {
		add(nil)
		df.unsynced.add(unsyncedFinal{f, served})
	}
}

func (df *definer) lacksFinal(l *link, e *entity, events bool) bool {
	switch v := l.out.view(e.slot); {
	case v.id == e.id:
		return (e.touched != 0 || v.layout != e.layout || e.owed(l, v)) && df.outbox.sees(l, e.group) &&
			(!l.broadcast || df.outbox.broadcasts(e.group))
	case events || e.singleton || e.group.Epoch != authority.Epoch{} || e.born != df.clock.flushes:
		return df.outbox.sends(l, e.group)
	}
	return false // it has lived for less than a tick, and has nothing to say
}

func (e *entity) hasEvents() bool {
	return slices.ContainsFunc(e.shape.rings, func(r ring) bool { return r.in(e.shape, e.value) != "" })
}

// freeze copies what a definition is written from.
func (df *definer) freeze(e *entity) *entity {
	g := e.group
	frozen := &entity{
		id: e.id, parent: e.parent, controller: e.controller, singleton: e.singleton, life: e.life, change: e.onlyJumps(), shape: e.shape,
		group: &group{Settings: g.Settings, every: g.every, name: g.name, Ownership: g.Ownership, origin: g.origin},
		tick:  df.clock.flushed,
	}
	if g.origin != nil {
		frozen.tick = e.tick
	} else if e.listed {
		frozen.tick = max(df.clock.tick, df.clock.flushed+1)
	}
	assign(&frozen.value, e.value)
	return frozen
}

func (df *definer) writeFinals(out *wire.BitWriter, l *link, coder *definitionCoder) {
	for l.out.finals.len() > 0 && out.Len() < batchBits {
		f := l.out.finals.pop()
		l.out.finals.bytes -= footprint(f.e.value)
		df.writeContext(out, l, coder, f.e, f.viewers)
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
