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

func (df *definer) writeFinals(out *wire.BitWriter, l *link, said *definitionCoder) {
	for l.out.finals.len() > 0 && out.Len() < batchBits {
		f := l.out.finals.pop()
		l.out.finals.bytes -= footprint(f.e.value)
		out.Uint(opFinal, 0)
		out.Bits(uint32(f.fate), 2)
		if f.fate == finished {
			out.Uint(df.finished, 0)
		}
		out.Uint(max(0, df.clock.tick-f.e.tick), 0)
		said.write(out, f.e, flowsTo(f.e.controller, l.Number))
		if f.vital() {
			l.markVital()
		}
	}
}
