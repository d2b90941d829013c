package replica

import (
	"cmp"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/tokenwire"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// receiver takes each sender's definitions, drops and last values. It keeps the streams that they
// begin and end, within that sender's share of memory, and decides which of them a copy follows.
type receiver struct {
	basics
	outbox     *outbox
	definer    *definer
	drawing    *drawing
	controls   *controls
	tokens     *tokens
	singletons *singletons
	copies     *copies
	proxier    *proxier
	moves
}

// inbound is what we have of one sender's entities.
type inbound struct {
	streams  []*stream // by its slots
	load     int       // how many come of its entities, also from the host
	serves   bool      // it has, as our host
	floor    baselineFloor
	kept     keptTicks
	held     memoryUse
	renewals renewals
}

// stream is what one peer sends of one entity, under one token. Several may come at once: the
// owner's, an earlier owner's, and claimants'. All are decoded, since their packets are shared
// with other entities, but only the owner's has a copy to write to.
type stream struct {
	e       *entity // nil unless the copy follows it
	defined uint32  // the number of the structure message
	shape   *shape
	flows   codec.Flow
	past    history // as they came

	id     Entity
	group  Entity
	terms  authority.PackedTerms
	link   *link // on which it comes
	owner  *link // the same, unless it is served; nil if it then counts for nothing
	slot   int
	token  authority.Token
	draft  bool        // it is a claimant's draft
	served bool        // by the host
	behind bool        // it was turned down, since we had had newer values
	first  codec.Value // the definition's

	waiting  *standby
	renewAt  time.Duration // when its owner is next asked for a definition, if it is behind
	wantedAt int           // its index in the owner's renewals, likewise
	proxy    *entity       // if we serve it

	undrawn history // a draft's values, until its claimant has won
	jump    int     // the definition's last teleport
	// bytes is what it adds to its link's memoryUse without its past values, and spare is what those add.
	bytes, spare int
}

func (in *inbound) stream(slot int) *stream {
	if slot < len(in.streams) {
		return in.streams[slot]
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

// disown makes a stream count for nothing. It is still decoded.
func (s *stream) disown() {
	if s.owner != nil {
		if s.behind {
			s.owner.in.renewals.forget(s)
		}
		s.owner.in.load--
		s.owner = nil
	}
}

func (e *entity) detach() {
	if e.from != nil {
		e.from.e, e.from = nil, nil
	}
}

// valuesEpoch is the epoch under which a copy's values have come. Its group may know a later one.
func (e *entity) valuesEpoch() authority.Epoch {
	if e.change == nil {
		return authority.Epoch{}
	}
	return e.lastEpoch
}

func (rc *receiver) takeDefine(l *link, coder *definitionCoder, in *wire.BitReader, tick int) {
	slot := in.Uint(8)
	if slot >= MaxEntities {
		rc.peers.blame(l, "more entities than a peer may own")
		in.Fail()
	}
	if d := coder.read(rc.store, in, codec.Public|codec.Private, codec.Public); in.Failed() || !rc.takeDefinition(l, slot, &d, coder, tick) {
		in.Fail()
	}
}

// takeDefinition begins a stream, and reports whether a World could have sent it.
func (rc *receiver) takeDefinition(l *link, slot int, d *definition, context *definitionCoder, tick int) bool {
	owner := rc.ownerOf(l, context.source, d)
	served := context.source.space != 0
	old := l.in.stream(slot)
	if old != nil && (old.id != d.id || d.draft) {
		rc.dropStream(old, 0)
		old = nil
	}
	if owner == nil && !served {
		return false
	}
	if rc.overShare(l, blameShare) {
		rc.peers.blame(l, "more entities than the room has memory for")
		return false
	}
	if l.Number != rc.peers.host && served {
		owner = nil // its owner is sending it to the new host
	}
	s := &stream{
		id: d.id, group: d.group, terms: d.terms, link: l, owner: owner, slot: slot, defined: l.applied, token: d.token, draft: d.draft,
		shape: d.shape, flows: flowsTo(d.controller, rc.peers.self.Number), first: d.value, bytes: footprint(d.value) + d.footprint(),
		served: served, jump: d.jump,
	}
	for slot >= len(l.in.streams) {
		l.in.streams = append(l.in.streams, nil)
	}
	l.in.streams[slot] = s
	l.in.held.add(s.bytes, 0)
	if owner != nil {
		owner.in.load++
	}
	s.past.add(tick, 0, d.value)
	switch tick := cmp.Or(context.source.tick, tick); {
	case owner == nil:
	case d.draft:
		rc.drawing.takeDraft(s, codec.Sample{Tick: tick, Value: d.value})
	case rc.store.byID[d.id] == nil && rc.store.ended.at(d.id) >= tick: // its end has overtaken it, on another link
	case rc.isBehind(d, tick):
		rc.askAgain(s, old)
	case !rc.standsBy(s, d, tick):
		rc.followIfDue(s, d, tick)
	}
	if context.brief.serve && !served && !d.singleton && (s.e != nil || s.waiting != nil || s.draft) {
		rc.proxier.define(s, old, d, context.brief, tick)
	}
	rc.proxier.end(old, viewMoved)
	s.recount()
	rc.tokens.miss(s)
	if old == nil {
		return true
	}
	rc.release(old, true)
	if old.e != nil {
		if old.served && owner == nil || old.token == s.token && (old.served || old.e.tick > tick) {
			rc.move(old)
			return true
		}
		old.e.detach()
		rc.copies.pruneLater(rc.store.byID[d.id].group)
	}
	return true
}

// ownerOf returns the link to the owner of a definition that has come from a peer, or nil if that is refused.
func (rc *receiver) ownerOf(l *link, from source, d *definition) *link {
	owner := rc.sourceOf(l, from)
	if owner == nil {
		d.token.Owner.Space = from.space
		return nil
	}
	d.defaultOwner(owner)
	if !rc.mayDefine(l, owner, d) {
		return nil
	}
	if l.vouches(rc.peers) {
		rc.vouch(d)
	}
	return owner
}

// followIfDue makes a stream the source of its copy, if its token is the one to follow.
func (rc *receiver) followIfDue(s *stream, d *definition, tick int) {
	if !rc.peers.members.Follows(rc.store.ownership(d.group), d.token, d.terms) || !rc.hasParent(d) {
		return
	}
	e := rc.store.byID[d.id]
	if e == nil || e.tick <= tick || e.valuesEpoch() != d.token.Epoch {
		rc.follow(s, d, tick)
	} else if e.shape == d.shape { // or else a later definition is on its way
		// The copy's last stream was ahead of this one.
		newer := *d
		newer.value = codec.Value{}
		assign(&newer.value, d.value)
		e.shape.Copy(newer.value, e.value, codec.Public)
		rc.follow(s, &newer, e.tick)
	}
}

// hasParent reports whether a child's parent has come under the same token. If we have turned that
// down, the owner is asked for the whole group again.
func (rc *receiver) hasParent(d *definition) bool {
	parent := rc.store.byID[d.parent]
	return d.parent == 0 || d.terms == 0 || parent != nil && parent.from != nil && parent.from.token == d.token
}

// mayDefine refuses to let a peer speak for another, or to change what never changes.
func (rc *receiver) mayDefine(l, owner *link, d *definition) bool {
	own := func(id Entity) bool { return uint32(id>>32) == owner.Space }
	g, e := rc.store.groups[d.group], rc.store.byID[d.id]
	switch {
	case d.token.Owner.Peer != owner.Number || d.token.Owner.Space != owner.Space,
		d.token.Epoch == (authority.Epoch{}) && (!own(d.id) || !own(d.group) || d.draft):
		rc.peers.blame(l, "another peer's entity")
	case g != nil && g.Terms != d.terms, e != nil && (e.group != g || e.singleton != d.singleton), rc.store.usesUnissuedName(d):
	default:
		return e != nil || g == nil || len(g.members) < 2*MaxGroup // a new owner's may come before the old one's go
	}
	rc.stats.Unauthorised++
	return false
}

// follow makes a stream the source of its entity's copy.
func (rc *receiver) follow(s *stream, d *definition, tick int) {
	was := rc.store.ownership(d.group)
	g := rc.store.groups[d.group]
	if g == nil {
		g = &group{name: d.group, link: s.owner, Ownership: authority.Ownership{Token: d.token, Terms: d.terms}}
		rc.store.addGroup(g, authority.Stale)
	}
	rc.tokens.learn(g, d.token)
	if g.Role == authority.Stale {
		rc.copies.pruneLater(g)
		rc.store.setRole(g, authority.Copy)
		if g.link != s.owner {
			rc.drawing.relink(g, s.owner, g.drawnAt())
		}
	}
	g.Settings = d.Settings
	g.every = d.every
	g.Marks = d.marks
	g.cadence = s.owner.interval

	e := rc.copies.findOrAdd(g, d)
	rc.singletons.consider(e, s.owner)
	succeeds := e.tick != 0 && (e.from == nil || e.from.token.Epoch != s.token.Epoch)
	if succeeds && d.token.Giver == (authority.Holder{}) && e.current() == e {
		rc.drawing.startFade(e) // it has been drawn running on beyond its lost owner's last value
	}
	e.detach()
	e.from, s.e = s, e
	e.unsure = e.shape.components
	if succeeds && d.controller == rc.peers.self.Number {
		for i := range e.shape.all() { // what we last told the old owner may have come too late
			if rc.store.schema.layouts[i].Flows()&codec.ToOwner != 0 {
				rc.definer.owe(e, i)
			}
		}
	}
	g.asOf = 0
	rc.copies.applyDefinition(e, d, tick)
	if s.owner.leaving {
		rc.controls.strand(e)
	}
	if was.Role != authority.Copy || was.Epoch != g.Epoch {
		rc.tokens.changed(g.name, was)
	}
}

func (rc *receiver) takeDrop(l *link, coder *definitionCoder, in *wire.BitReader, tick int) {
	var next authority.Token
	var matches int
	slot, why := in.Uint(8), in.Bits(2)
	switch why {
	case dropPassed:
		next = coder.readToken(in)
	case dropFinished:
		matches = in.Uint(0)
	}
	s := l.in.stream(slot)
	if in.Failed() || s == nil {
		return
	}
	if why == dropFinished && s.proxy != nil {
		rc.definer.setFinished(max(rc.definer.finished, matches))
	}
	rc.proxier.drop(s, why, coder.brief)
	if why == dropEnded && s.owner != nil {
		rc.takeOver(s)
	}
	if s.served && s.e != nil {
		tick = max(s.e.tick, s.owner.servedTick)
	}
	switch {
	case why == dropHidden && rc.standby[s.id] != nil:
		rc.move(s) // it has come into view again, by the other way
	case why == dropPassed && s.served && next.Owner.Space == rc.peers.self.Space:
		rc.move(s) // the grant is on its way
	}
	early := why == dropFinished && !rc.peers.hasFinished(matches)
	if why == dropHidden || why == dropPassed || early {
		tick = 0
	}
	if s.e != nil && s.e.group.Terms != 0 && rc.tokens.agent != nil && rc.store.stale < MaxEntities {
		switch g := s.e.group; {
		case early:
			rc.tokens.cutOff(g)
		case why != dropPassed:
		case next.Epoch == g.Epoch && s.token.Epoch == g.Epoch:
			rc.tokens.cutOff(g) // its owner has learnt before us that it is void, and the copy may be needed
		default:
			rc.tokens.learn(g, next)
		}
	}
	rc.dropStream(s, tick)
}

// dropStream ends a stream, and its copy too unless the group has been passed on. endedAt is the tick
// in which the entity was despawned, or 0 if it was not.
func (rc *receiver) dropStream(s *stream, endedAt int) {
	ended := endedAt != 0
	s.link.in.streams[s.slot] = nil
	rc.proxier.end(s, viewMoved)
	e := s.e
	if claimed := rc.store.byID[s.id]; s.draft && ended && s.owner != nil && claimed != nil && claimed.group.Owner == s.token.Owner {
		e = claimed // the claimant was granted the entity, and despawned it at once
	}
	switch {
	case e == nil:
	case e.ours() || s.token.Epoch != e.group.Epoch:
		if s.e != nil {
			e.detach()
		}
	default: // its children go too, since this sender may never have had a stream of them
		rc.copies.removeCopies(e.group, ended, endedAt, e.family())
	}
	rc.release(s, false)
}

// loseStreams ends those of a peer that has gone, whoever sent them.
func (rc *receiver) loseStreams(l *link) {
	rc.unsubscribe(l)
	for _, s := range l.in.streams {
		if s == nil {
			continue
		}
		rc.proxier.end(s, viewMoved)
		if s.served {
			rc.move(s)
		} else if s.e != nil {
			rc.lose(s.e)
		}
		rc.release(s, true)
	}
	rc.reviewServed(l)
	rc.expireAdrift(l)
}

// lose ends a copy whose owner is lost. What can change hands is kept, as a stale copy.
func (rc *receiver) lose(e *entity) {
	switch {
	case e.group.Terms != 0 && rc.tokens.agent != nil:
		rc.tokens.cutOff(e.group)
	case !e.ours():
		rc.copies.removeCopies(e.group, false, 0, e.family())
	}
}

func (rc *receiver) takeLeaving(l *link) {
	l.leaving = true
	for _, s := range l.in.streams {
		if s != nil && s.e != nil && s.owner == l {
			rc.controls.strand(s.e)
		}
	}
}

func (rc *receiver) takeWrite(l *link, in *wire.BitReader) {
	e := rc.store.byID[tokenwire.ReadName[Entity](in)]
	i := rc.store.readComponent(in)
	if in.Failed() {
		return
	}
	part := rc.store.shapeOf(1 << i)
	has := e != nil && e.ours() && e.shape.has(i)
	next := codec.Sample{Value: rc.store.zero(part)}
	if has {
		assign(&next.Value, e.shape.part(e.value, i))
	}
	part.Decode(in, codec.ToOwner, &next, nil)
	switch {
	case in.Failed() || !has || rc.peers.leaving: // its controller will tell the next owner, if there is one
	case e.controller != l.Number:
		rc.stats.Unauthorised++
	case rc.copies.onArrive[i] == nil || rc.copies.onArrive[i](e.id, e.shape.part(e.value, i), next.Value):
		part.Copy(e.shape.part(e.value, i), next.Value, codec.ToOwner)
		rc.outbox.resized(e)
	}
}
