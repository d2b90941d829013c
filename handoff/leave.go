package handoff

import (
	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica"
)

// An orphan loses its hidden fields, and stands still until the host has heard everyone. So an owner
// that leaves of its own accord hands its groups on first: those that the game has given away, and those
// whose terms would keep them as orphans. It announces each and grants it when asked, as for Give. A peer
// that has asked stays until the grant has come, so none goes to a peer that is leaving too and never looks.

// Leave holds the elections now, while the game's Score may still be called.
func (a agent) Leave() {
	a.leaving = true
	for g := range a.custody.Owned() {
		own := a.ownGroup(g)
		terms := a.custody.Ownership(g).Terms.Unpack()
		switch {
		case own.promise == given || own.promise == granted:
			own.successor, own.released = own.taker, true
		case terms.Orphan == Adopt && !own.released:
			own.successor = a.electSuccessor(g)
		}
	}
	a.election.Score = nil
}

// electSuccessor chooses among the peers that see one of our groups.
func (b *Broker) electSuccessor(g replica.Entity) authority.Holder {
	var candidates []authority.Candidate
	for _, m := range b.view.Members {
		if _, ok := b.taker(m.Number); ok && b.custody.Shows(g, m.Number) {
			candidates = append(candidates, b.candidate(g, m.Number))
		}
	}
	successor, ok := b.taker(authority.Elect(candidates).Peer)
	if ok {
		b.awarded[successor.Peer]++
	}
	return successor
}

// outlivesUs reports whether one of our groups is to be passed on when we leave.
func (b *Broker) outlivesUs(g replica.Entity) bool {
	return b.custody.Ownership(g).Terms.Unpack().Orphan != Despawn || b.ownGroup(g).released
}

// successorOf returns who is to have one of our groups when we leave: its own successor, or failing that the host.
func (b *Broker) successorOf(g replica.Entity) (authority.Holder, bool) {
	successor := b.ownGroup(g).successor
	if taker, ok := b.taker(successor.Peer); ok && taker == successor {
		return successor, true
	}
	return b.taker(b.view.Host)
}

// giveAll gives away the groups that outlive us, as far as their successors are known.
func (b *Broker) giveAll() {
	for g := range b.custody.Owned() {
		if !b.outlivesUs(g) {
			continue
		}
		if successor, ok := b.successorOf(g); ok && b.ownGroup(g).promise != granted {
			b.give(g, given, successor)
		}
	}
}

// freezes reports whether one of our groups is to reach its taker frozen.
func (b *Broker) freezes(g replica.Entity) bool {
	ownership := b.custody.Ownership(g)
	terms := ownership.Terms.Unpack()
	return b.leaving && (ownership.Frozen || terms.Orphan == Freeze && !b.ownGroup(g).released)
}

// Unsettled also counts a group that we have asked for, since it may be on its way.
func (a agent) Unsettled() (groups int, needsHost bool) {
	for g := range a.custody.Owned() {
		if a.outlivesUs(g) {
			_, hasSuccessor := a.successorOf(g)
			needsHost = needsHost || !hasSuccessor && a.view.Host == a.self.Peer
			groups++
		}
	}
	return groups + len(a.requests), needsHost
}
