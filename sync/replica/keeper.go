package replica

import (
	"iter"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/custody"
)

// keeper implements custody.Keeper, which documents the methods.
type keeper struct{ *World }

func init() {
	custody.KeeperOf = func(world any) custody.Keeper { return keeper{world.(*World)} }
}

func (k keeper) SetAgent(a custody.Agent) { k.agent = a }

func (k keeper) Self() (peer int, space uint32) { return k.self.Number, k.self.Space }

func (k keeper) Now() time.Duration { return k.now }

func (k keeper) Played() int { return k.played }

func (k keeper) Period() time.Duration { return k.period }

func (k keeper) Link(peer int) (rtt time.Duration, load int) {
	if l := k.link(peer); l != nil {
		return l.RTT().Mean(), l.load
	}
	return 0, len(k.own) - len(k.free)
}

func (k keeper) Found(name custody.Name, terms custody.Terms, self custody.Holder) {
	g := k.groups[Entity(name)]
	g.Token, g.Terms, g.stirred = custody.Token{Owner: self, First: k.tick}, terms, k.tick
}

func (k keeper) GroupOf(id custody.Name) custody.Name {
	if e := k.find(Entity(id)); e != nil {
		return custody.Name(e.group.name)
	}
	return 0
}

func (k keeper) Writes(id custody.Name) bool {
	e := k.byID[Entity(id)].current()
	return e != nil && e.ours()
}

func (k keeper) members(name custody.Name) []*entity {
	if g := k.groups[Entity(name)]; g != nil {
		return g.members
	}
	return nil
}

func (k keeper) Members(name custody.Name) iter.Seq[custody.Name] {
	return func(yield func(custody.Name) bool) {
		for _, e := range k.members(name) {
			if !yield(custody.Name(e.id)) {
				return
			}
		}
	}
}

func (k keeper) Owned() iter.Seq[custody.Name] {
	return func(yield func(custody.Name) bool) {
		for _, e := range k.own {
			if e != nil && e.group.Terms != 0 && e.group.Role == custody.Owner && e.group.members[0] == e && !yield(custody.Name(e.group.name)) {
				return
			}
		}
	}
}

func (k keeper) Title(name custody.Name) custody.Title { return k.title(Entity(name)) }

func (k keeper) Newest(name custody.Name) int {
	switch g := k.groups[Entity(name)]; {
	case g == nil:
		return 0
	case g.Role != custody.Owner:
		return g.confirmed()
	case k.leaving:
		return g.asOf
	}
	return k.tick
}

func (k keeper) Leaving(peer int) bool {
	if l := k.link(peer); l != nil {
		return l.leaving
	}
	return peer == k.self.Number && k.leaving
}

func (k keeper) Full() bool { return k.ownBytes >= k.share(ownShare) || !k.hasSlots(MaxGroup) }

func (k keeper) Burdened() bool { return k.ownBytes >= k.share(giftShare) }

func (k keeper) Rested(name custody.Name) time.Duration {
	g := k.groups[Entity(name)]
	if g == nil || slices.ContainsFunc(g.members, func(e *entity) bool { return e.touched != 0 }) {
		return 0
	}
	return time.Duration(k.tick-g.stirred) * k.period
}

func (k keeper) Controlled(name custody.Name, peer int) bool {
	return slices.ContainsFunc(k.members(name), func(e *entity) bool { return e.controller >= 0 && (peer < 0 || e.controller == peer) })
}

func (k keeper) Shows(name custody.Name, peer int) bool {
	g, l := k.groups[Entity(name)], k.link(peer)
	return g != nil && l != nil && k.sees(l, g)
}

func (k keeper) Mark(name custody.Name, m custody.Marks) {
	if g := k.groups[Entity(name)]; g != nil && g.Role == custody.Owner && g.Marks != m {
		g.Marks = m
		for _, e := range g.members {
			k.redefine(e)
		}
	}
}

func (k keeper) Abandon(name custody.Name) {
	if g := k.groups[Entity(name)]; g != nil {
		k.abandon(g)
	}
}

func (k keeper) Pass(name custody.Name, t custody.Token) {
	if l := k.link(t.Owner.Peer); l != nil {
		l.notes.grants = true
	}
	k.passing = append(k.passing, passing{k.groups[Entity(name)], t})
}

func (k keeper) Renew(name custody.Name, t custody.Token) {
	if g := k.groups[Entity(name)]; g != nil && g.Role == custody.Owner {
		g.Token = t
		for _, e := range g.members {
			k.redefine(e)
		}
	}
}

func (k keeper) Learn(name custody.Name, t custody.Token) {
	if g := k.groups[Entity(name)]; g != nil && g.Terms != 0 && g.Role != custody.Owner {
		k.learn(g, t)
		k.tapToken(name, t)
	}
}

func (k keeper) Forget(name custody.Name, ended bool) {
	if g := k.groups[Entity(name)]; g != nil && g.Role != custody.Owner {
		k.removeCopies(g, ended, func(*entity) bool { return true })
	}
}

func (k keeper) Finish(matches int) {
	k.outlet().finished = matches
	// A peer that finished before us may have given us what it spawned for the next match.
	k.outlet().clear(viewFinished, func(g *group) bool { return g.Epoch != custody.Epoch{} && int(g.Terms>>32) >= matches })
}

func (k keeper) Expire(name custody.Name) {
	for len(k.members(name)) > 0 {
		k.despawn(k.members(name)[0], viewFinished)
	}
}

func (k keeper) Fence() {
	for _, e := range k.all {
		if g := e.group; g.members[0] == e && k.void(g.Owner, g.Terms) {
			k.castAdrift(g)
		} else if e.from != nil && k.void(e.from.token.Owner, g.Terms) {
			e.detach()
		}
	}
	for _, l := range k.links {
		for _, s := range l.streams {
			k.miss(s)
		}
	}
}
