package replica

import (
	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

func (rc *receiver) takeFinal(l *link, coder *definitionCoder, in *wire.BitReader, tick int) {
	fate := fate(in.Bits(2))
	if fate == finished && !rc.peers.hasFinished(in.Uint(0)) {
		fate = livesOn
	}
	tick = max(1, tick-in.Uint(0))
	d := coder.read(rc.store, in, codec.Public|codec.Private, codec.Public)
	d.defaultOwner(l)
	if in.Failed() || d.draft || !rc.mayDefine(l, &d) {
		in.Fail()
		return
	}
	e := rc.store.byID[d.id]
	unseen := e == nil && !rc.store.gone.has(d.id)
	switch {
	case !rc.peers.members.Follows(rc.store.ownership(d.group), d.token, d.terms) && (!unseen || rc.store.ownership(d.group).Token != d.token):
	case fate == livesOn:
		rc.copies.takeFinalEvents(l, e, &d, tick)
	case e == nil:
		rc.copies.takeShortLived(l, &d, tick)
	default:
		rc.tokens.learn(e.group, d.token)
		e.detach()
		rc.store.reshapeCopy(e, d.shape, d.value)
		rc.copies.applyDefinition(e, &d, max(tick, e.tick))
		if fate != followsParent {
			rc.copies.removeCopies(e.group, true, e.tick, e.family())
		}
	}
}

// takeFinalEvents tells the game of a definition's events. e is nil if we do not know the entity.
func (cp *copies) takeFinalEvents(l *link, e *entity, d *definition, tick int) {
	heard := &entity{id: d.id, shape: d.shape, value: cp.store.zero(d.shape)}
	if e == nil {
		cp.noteEvents(heard, d.value)
		if l.leaving { // its definition may follow, from that owner or the next
			newest := map[ring]int{}
			for _, r := range d.shape.rings {
				newest[r] = r.newest(d.shape, d.value)
			}
			cp.eventsAhead.put(cp.clock.now, d.id, newest)
		}
		return
	}
	switch {
	case e.ours() || tick < e.tick:
		return
	case l.leaving && e.shape.components == d.shape.components: // these are its last values too
		cp.applyDefinition(e, d, tick)
		return
	}
	heard.value, heard.tick = convert(e.value, e.shape, d.shape, heard.value), e.tick
	cp.noteEvents(heard, d.value)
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

// takeShortLived spawns and ends an entity whose whole life has passed before its definition was written.
func (cp *copies) takeShortLived(l *link, d *definition, tick int) {
	g := &group{name: d.group, link: l, every: d.every, cadence: l.interval, Ownership: authority.Ownership{Token: d.token, Terms: d.terms}}
	e := cp.findOrAdd(g, d)
	cp.applyDefinition(e, d, tick)
	cp.removeCopies(g, true, tick, e.family()) // g has no role, so a group of that name is left alone
}
