package replica

import "github.com/tandem/tandem/authority"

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

// Pass, during the agent's Flush, makes one of our groups a copy once this tick is sent.
func (c *Custody) Pass(name Entity, t authority.Token) {
	if l := c.peers.link(t.Owner.Peer); l != nil {
		l.notes.grants = true
	}
	c.tokens.passing = append(c.tokens.passing, passing{c.store.groups[name], t})
}

// Renew defines one of our groups again, under its token or a later one of ours.
func (c *Custody) Renew(name Entity, t authority.Token) {
	if g := c.store.groups[name]; g != nil && g.Role == authority.Owner {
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

// Forget despawns a copy. ended says that it will never be back.
func (c *Custody) Forget(name Entity, ended bool) {
	if g := c.store.groups[name]; g != nil && g.Role != authority.Owner {
		c.copies.removeCopies(g, ended, func(*entity) bool { return true })
	}
}

// Expire despawns one of our groups, which has reached us after its match.
func (c *Custody) Expire(name Entity) {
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
	p.definer.finished = matches
	p.author.clear(viewFinished, func(g *group) bool { return g.Epoch != authority.Epoch{} && g.Terms.Match() >= matches })
}

// Fence follows a change of the members. It cuts every group off from an owner that is void, even if that is us.
func (c *Custody) Fence() {
	for _, e := range c.store.all {
		if g := e.group; g.members[0] == e && c.peers.void(g.Owner, g.Terms) {
			c.tokens.cutOff(g)
		} else if e.from != nil && c.peers.void(e.from.token.Owner, g.Terms) {
			e.detach()
		}
	}
	for _, l := range c.peers.links {
		for _, s := range l.in.streams {
			c.tokens.miss(s)
		}
	}
}
