package replica

import (
	"slices"

	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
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
func (w *World) queueFinal(e *entity, fate fate) {
	events := e.hasEvents()
	if !events && (fate == livesOn || fate == finished) {
		return
	}
	var frozen *entity
	for _, l := range w.links {
		if !w.lacksFinal(l, e, events) || l.finals.bytes >= maxFinals || l.finals.bytes >= maxPlainFinals && !events {
			continue
		}
		if frozen == nil {
			frozen = e.freeze()
			frozen.tick = w.flushed
			if e.touched != 0 {
				frozen.tick = max(w.tick, w.flushed+1)
			}
		}
		l.finals.push(final{frozen, fate})
		l.finals.bytes += footprint(frozen.value)
	}
}

func (w *World) lacksFinal(l *link, e *entity, events bool) bool {
	switch v := l.view(e.slot); {
	case v.id == e.id:
		return (e.touched != 0 || v.layout != e.layout || e.owed(l, v)) && w.sees(l, e.group)
	case events || e.singleton || e.group.Epoch != custody.Epoch{} || e.born != w.flushes:
		return w.sees(l, e.group)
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
		group: &group{Settings: g.Settings, every: g.every, name: g.name, Title: g.Title},
	}
	assign(&frozen.value, e.value)
	return frozen
}

func (w *World) writeFinals(l *link, said *recital) {
	out := &w.writer
	for l.finals.len() > 0 && out.Len() < batchBits {
		f := l.finals.pop()
		l.finals.bytes -= footprint(f.e.value)
		out.Uint(opFinal, 0)
		out.Bits(uint32(f.fate), 2)
		if f.fate == finished {
			out.Uint(w.finished, 0)
		}
		out.Uint(max(0, w.tick-f.e.tick), 0)
		said.write(out, f.e, flowsTo(f.e.controller, l.Number))
		if f.vital() {
			l.vital = l.queued + 1
		}
	}
}

func (w *World) takeFinal(l *link, said *recital, in *wire.BitReader, tick int) {
	fate := fate(in.Bits(2))
	if fate == finished && !w.hasFinished(in.Uint(0)) {
		fate = livesOn
	}
	tick = max(1, tick-in.Uint(0))
	d := said.read(w, in, codec.Public|codec.Private, codec.Public)
	d.signedBy(l)
	if in.Failed() || d.bid || !w.mayDefine(l, &d) {
		in.Fail()
		return
	}
	e := w.byID[d.id]
	unseen := e == nil && !w.gone.has(d.id)
	switch {
	case !w.obeys(&d) && (!unseen || w.title(d.group).Token != d.token):
	case fate == livesOn:
		w.takeFinalEvents(l, e, &d, tick)
	case e == nil:
		w.takeFleeting(l, &d, tick)
	default:
		w.learn(e.group, d.token)
		e.detach()
		w.reshapeCopy(e, d.shape, d.value)
		w.applyDefinition(e, &d, max(tick, e.tick))
		if fate != followsParent {
			w.endCopies(e.group, e.tick, e.family())
		}
	}
}

// takeFinalEvents tells the game of a definition's events. e is nil if we do not know the entity.
func (w *World) takeFinalEvents(l *link, e *entity, d *definition, tick int) {
	heard := &entity{id: d.id, shape: d.shape, value: w.zero(d.shape)}
	if e == nil {
		if w.noteEvents(heard, d.value); l.leaving { // its definition may follow, from that owner or the next
			newest := map[ring]int{}
			for _, r := range d.shape.rings {
				newest[r] = r.newest(d.shape, d.value)
			}
			w.foretold.put(w.now, d.id, newest)
		}
		return
	}
	switch {
	case e.ours() || tick < e.tick:
		return
	case l.leaving && e.shape.components == d.shape.components: // these are its last values too
		w.applyDefinition(e, d, tick)
		return
	}
	heard.value, heard.tick = convert(e.value, e.shape, d.shape, heard.value), e.tick
	w.noteEvents(heard, d.value)
	for _, r := range d.shape.rings {
		if e.shape.has(r.component) {
			e.shape.part(e.value, r.component).Blobs[r.blob] = r.in(d.shape, d.value)
		}
	}
	// No packet that was overtaken may bring older rings back.
	if e.from != nil && e.from.link == l {
		e.tick = tick
	} else {
		e.detach() // the other values are an earlier owner's, and keep its tick
	}
}

// takeFleeting spawns and ends an entity whose whole life has passed before its definition was written.
func (w *World) takeFleeting(l *link, d *definition, tick int) {
	g := &group{name: d.group, link: l, every: d.every, cadence: l.interval, Title: custody.Title{Token: d.token, Terms: d.terms}}
	e := w.enrol(g, d)
	w.applyDefinition(e, d, tick)
	w.endCopies(g, tick, e.family()) // g has no role, so a group of that name is left alone
}
