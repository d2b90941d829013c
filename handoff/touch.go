package handoff

import (
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica"
)

// A body goes to the player who moved it last. A push is the tick of the player's act that moves a body:
// the present one for an avatar or what a player holds, and each body passes its push on to those that it
// touches. Only a later push than its own takes a body, so two that lie together never trade owners.

// pushMargin is how much later that must be. It keeps a body between two players from flapping.
const pushMargin = 100 * time.Millisecond

// Touch reports that two bodies touch, in either order. If we move one of them, and the
// other is Free, we request that too. An entity with a controller, or a lock, is never taken so.
// Call it in each tick for as long as they touch.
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
	switch req, own := b.requests[g], b.ownGroups[g]; {
	case req != nil && req.lock:
		return b.custody.Tick()
	case req != nil:
		return req.push
	case ownership.Role != authority.Owner || ownership.Frozen:
		return 0
	case ownership.Locked || terms.Policy != Free || b.custody.Controlled(g, -1):
		return b.custody.Tick()
	case own != nil:
		return own.push
	}
	return 0
}

func (b *Broker) spread(g replica.Entity, push int) {
	ownership := b.custody.Ownership(g)
	switch terms := ownership.Terms.Unpack(); {
	case push == 0 || terms.Policy != Free:
	case ownership.Role == authority.Owner:
		own := b.ownGroup(g)
		own.push = max(own.push, push)
		b.custody.Mark(g, authority.Marks{Locked: ownership.Locked})
	case b.requests[g] != nil:
		b.requests[g].push = max(b.requests[g].push, push)
	case !ownership.Locked && !b.custody.Controlled(g, -1) && b.standing(b.self.Peer) == Present && b.custody.Now() >= b.backoff[g]:
		b.request(g, ownership, push)
	}
}

// protectedUntil is the latest push that does not take one of our groups.
func (b *Broker) protectedUntil(g replica.Entity) int {
	if own := b.ownGroups[g]; own != nil && own.push > 0 {
		return own.push + max(1, int(pushMargin/b.custody.Period))
	}
	return 0
}
