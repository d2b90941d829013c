package handoff

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica"
)

// sweepEvery is how often an owner looks for a better one.
const sweepEvery = 100 * time.Millisecond

// Election is how the game would have owners chosen. Every peer should set the same.
type Election struct {
	// Score says how well a peer would do as the owner of an entity, or of its group: the higher the
	// better, so negate a distance. Round trip and load break ties. It must not change the World.
	Score func(e replica.Entity, peer int) float64
	// A living owner gives way once another has outscored it by more than Margin, for the time
	// Dwell. The default Dwell is 250 ms.
	Margin float64
	Dwell  time.Duration
}

// SetElection sets how orphans are adopted, and where entities with Terms.Elect go.
func (b *Broker) SetElection(e Election) error {
	if !(e.Margin >= 0) || e.Dwell < 0 {
		return fmt.Errorf("%w election: the margin %v and the dwell %v must not be negative", replica.ErrInvalid, e.Margin, e.Dwell)
	}
	e.Dwell = cmp.Or(e.Dwell, 250*time.Millisecond)
	b.election = e
	return nil
}

func (b *Broker) candidate(g replica.Entity, peer int) authority.Candidate {
	c := b.custody.Candidate(peer)
	c.Load += b.awarded[peer]
	for e := range b.custody.Members(g) {
		if b.election.Score != nil {
			c.Score = b.election.Score(e, peer)
		}
		break
	}
	return c
}

// sweep gives each of our groups to whoever should have it by its terms.
func (b *Broker) sweep() {
	now := b.custody.Now()
	if now-b.swept < sweepEvery {
		return
	}
	b.swept = now
	maps.DeleteFunc(b.backoff, func(_ replica.Entity, until time.Duration) bool { return now >= until })
	for g := range b.custody.Owned() {
		ownership := b.custody.Ownership(g)
		if own := b.ownGroups[g]; ownership.Locked || ownership.Frozen || own != nil && own.promise != none {
			continue
		}
		if taker, ok := b.taker(b.bestOwner(g, ownership)); ok && taker.Peer != b.self.Peer {
			b.give(g, proposed, taker)
		}
	}
}

// bestOwner returns the peer that should own one of our groups.
func (b *Broker) bestOwner(g replica.Entity, ownership authority.Ownership) int {
	switch terms := ownership.Terms.Unpack(); {
	case terms.Elect && b.election.Score != nil:
		return b.elect(g)
	case terms.Rest > 0 && b.custody.Rested(g) >= terms.Rest, terms.Orphan == Inherit && b.ownGroup(g).hosted:
		return b.view.Host
	}
	return b.self.Peer
}

// keeps reports whether a group that we proposed to return to the host should stay after all, since it has changed.
func (b *Broker) keeps(g replica.Entity, ownership authority.Ownership) bool {
	return !ownership.Terms.Unpack().Elect && b.bestOwner(g, ownership) == b.self.Peer
}

func (b *Broker) elect(g replica.Entity) int {
	own := b.candidate(g, b.self.Peer)
	var room [8]authority.Candidate
	candidates := append(room[:0], own)
	for _, m := range b.view.Members {
		if m.Standing == Present && m.Number != b.self.Peer {
			candidates = append(candidates, b.candidate(g, m.Number))
		}
	}
	challenge := &b.ownGroup(g).challenge
	challenge.Margin, challenge.Dwell = b.election.Margin, b.election.Dwell
	if best := authority.Elect(candidates); challenge.Won(b.custody.Now(), own.Score, best.Score) {
		return best.Peer
	}
	return b.self.Peer
}
