package handoff

import (
	"time"

	"github.com/tandem/tandem/handoff/internal/arbiter"
	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/sync/replica"
)

// A body goes to the player who moved it last. An avatar, and what a player holds, push as of now,
// and each body that they move carries that tick on to those that it moves. A body is taken only by
// a later push than its own, so two that lie against each other never trade owners.

// pushMargin is how much later that must be. It keeps a body between two players from flapping.
const pushMargin = 100 * time.Millisecond

// Touch reports a contact between two bodies, in either order. If we move one of them, and the
// other is Free, we request that too. An entity with a controller, or a lock, is never taken so.
// Report a contact in each tick that it lasts.
func (b *Broker) Touch(x, y replica.Entity) {
	g, h := b.keeper.GroupOf(custody.Name(x)), b.keeper.GroupOf(custody.Name(y))
	if g != 0 && h != 0 && g != h {
		b.spread(h, b.push(g))
		b.spread(g, b.push(h))
	}
}

// push returns the tick of our player's act that moves a group, or 0.
func (b *Broker) push(g custody.Name) int {
	title := b.keeper.Title(g)
	terms, _ := arbiter.Unpack(title.Terms)
	switch a, t := b.asks[g], b.tenures[g]; {
	case a != nil && a.lock:
		return b.world.Tick()
	case a != nil:
		return a.push
	case title.Role != custody.Owner || title.Frozen:
		return 0
	case title.Locked || terms.Policy != Free || b.keeper.Controlled(g, -1):
		return b.world.Tick()
	case t != nil:
		return t.push
	}
	return 0
}

func (b *Broker) spread(g custody.Name, push int) {
	title := b.keeper.Title(g)
	switch terms, _ := arbiter.Unpack(title.Terms); {
	case push == 0 || terms.Policy != Free:
	case title.Role == custody.Owner:
		t := b.tenure(g)
		t.push = max(t.push, push)
		b.keeper.Mark(g, custody.Marks{Locked: title.Locked})
	case b.asks[g] != nil:
		b.asks[g].push = max(b.asks[g].push, push)
	case !title.Locked && !b.keeper.Controlled(g, -1) && b.standing(b.self.Peer) == Present && b.keeper.Now() >= b.shunned[g]:
		b.request(g, title, push)
	}
}

// guard is the latest push that does not take one of our groups.
func (b *Broker) guard(g custody.Name) int {
	if t := b.tenures[g]; t != nil && t.push > 0 {
		return t.push + max(1, int(pushMargin/b.keeper.Period()))
	}
	return 0
}
