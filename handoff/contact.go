package handoff

import (
	"time"

	"github.com/tandem/tandem/authority"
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
	g, h := b.custody.GroupOf(x), b.custody.GroupOf(y)
	if g != 0 && h != 0 && g != h {
		b.spread(h, b.push(g))
		b.spread(g, b.push(h))
	}
}

// push returns the tick of our player's act that moves a group, or 0.
func (b *Broker) push(g replica.Entity) int {
	ownership := b.custody.Ownership(g)
	terms := ownership.Terms.Unpack()
	switch a, t := b.asks[g], b.ownGroups[g]; {
	case a != nil && a.lock:
		return b.custody.Tick()
	case a != nil:
		return a.push
	case ownership.Role != authority.Owner || ownership.Frozen:
		return 0
	case ownership.Locked || terms.Policy != Free || b.custody.Controlled(g, -1):
		return b.custody.Tick()
	case t != nil:
		return t.push
	}
	return 0
}

func (b *Broker) spread(g replica.Entity, push int) {
	ownership := b.custody.Ownership(g)
	switch terms := ownership.Terms.Unpack(); {
	case push == 0 || terms.Policy != Free:
	case ownership.Role == authority.Owner:
		t := b.ownGroup(g)
		t.push = max(t.push, push)
		b.custody.Mark(g, authority.Marks{Locked: ownership.Locked})
	case b.asks[g] != nil:
		b.asks[g].push = max(b.asks[g].push, push)
	case !ownership.Locked && !b.custody.Controlled(g, -1) && b.standing(b.self.Peer) == Present && b.custody.Now() >= b.backoff[g]:
		b.request(g, ownership, push)
	}
}

// guard is the latest push that does not take one of our groups.
func (b *Broker) guard(g replica.Entity) int {
	if t := b.ownGroups[g]; t != nil && t.push > 0 {
		return t.push + max(1, int(pushMargin/b.custody.Period))
	}
	return 0
}
