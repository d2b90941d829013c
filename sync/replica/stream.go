package replica

import (
	"slices"

	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// stream is what one peer sends of one entity, under one token. Several may come at once: the
// owner's, an earlier owner's, and claimants'. All are decoded, since their packets are shared
// with other entities, but only the owner's has a copy to write to.
type stream struct {
	e       *entity // nil unless the copy follows it
	defined uint32  // the number of the structure message
	shape   *shape
	flows   codec.Flow
	past    history // as they came

	id    Entity
	group Entity
	terms custody.Terms
	link  *link
	slot  int
	token custody.Token
	bid   bool        // it is a claimant's draft
	first codec.Value // the definition's

	drafts history // of a claimant, until they can be drawn
	// What it counts for in its link's holdings: without its past values, and those.
	bytes, spare int
}

func (l *link) stream(slot int) *stream {
	if slot < len(l.streams) {
		return l.streams[slot]
	}
	return nil
}

// rest is a value with the fields that the stream does not carry.
func (s *stream) rest() codec.Value {
	if s.e != nil {
		return s.e.value
	}
	return s.first
}

func (e *entity) detach() {
	if e.from != nil {
		e.from.e, e.from = nil, nil
	}
}

// takeDefinition begins a stream, and reports whether a World could have sent it.
func (w *World) takeDefinition(l *link, slot int, d *definition, tick int) bool {
	d.signedBy(l)
	old := l.stream(slot)
	if old != nil && (old.id != d.id || d.bid) {
		w.dropStream(old, 0)
		old = nil
	}
	if !w.mayDefine(l, d) {
		return false
	}
	if w.crowded(l, blameShare) {
		w.blame(l, "more entities than the room has memory for")
		return false
	}
	s := &stream{
		id: d.id, group: d.group, terms: d.terms, link: l, slot: slot, defined: l.applied, token: d.token, bid: d.bid,
		shape: d.shape, flows: flowsTo(d.controller, w.self.Number), first: d.value, bytes: footprint(d.value) + d.footprint(),
	}
	for slot >= len(l.streams) {
		l.streams = append(l.streams, nil)
	}
	l.streams[slot] = s
	l.held.add(s.bytes, 0)
	s.past.add(tick, 0, d.value)
	if d.bid {
		w.takeBid(s, codec.Sample{Tick: tick, Value: d.value})
	} else if w.obeys(d) && w.hasParent(d) {
		w.follow(s, d, tick)
	}
	s.weigh()
	w.miss(s)
	if old == nil {
		l.load++
		return true
	}
	w.release(old, true)
	if old.e != nil {
		old.e.detach()
		w.thinned = append(w.thinned, w.byID[d.id].group)
	}
	return true
}

// signedBy fills in the owner of an entity that has no token.
func (d *definition) signedBy(l *link) {
	if d.terms == 0 {
		d.token.Owner = custody.Holder{Peer: l.Number, Space: l.Space}
	}
}

// obeys reports whether a definition is the word of its group's owner, as far as we know.
func (w *World) obeys(d *definition) bool {
	switch known := w.title(d.group); {
	case d.token.Before(known.Epoch) || !w.heeds(d.group, d.token, d.terms):
		return false
	case d.token.Epoch != known.Epoch:
		return w.mayAdvance(known, d.token.Owner.Space)
	case known.Role == custody.Unknown:
		return !known.Ended
	default:
		return known.Owner == d.token.Owner
	}
}

// hasParent reports whether a child's parent has come under the same token. If we have turned that
// down, the owner is asked for the whole group again.
func (w *World) hasParent(d *definition) bool {
	parent := w.byID[d.parent]
	return d.parent == 0 || d.terms == 0 || parent != nil && parent.from != nil && parent.from.token == d.token
}

// heeds reports whether a token's owner has a say over its group.
func (w *World) heeds(group Entity, t custody.Token, terms custody.Terms) bool {
	return terms == 0 || w.agent == nil || !w.agent.Void(t.Owner, terms) && !w.agent.Premature(t, w.title(group))
}

// miss tells the agent of a stream that we do not follow, though no living owner's token outranks it.
func (w *World) miss(s *stream) {
	if s == nil || s.e != nil || s.bid || s.terms == 0 || w.agent == nil || !w.heeds(s.group, s.token, s.terms) {
		return
	}
	known := w.title(s.group)
	if known.Before(s.token.Epoch) && !w.mayAdvance(known, s.link.Space) {
		if g := w.groups[s.group]; g.spurned.Before(s.token.Epoch) {
			g.spurned = s.token.Epoch
		}
		return
	}
	if known.Terms == 0 || known.Before(s.token.Epoch) || known.Token == s.token && !known.Ended || w.void(known.Owner, known.Terms) {
		w.agent.Missed(custody.Name(s.group), s.link.Number)
	}
}

// mayDefine refuses to let a peer speak for another, or to change what never changes.
func (w *World) mayDefine(l *link, d *definition) bool {
	own := func(id Entity) bool { return uint32(id>>32) == l.Space }
	g, e := w.groups[d.group], w.byID[d.id]
	switch {
	case d.token.Owner.Peer != l.Number || d.token.Owner.Space != l.Space,
		d.token.Epoch == (custody.Epoch{}) && (!own(d.id) || !own(d.group) || d.bid):
		w.blame(l, "another peer's entity")
	case g != nil && g.Terms != d.terms, e != nil && (e.group != g || e.singleton != d.singleton), w.squats(d):
	default:
		return e != nil || g == nil || len(g.members) < 2*MaxGroup // a new owner's may come before the old one's go
	}
	w.stats.Unauthorised++
	return false
}

// squats reports whether a definition uses a name that we have yet to give. Spawn would give it twice.
func (w *World) squats(d *definition) bool {
	last := Entity(w.self.Space)<<32 | Entity(w.spawned)
	unborn := func(id Entity) bool { return id>>32 == last>>32 && id > last }
	return unborn(d.id) || unborn(d.group)
}

// follow makes a stream the source of its entity's copy.
func (w *World) follow(s *stream, d *definition, tick int) {
	was, g := w.title(d.group), w.groups[d.group]
	if g == nil {
		g = &group{name: d.group, link: s.link, Title: custody.Title{Token: d.token, Terms: d.terms, Role: custody.Adrift}}
		w.groups[g.name] = g
		w.adrift++
	}
	w.learn(g, d.token)
	if g.Role == custody.Adrift {
		w.thinned = append(w.thinned, g)
		if w.setRole(g, custody.Copy); g.link != s.link {
			w.relink(g, s.link, g.drawnAt())
		}
	}
	g.Settings, g.every, g.Marks, g.cadence = d.Settings, d.every, d.marks, s.link.interval

	e := w.enrol(g, d)
	if e.singleton && s.link.Number == w.host {
		w.single = e
	}
	succeeds := e.tick != 0 && (e.from == nil || e.from.token.Epoch != s.token.Epoch)
	if succeeds && d.token.Giver == (custody.Holder{}) && e.current() == e {
		w.startFade(e) // it has been drawn running on beyond its lost owner's last value
	}
	e.detach()
	e.from, s.e, e.unsure = s, e, e.shape.components
	if succeeds && d.controller == w.self.Number {
		for i := range e.shape.all() { // what we last told the old owner may have come too late
			if w.schema.layouts[i].Flows()&codec.ToOwner != 0 {
				w.owe(e, i)
			}
		}
	}
	g.asOf = 0
	w.applyDefinition(e, d, tick)
	if s.link.leaving {
		w.strand(e)
	}
	if was.Role != custody.Copy || was.Epoch != g.Epoch {
		w.report(g.name, was)
	}
}

// applyDefinition gives a copy the values of a definition, whose shape it has.
func (w *World) applyDefinition(e *entity, d *definition, tick int) {
	next := codec.Sample{Tick: tick}
	assign(&next.Value, d.value)
	if d.controller == w.self.Number {
		e.shape.Copy(next.Value, e.value, codec.ToOwner)
	}
	e.shown.dropFrom(tick)
	w.apply(e, next)
}

// enrol finds or makes a definition's entity in a group of copies, and gives it its structure.
func (w *World) enrol(g *group, d *definition) *entity {
	e := w.byID[d.id]
	if e == nil {
		w.stopLingering(w.lingering.byID[d.id])
		e = &entity{id: d.id, slot: none, group: g, singleton: d.singleton}
		w.reshape(e, d.shape.components)
		if w.list(e); d.origin.by != 0 {
			e.life = &life{origin: d.origin}
		}
		if g.members = append(g.members, e); !e.singleton {
			w.news.changes = append(w.news.changes, Change{Kind: Spawned, Entity: e.id})
		}
	}
	w.reshapeCopy(e, d.shape, d.value)
	e.parent, e.controller = d.parent, d.controller
	return e
}

// prune despawns the members that a new owner has not named. It names all in one message.
func (w *World) prune() {
	for _, g := range w.thinned {
		if g.Role == custody.Copy {
			w.removeCopies(g, false, func(e *entity) bool { return e.from == nil || e.from.token.Epoch != g.Epoch })
		}
	}
	clear(w.thinned)
	w.thinned = w.thinned[:0]
}

// dropStream ends a stream, and its copy too unless the group has been passed on. endedAt is the tick
// in which the entity was despawned, or 0 if it was not.
func (w *World) dropStream(s *stream, endedAt int) {
	ended := endedAt != 0
	s.link.streams[s.slot] = nil
	s.link.load--
	e := s.e
	if bidFor := w.byID[s.id]; s.bid && ended && bidFor != nil && bidFor.group.Owner == s.token.Owner {
		e = bidFor // the claimant was granted the entity, and despawned it at once
	}
	switch {
	case e == nil:
	case e.ours() || s.token.Epoch != e.group.Epoch:
		if s.e != nil {
			e.detach()
		}
	case ended: // a child goes too, since this sender may never have had a stream of it
		w.endCopies(e.group, endedAt, e.family())
	default:
		w.removeCopies(e.group, false, e.family())
	}
	w.release(s, false)
}

// loseStreams ends those of a peer that has gone. What can change hands is left adrift.
func (w *World) loseStreams(l *link) {
	for _, s := range l.streams {
		switch {
		case s == nil || s.e == nil:
		case s.e.group.Terms != 0 && w.agent != nil:
			w.castAdrift(s.e.group)
		default:
			w.dropStream(s, 0)
		}
	}
}

// removeCopies despawns some of a group's copies at once. ended says that they will never be back.
func (w *World) removeCopies(g *group, ended bool, goes func(*entity) bool) {
	w.takeOut(g, 0, goes)
	w.retire(g, ended)
}

// endCopies is removeCopies for those that their owner despawned in a tick. They are drawn up to that.
func (w *World) endCopies(g *group, tick int, goes func(*entity) bool) {
	w.takeOut(g, tick, goes)
	w.retire(g, true)
}

func (w *World) takeOut(g *group, endedAt int, goes func(*entity) bool) {
	g.members = slices.DeleteFunc(g.members, func(e *entity) bool {
		if !goes(e) {
			return false
		}
		e.detach()
		e.written = 0
		w.unlist(e)
		w.gone.put(w.now, e.id, struct{}{})
		w.dismiss(e, endedAt)
		return true
	})
}

func (w *World) noteComponents(e *entity, kind ChangeKind, set components) {
	for i := range set.all() {
		if !e.singleton {
			w.news.changes = append(w.news.changes, Change{Kind: kind, Entity: e.id, Component: w.schema.specs[i].Name})
		}
	}
}
