package replica

import "slices"

// relevance decides which receivers get a group from us. That depends on who may see it, on how far it is from each,
// and on whether the host or its broadcast brings it instead.
type relevance struct {
	basics
	visible func(Entity, int) bool // the game's rule, or nil
	// keeper gets our groups that can change hands wherever they are, so that they outlive us.
	keeper *link
	service
	crowdView
}

// sends reports whether a receiver gets a group from us.
func (rv *relevance) sends(l *link, g *group) bool {
	return !rv.elsewhere(l, g) && rv.inRange(l, g) && rv.sees(l, g)
}

// sees reports whether a receiver may see a group.
func (rv *relevance) sees(l *link, g *group) bool {
	if l.broadcast {
		return slices.ContainsFunc(rv.members, func(m *link) bool { return rv.sees(m, g) })
	}
	if g.origin != nil {
		return l != g.origin && (g.viewers == nil || g.viewers.has(l))
	}
	if g.Allow != nil && !slices.Contains(g.Allow, l.Number) || slices.Contains(g.Deny, l.Number) {
		return false
	}
	return rv.visible == nil || g.members[0].singleton || rv.visible(g.members[0].id, l.Number)
}

// inRange reports whether a group is near enough for a receiver. A host that serves needs it all.
func (rv *relevance) inRange(l *link, g *group) bool {
	v, e := &l.viewer, g.members[0]
	if v.Range == 0 {
		return true
	}
	at, placed := e.position()
	if !placed || g.origin == nil && (l == rv.server || l == rv.keeper && g.Terms != 0) || g.controlledBy(l.Number) {
		return true
	}
	if e.ours() && l.out.view(e.slot).id == e.id {
		return v.within(at, v.Range*leaveAt)
	}
	return v.within(at, v.Range)
}

// tooSoon reports whether a group is far from a receiver, which has been sent it fewer than its ticks ago.
func (rv *relevance) tooSoon(l *link, g *group, waited int) bool {
	if waited >= l.viewer.farEvery || l == rv.server || g.controlledBy(l.Number) {
		return false
	}
	at, placed := g.members[0].position()
	return placed && !l.viewer.within(at, l.viewer.Near)
}

// elsewhere reports whether a receiver, if it may see a group, gets that in another way.
func (rv *relevance) elsewhere(l *link, g *group) bool {
	if l.broadcast {
		return !rv.broadcasts(g)
	}
	return rv.servedElsewhere(l, g) || l.subscriber.phase == subscribed && rv.broadcasts(g)
}

// servedElsewhere reports whether a peer gets our group from the host, or a group of proxies from its owner.
func (rv *relevance) servedElsewhere(l *link, g *group) bool {
	if g.origin != nil {
		return !rv.peers.hosting() || !g.origin.client.reach.has(l) || g.controlledBy(l.Number)
	}
	return l.out.viaHost && !g.controlledBy(l.Number) && !g.members[0].singleton && rv.sees(rv.server, g)
}

// servedWith lists the receivers that get one of our groups from the host.
func (rv *relevance) servedWith(g *group) (receivers spaces) {
	if rv.visible == nil && g.Allow == nil && len(g.Deny) == 0 && !slices.ContainsFunc(g.members, func(e *entity) bool { return e.controller >= 0 }) {
		return rv.reach
	}
	for _, l := range rv.peers.links {
		if rv.elsewhere(l, g) && rv.sees(l, g) {
			receivers = append(receivers, l.Space)
		}
	}
	slices.Sort(receivers)
	return receivers
}

// broadcasts reports whether a group is for the whole crowd alike.
func (rv *relevance) broadcasts(g *group) bool {
	if g.judged != rv.judging {
		g.judged, g.broadcast = rv.judging, len(rv.members) > 0
		for _, l := range rv.members {
			g.broadcast = g.broadcast && !rv.servedElsewhere(l, g) && !g.controlledBy(l.Number) && rv.sees(l, g)
		}
	}
	return g.broadcast
}

// crowdView is the peers that share our broadcast, whom this package calls the crowd.
type crowdView struct {
	members []*link
	// judging changes whenever the game may have changed its mind about who sees what.
	judging uint32
	// hiddenAtEnd is, by slot, the members that may not see an entity which has lost that slot, until the crowd is told.
	hiddenAtEnd map[int]spaces
}

// An entity that leaves the broadcast comes to most members in another way, and their copies wait for that. So the
// crowd is told which members will get nothing more, and those despawn it at once.

// membersWithout lists the crowd's members for which sees is false.
func (rv *relevance) membersWithout(sees func(*link) bool) (hidden spaces) {
	for _, l := range rv.members {
		if !sees(l) {
			hidden = append(hidden, l.Space)
		}
	}
	slices.Sort(hidden)
	return hidden
}

// noteHidden keeps that list for an entity that is about to lose its slot, after which it cannot be asked about.
func (rv *relevance) noteHidden(e *entity, sees func(*link) bool) {
	if crowd := rv.peers.crowd; crowd == nil || crowd.out.view(e.slot).id != e.id {
		return
	}
	if rv.hiddenAtEnd == nil {
		rv.hiddenAtEnd = map[int]spaces{}
	}
	rv.hiddenAtEnd[e.slot] = rv.membersWithout(sees)
}
