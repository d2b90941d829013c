package handoff

import (
	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/handoff/internal/arbiter"
	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/sync/replica"
)

// An orphan loses its hidden fields, and stands still until the host has heard everyone. So an owner
// that leaves of its own accord hands its groups on first: those that the game has given away, and those
// whose terms would keep them as orphans. It offers each and grants it when asked, as for Give. A peer
// that has asked stays until the grant has come, so none goes to a peer that is leaving too and never looks.

func init() {
	custody.DetachAgent = func(broker any) (world, moved any) {
		b := broker.(*Broker)
		next := *b
		next.world = b.keeper.Detach().(*replica.World)
		next.keeper = custody.KeeperOf(next.world)
		next.keeper.SetAgent(agent{&next})
		b.reset(b.world)
		b.view = next.view
		return next.world, &next
	}
}

// Leave implements custody.Agent. It holds the elections now, while the game's Score may still be called.
func (a agent) Leave() {
	a.leaving = true
	for g := range a.keeper.Owned() {
		t := a.tenure(g)
		terms, _ := arbiter.Unpack(a.keeper.Title(g).Terms)
		switch {
		case t.promise == offered || t.promise == granted:
			t.heir, t.released = t.taker, true
		case terms.Orphan == Adopt && !t.released:
			t.heir = a.electHeir(g)
		}
	}
	a.election.Score = nil
}

// electHeir chooses among the peers that see one of our groups.
func (b *Broker) electHeir(g custody.Name) custody.Holder {
	var candidates []authority.Candidate
	for _, m := range b.view.Members {
		if _, ok := b.taker(m.Number); ok && b.keeper.Shows(g, m.Number) {
			candidates = append(candidates, b.candidate(g, m.Number))
		}
	}
	heir, ok := b.taker(authority.Elect(candidates).Peer)
	if ok {
		b.awarded[heir.Peer]++
	}
	return heir
}

// outlivesUs reports whether one of our groups is to be passed on when we leave.
func (b *Broker) outlivesUs(g custody.Name) bool {
	terms, _ := arbiter.Unpack(b.keeper.Title(g).Terms)
	return terms.Orphan != Despawn || b.tenure(g).released
}

// heirOf returns who is to have one of our groups when we leave: its own heir, or failing that the host.
func (b *Broker) heirOf(g custody.Name) (custody.Holder, bool) {
	heir := b.tenure(g).heir
	if taker, ok := b.taker(heir.Peer); ok && taker == heir {
		return heir, true
	}
	return b.taker(b.view.Host)
}

// offerAll offers the groups that outlive us, as far as their heirs are known.
func (b *Broker) offerAll() {
	for g := range b.keeper.Owned() {
		if !b.outlivesUs(g) {
			continue
		}
		if heir, ok := b.heirOf(g); ok && b.tenure(g).promise != granted {
			b.offer(g, offered, heir)
		}
	}
}

// freezes reports whether one of our groups is to reach its taker frozen.
func (b *Broker) freezes(g custody.Name) bool {
	title := b.keeper.Title(g)
	terms, _ := arbiter.Unpack(title.Terms)
	return b.leaving && (title.Frozen || terms.Orphan == Freeze && !b.tenure(g).released)
}

// Unsettled implements custody.Agent. A group that we have asked for counts, since it may be on its way.
func (a agent) Unsettled() (groups int, needsHost bool) {
	for g := range a.keeper.Owned() {
		if a.outlivesUs(g) {
			_, hasHeir := a.heirOf(g)
			needsHost = needsHost || !hasHeir && a.view.Host == a.self.Peer
			groups++
		}
	}
	return groups + len(a.asks), needsHost
}
