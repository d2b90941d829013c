package replica

import (
	"cmp"
	"slices"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/conduit"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// maxProxies leaves half of the slots to the host's own entities.
const maxProxies = MaxEntities / 2

// proxier keeps a proxy in the outbox for each stream that its owner has asked us to serve. A proxy has the values as
// they came, whatever our own game's hooks make of them, and their tick.
type proxier struct {
	basics
	outbox      *outbox
	definer     *definer
	broadcaster *broadcaster
	withheld    int // of maxProxies, by a test
}

// client is an owner, as the host that serves its entities knows it.
type client struct {
	reach   spaces
	groups  map[proxyGroup]*group
	syncing bool
	syncAt  int // the tick in which we began to send what came before its sync
	synced  bool
	// declined means that one of its entities has found no slot. It is told so once, and then sends for itself.
	declined, told bool
}

type proxyGroup struct {
	name  Entity
	draft bool
}

// progress is how far a receiver has our structure.
type progress struct {
	through int // the tick
	next    int // a later one, or 0, of which it has all once it has this message
	message uint32
}

// define gives a stream its proxy. old is the stream that it replaces, or nil.
func (px *proxier) define(s, old *stream, d *definition, b brief, tick int) {
	key, c := proxyGroup{d.group, d.draft}, &s.link.client
	if old != nil && old.proxy != nil && old.proxy.group == c.groups[key] {
		s.proxy = old.proxy
		old.proxy = nil
	}
	px.end(old, viewOutdated)
	if s.proxy == nil && (px.outbox.proxies >= maxProxies-px.withheld || !px.outbox.hasSlots(1)) {
		c.declined = true
		return
	}
	g := c.groups[key]
	if g == nil {
		if c.groups == nil {
			c.groups = map[proxyGroup]*group{}
		}
		g = &group{}
		c.groups[key] = g
	}
	// If only the viewers have changed, those who stay need no definition.
	heading := g.heading()
	viewersOnly := !b.viewers.same(g.viewers) && heading.equal(&d.heading) && g.Token == d.token
	describe(g, s.link, d, b)
	p := s.proxy
	if p != nil && viewersOnly && p.shape == d.shape && p.parent == d.parent && p.controller == d.controller && p.lastJump() == d.jump {
		px.outbox.reviewAll(p)
		px.take(p, codec.Sample{Tick: tick, Value: d.value})
		return
	}
	if p == nil {
		s.proxy = px.newProxy(g, d, tick)
		g.members = append(g.members, s.proxy)
		px.outbox.takeSlot(s.proxy)
		return
	}
	p.shape = d.shape
	p.parent = d.parent
	p.controller = d.controller
	p.tick = tick
	p.rests = false
	assign(&p.value, d.value)
	p.takeJump(d.jump)
	px.outbox.redefine(p)
}

// describe gives a group of proxies what its owner has said of it.
func describe(g *group, origin *link, d *definition, b brief) {
	g.name = d.group
	g.origin = origin
	g.viewers = b.viewers
	g.every = d.every
	g.Settings = d.Settings
	g.Ownership = authority.Ownership{Token: d.token, Terms: d.terms, Marks: d.marks}
	if d.terms == 0 {
		g.Priority, g.ResendAfterLoss = float64(b.priority), b.resend
	}
	if d.draft {
		g.claim = &claim{draft: g}
	}
}

func (px *proxier) newProxy(g *group, d *definition, tick int) *entity {
	p := &entity{id: d.id, slot: none, group: g, parent: d.parent, controller: d.controller, shape: d.shape, tick: tick, born: px.clock.flushes - 1}
	if d.origin.by != 0 {
		p.life = &life{origin: d.origin}
	}
	assign(&p.value, d.value)
	p.takeJump(d.jump)
	return p
}

// take gives a proxy values that have come.
func (px *proxier) take(p *entity, s codec.Sample) {
	if s.Tick <= p.tick {
		return
	}
	rests := equal(p.value, s.Value)
	if !rests || !p.rests && p.shape.Smooth() {
		assign(&p.value, s.Value)
		px.outbox.touch(p, codec.Public)
	}
	p.tick, p.rests = s.Tick, rests
}

// final passes an owner's final on. Unless the brief lists its receivers, they are those that the owner leaves to us.
func (px *proxier) final(l *link, d *definition, b brief, fate fate, tick int) {
	live := l.client.groups[proxyGroup{name: d.group}]
	var p *entity
	if live != nil {
		if i := slices.IndexFunc(live.members, func(p *entity) bool { return p.id == d.id }); i >= 0 {
			p = live.members[i]
		}
	}
	g, receivers := &group{}, b.viewers
	describe(g, l, d, b)
	if receivers == nil {
		receivers = l.client.reach
	}
	f := final{e: px.newProxy(g, d, tick), fate: fate}
	g.members = []*entity{f.e}
	misses := func(to *link) bool {
		return !receivers.has(to) || to == l || to.Number == d.controller || !px.outbox.inRange(to, cmp.Or(live, g))
	}
	broadcast := len(px.outbox.members) > 0 && !slices.ContainsFunc(px.outbox.members, misses)
	if p != nil && fate != livesOn {
		px.endChildren(p)
		p.ended, p.endsApart = true, !broadcast
		px.outbox.noteHidden(p, func(to *link) bool {
			return receivers.has(to) || to.Number == d.controller || live.controlledBy(to.Number)
		})
	}
	for _, to := range px.peers.receivers {
		ownStream := to.subscriber.phase != subscribed || p != nil && to.out.view(p.slot).id == p.id
		// A new controller is sent the final by the owner, but our despawn might overtake that.
		controls := to.Number == d.controller && p != nil && p.controller != d.controller && px.outbox.sees(to, live) && px.outbox.inRange(to, live)
		due := !misses(to) && (!broadcast || ownStream) || controls || to.broadcast && broadcast
		if due && to.out.finals.hasRoom(f.vital()) {
			to.out.finals.add(f)
		}
	}
}

// endChildren sends the finals of a proxy's descendants, which must come before its own.
func (px *proxier) endChildren(p *entity) {
	inFamily := p.family()
	for _, m := range p.group.members {
		if inFamily(m) && m != p && !m.ended {
			m.ended = true
			px.definer.queueFinal(m, followsParent)
		}
	}
}

// drop ends a stream's proxy for the reason that its owner has given.
func (px *proxier) drop(s *stream, why uint32, b brief) {
	p := s.proxy
	switch {
	case p == nil:
	case why == dropPassed:
		px.end(s, viewPassed)
	case why == dropFinished:
		px.definer.queueFinal(p, finished)
		px.end(s, viewFinished)
	case why == dropEnded:
		if !p.ended && !s.draft {
			px.endChildren(p)
			px.definer.queueFinal(p, despawned)
		}
		px.end(s, viewEnded)
	default: // it is hidden from us, and the owner itself will send it to the viewers
		slot := p.slot
		px.outbox.noteHidden(p, func(l *link) bool { return b.viewers == nil || b.viewers.has(l) })
		px.end(s, viewMoved)
		for _, l := range px.peers.receivers {
			sees := b.viewers == nil || b.viewers.has(l) || l.broadcast && slices.ContainsFunc(px.outbox.members, b.viewers.has)
			if v := l.out.view(slot); v.layout == viewMoved && !sees {
				v.layout = viewHidden
			}
		}
	}
}

// end frees the proxy of a stream, if there is a stream and it has one.
func (px *proxier) end(s *stream, why uint32) {
	if s == nil || s.proxy == nil {
		return
	}
	p, g := s.proxy, s.proxy.group
	px.outbox.freeSlot(p, why)
	s.proxy = nil
	g.members = slices.DeleteFunc(g.members, func(m *entity) bool { return m == p })
	if len(g.members) == 0 {
		delete(s.link.client.groups, proxyGroup{g.name, g.draft()})
	}
}

func (px *proxier) takeReach(l *link, in *wire.BitReader) {
	reach := readSpaces(in)
	if in.Failed() {
		return
	}
	for _, to := range px.peers.links {
		if reach.has(to) == l.client.reach.has(to) {
			continue
		}
		for _, s := range l.in.streams {
			if s != nil && s.proxy != nil {
				to.out.review(s.proxy.slot)
				if to.subscriber.inCrowd() {
					px.peers.crowd.out.review(s.proxy.slot)
				}
			}
		}
	}
	l.client.reach = reach
}

func (px *proxier) takeSync(l *link) {
	l.client.syncing, l.client.syncAt, l.client.synced = true, 0, false
}

// reviewSyncs follows a flush, and finds the syncs that can be answered.
func (px *proxier) reviewSyncs() {
	if !px.peers.hosting() || !slices.ContainsFunc(px.peers.links, func(l *link) bool { return l.client.syncing }) {
		return
	}
	through := px.clock.tick
	for _, l := range px.peers.receivers {
		tick := min(px.structureThrough(l), px.outbox.settledAmong(l, (*entity).proxiedRings))
		if l.broadcast {
			tick = px.broadcaster.through(tick)
		}
		if !l.leaving {
			through = min(through, tick)
		}
	}
	for _, l := range px.peers.links {
		c := &l.client
		if c.syncing && c.syncAt == 0 {
			c.syncAt = px.clock.tick
		}
		if c.syncing && c.syncAt <= through && !c.declined {
			c.syncing, c.synced = false, true
		}
	}
}

func (e *entity) proxiedRings() bool { return e.group.origin != nil && len(e.shape.rings) > 0 }

// structureThrough is the last tick of which a receiver is known to have all the structure.
func (px *proxier) structureThrough(l *link) int {
	d := &l.out.progress
	if d.next == 0 && l.out.reviews.len()+l.out.finals.len() == 0 {
		d.next, d.message = px.clock.tick, l.queued
	}
	if d.next != 0 && uint32(l.Delivered(conduit.Structure)) >= d.message {
		d.through, d.next = d.next, 0
	}
	return d.through
}

// writeAnswers tells an owner that its sync is done, or that we cannot serve it.
func (px *proxier) writeAnswers(out *wire.BitWriter, l *link) {
	c := &l.client
	if c.synced {
		c.synced = false
		out.Uint(opSynced, 0)
	}
	if c.declined && !c.told {
		c.told = true
		out.Uint(opDecline, 0)
	}
}
