package replica

import (
	"iter"
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
)

// Agent deals with the other peers over who owns a World's groups. Package handoff has the one that there
// is, and a game has no use for this. The world calls it inside Receive, Begin, Flush and Leave.
type Agent interface {
	// Begin is called as a tick begins, and should read the notes. Flush is called before it is sent.
	Begin()
	Flush()
	// Changed says that a group's token or role has changed. It must not change the Custody.
	Changed(group Entity, was authority.Ownership)
	// Missed says that an owner's stream has been turned down, and should be followed after all. It may only Post.
	Missed(group Entity, owner int)
	// Leave begins to pass on the groups that are to outlive us. Unsettled counts those that have yet
	// to go, and says whether any is for the host while that is us.
	Leave()
	Unsettled() (groups int, needsHost bool)
}

// Custody is an Agent's side of a World. A game has no use for it, and it may change with package handoff.
// Its methods take the name of a group, which is that of its first member even once that has gone. A method
// that is meant for our own groups does nothing with a copy, and the other way round.
type Custody struct {
	Self   Peer
	Period time.Duration // of a tick
	*parts
}

// NewCustody gives a world its Agent. A world takes only one: if it has one already, NewCustody returns
// that, and no Custody.
func NewCustody(w *World, a Agent) (*Custody, Agent) {
	if w.tokens.agent != nil {
		return nil, w.tokens.agent
	}
	w.tokens.attach(a)
	w.peers.setMembers(authority.Membership{})
	return &Custody{w.peers.self, w.clock.period, w.parts}, a
}

// Now is the time of the last Begin.
func (c *Custody) Now() time.Duration { return c.clock.now }

// Tick is World.Tick.
func (c *Custody) Tick() int { return c.clock.tick }

// Candidate describes a peer, which may be ourselves, for an election. It has no score yet.
func (c *Custody) Candidate(peer int) authority.Candidate {
	if l := c.peers.link(peer); l != nil {
		return authority.Candidate{Peer: peer, RTT: l.RTT().Mean(), Load: l.in.load}
	}
	return authority.Candidate{Peer: peer, Load: c.outbox.owned()}
}

// Leaving reports whether a peer, which may be ourselves, has said that it is.
func (c *Custody) Leaving(peer int) bool {
	if l := c.peers.link(peer); l != nil {
		return l.leaving
	}
	return peer == c.peers.self.Number && c.peers.leaving
}

// Full reports whether we own as much as we may. The limit is lower for a gift: a group that our game has not asked
// for.
func (c *Custody) Full(gift bool) bool {
	bytes := c.outbox.ownBytes
	return bytes >= c.limit.share(ownShare) || gift && bytes >= c.limit.share(giftShare) || !c.outbox.hasSlots(MaxGroup)
}

// GroupOf returns an entity's group, or 0.
func (c *Custody) GroupOf(id Entity) Entity {
	if e := c.find(id); e != nil {
		return e.group.name
	}
	return 0
}

// Writes reports whether an entity is ours, or in our draft. One that came after the claim is not.
func (c *Custody) Writes(id Entity) bool {
	e := c.store.byID[id].current()
	return e != nil && e.ours()
}

// Members yields a group's entities.
func (c *Custody) Members(name Entity) iter.Seq[Entity] {
	return func(yield func(Entity) bool) {
		for _, e := range c.store.members(name) {
			if !yield(e.id) {
				return
			}
		}
	}
}

// Owned yields our groups that have terms.
func (c *Custody) Owned() iter.Seq[Entity] {
	return func(yield func(Entity) bool) {
		for _, e := range c.outbox.own {
			if e != nil && e.group.Terms != 0 && e.group.Role == authority.Owner && e.group.members[0] == e && !yield(e.group.name) {
				return
			}
		}
	}
}

// Ownership is what we know of a group, or remember of one that has gone.
func (c *Custody) Ownership(name Entity) authority.Ownership { return c.store.ownership(name) }

// Newest is the last tick for which a group's values are known to be an owner's.
func (c *Custody) Newest(name Entity) int {
	switch g := c.store.groups[name]; {
	case g == nil:
		return 0
	case g.Role != authority.Owner:
		return g.confirmed()
	case c.peers.leaving:
		return g.asOf
	}
	return c.clock.tick
}

// Rested is how long one of our groups has been unchanged.
func (c *Custody) Rested(name Entity) time.Duration {
	g := c.store.groups[name]
	if g == nil || slices.ContainsFunc(g.members, func(e *entity) bool { return e.touched != 0 }) {
		return 0
	}
	return time.Duration(c.clock.tick-g.changedAt) * c.clock.period
}

// Controlled reports whether any member has this peer as its controller; or, for -1, has one at all.
func (c *Custody) Controlled(name Entity, peer int) bool {
	return slices.ContainsFunc(c.store.members(name), func(e *entity) bool { return e.controller >= 0 && (peer < 0 || e.controller == peer) })
}

// Shows reports whether a peer may see one of our groups.
func (c *Custody) Shows(name Entity, peer int) bool {
	g, l := c.store.groups[name], c.peers.link(peer)
	return g != nil && l != nil && c.outbox.sees(l, g) && (c.outbox.elsewhere(l, g) || c.outbox.inRange(l, g))
}

// Withholds reports whether we serve a group, and it is out of a peer's range. Its owner does not know that.
func (c *Custody) Withholds(name Entity, peer int) bool {
	g, l := c.store.groups[name], c.peers.link(peer)
	if g == nil || g.link == nil || l == nil {
		return false
	}
	proxies := g.link.client.groups[proxyGroup{name: name}]
	return proxies != nil && !c.outbox.elsewhere(l, proxies) && !c.outbox.inRange(l, proxies)
}

// Found gives terms to a group that we have spawned in this tick.
func (c *Custody) Found(name Entity, terms authority.PackedTerms, self authority.Holder) {
	c.author.found(c.store.groups[name], terms, self)
}

// Mark replaces the marks of one of our groups.
func (c *Custody) Mark(name Entity, m authority.Marks) {
	if g := c.store.groups[name]; g != nil && g.Role == authority.Owner && g.Marks != m {
		g.Marks = m
		for _, e := range g.members {
			c.outbox.redefine(e)
		}
	}
}

// Issue gives one of our groups a token. If we stay the owner, the group is defined again under it. A token
// for another peer is issued in the agent's Flush, and the group becomes a copy once that tick is sent.
func (c *Custody) Issue(name Entity, t authority.Token) {
	switch g := c.store.groups[name]; {
	case g == nil || g.Role != authority.Owner:
	case t.Owner != g.Owner:
		c.definer.forwardFinals(c.peers.link(t.Owner.Peer), name)
		c.tokens.pass(g, t)
	default:
		g.Token = t
		for _, e := range g.members {
			c.outbox.redefine(e)
		}
	}
}

// Learn takes note of a token that is newer than a copy's.
func (c *Custody) Learn(name Entity, t authority.Token) {
	if c.tokens.confirm(name, t) && c.trail != nil {
		c.trail.token(c.clock.now, name, t)
	}
}

// Remove despawns a group: a copy, or one that has become ours after its match has finished. ended says that
// it will never be back.
func (c *Custody) Remove(name Entity, ended bool) {
	if g := c.store.groups[name]; g != nil && g.Role != authority.Owner {
		c.copies.removeGroup(g, ended)
		if c.trail != nil {
			c.trail.removal(c.clock.now, name, ended)
		}
	}
	for len(c.store.members(name)) > 0 {
		c.author.despawn(c.store.members(name)[0], viewFinished)
	}
}

// Finish despawns our entities, now that so many matches of the room have finished. It spares what a peer
// that finished before us has spawned for the next match, and given to us.
func (c *Custody) Finish(matches int) {
	p := c.parts
	if p.live != nil {
		p = p.live.parts
	}
	p.definer.setFinished(matches)
	p.definer.finishPassed(matches)
	p.author.clear(viewFinished, func(g *group) bool { return g.Epoch != authority.Epoch{} && g.Terms.Match() >= matches })
}

// Carry takes the tokens that we know or remember over to another lineage. SetMembers must follow.
func (c *Custody) Carry(m authority.Membership) { c.store.carry(m) }

// SetMembers says who is in the room. It cuts every group off from an owner that is void, even if that is us.
func (c *Custody) SetMembers(m authority.Membership) {
	c.peers.setMembers(m)
	for _, e := range c.store.all {
		if g := e.group; g.members[0] == e && c.peers.void(g.Owner, g.Terms) {
			c.tokens.cutOff(g)
		} else if e.from != nil && c.peers.void(e.from.token.Owner, g.Terms) {
			e.detach()
		}
	}
	for l := range c.peers.inlets {
		for _, s := range l.in.streams {
			c.tokens.miss(s)
		}
	}
}
