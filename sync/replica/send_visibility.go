package replica

import "slices"

// sweepSize is how many resting entities a tick are shown to the game's visibility rule.
const sweepSize = 1024

func (ob *outbox) sees(l *link, g *group) bool {
	if g.Allow != nil && !slices.Contains(g.Allow, l.Number) || slices.Contains(g.Deny, l.Number) {
		return false
	}
	return ob.visible == nil || g.members[0].singleton || ob.visible(g.members[0].id, l.Number)
}

// sweep looks for entities that the rule has shown or hidden while they rest.
func (ob *outbox) sweep() {
	if ob.visible == nil {
		return
	}
	for range min(sweepSize, len(ob.own)) {
		ob.swept = (ob.swept + 1) % len(ob.own)
		if e := ob.own[ob.swept]; e != nil {
			ob.reviewSight(e)
		}
	}
}

func (ob *outbox) reviewSight(e *entity) {
	for _, l := range ob.peers.links {
		if (l.out.view(e.slot).id == e.id) != ob.sees(l, e.group) {
			l.out.review(e.slot)
		}
	}
}

// freezeVisibility replaces the game's rule with the answers that it gives now.
func (ob *outbox) freezeVisibility() {
	if ob.visible == nil {
		return
	}
	type sight struct {
		e    Entity
		peer int
	}
	seen := map[sight]bool{}
	for _, e := range ob.own {
		for _, l := range ob.peers.links {
			if e != nil && ob.sees(l, e.group) {
				seen[sight{e.id, l.Number}] = true
			}
		}
	}
	ob.visible = func(e Entity, peer int) bool { return seen[sight{e, peer}] }
}
