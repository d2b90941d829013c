package replica

import (
	"math"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

func (rc *receiver) takeFinal(l *link, coder *definitionCoder, in *wire.BitReader, tick int) {
	fate := fate(in.Bits(2))
	said, matches := fate, 0
	if fate == finished {
		matches = in.Uint(0)
	}
	if fate == finished && !rc.peers.hasFinished(matches) {
		fate = livesOn
	}
	tick = max(1, tick-in.Uint(0))
	d := coder.read(rc.store, in, codec.Public|codec.Private, codec.Public)
	served := coder.source.space != 0
	if in.Failed() || d.draft {
		in.Fail()
		return
	}
	owner := rc.ownerOf(l, coder.source, &d)
	if owner == nil {
		if !served {
			in.Fail()
		}
		return
	}
	if coder.brief.serve && !served && !d.singleton && rc.peers.hostsLately(rc.peers.self.Number) && rc.mayPassOn(&d) {
		rc.definer.setFinished(max(rc.definer.finished, matches))
		rc.proxier.final(l, &d, coder.brief, said, tick)
	}
	l = owner
	e := rc.store.byID[d.id]
	unseen := e == nil && !rc.store.gone.has(d.id)
	switch {
	case e == nil && rc.store.ended.at(d.id) != 0: // it has come by two ways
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
		if fate == followsParent && rc.store.byID[e.parent] != nil {
			rc.adrift[e.id] = rc.clock.now // in case the parent comes by another way
		} else {
			rc.copies.removeCopies(e.group, true, e.tick, e.family())
		}
	}
}

// mayPassOn reports whether a final is under a token that we can vouch for.
func (rc *receiver) mayPassOn(d *definition) bool {
	known := rc.store.ownership(d.group)
	return known.Token == d.token || rc.peers.members.Follows(known, d.token, d.terms)
}

// ringsAhead are the event rings of a final that has overtaken its entity's first definition.
type ringsAhead struct {
	rings map[ring]string
	// A definition of tick until or later has other rings, since their component was removed. None has if the
	// final is a leaving owner's.
	until int
}

// takeFinalEvents tells the game of a definition's events. e is nil if we do not know the entity.
func (cp *copies) takeFinalEvents(l *link, e *entity, d *definition, tick int) {
	heard := &entity{id: d.id, shape: d.shape, value: cp.store.zero(d.shape)}
	if e == nil {
		cp.noteEvents(heard, d.value, tick)
		ahead := ringsAhead{rings: map[ring]string{}, until: tick}
		if l.leaving {
			ahead.until = math.MaxInt // the next owner goes on from them
		}
		for _, r := range d.shape.rings {
			ahead.rings[r] = r.in(d.shape, d.value)
		}
		cp.eventsAhead.put(cp.clock.now, d.id, ahead)
		return
	}
	switch {
	case e.ours() || tick < e.tick:
		return
	case l.leaving && e.shape.components == d.shape.components: // these are its last values too
		cp.applyDefinition(e, d, tick)
		return
	}
	heard.value = convert(e.value, e.shape, d.shape, heard.value)
	heard.tick = e.tick
	cp.noteEvents(heard, d.value, tick)
	for _, r := range d.shape.rings {
		if e.shape.has(r.component) {
			e.shape.part(e.value, r.component).Blobs[r.blob] = r.in(d.shape, d.value)
		}
	}
	// No packet that was overtaken may bring older rings back.
	if e.from != nil && e.from.owner == l {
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
