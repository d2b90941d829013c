package authority

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Candidate is a peer that could own an entity.
type Candidate struct {
	Peer  int
	Score float64 // the game's; NaN counts as the worst
	RTT   time.Duration
	Load  int // the entities that it has
}

// loadCost weighs one more entity against a longer round trip.
const loadCost = time.Millisecond

func (c Candidate) cost() time.Duration { return c.RTT + time.Duration(c.Load)*loadCost }

// Elect returns the best of at least one candidate: by score, and then by round trip and load.
func Elect(candidates []Candidate) Candidate {
	return slices.MinFunc(candidates, func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.cost(), b.cost()), cmp.Compare(a.Peer, b.Peer))
	})
}

// Challenge keeps an entity on a border from flapping. The zero value has no challenger.
type Challenge struct {
	on    bool
	since time.Duration
}

// Won reports whether others have outscored the owner by more than a margin, without a break, for
// the time dwell.
func (c *Challenge) Won(now time.Duration, owner, best, margin float64, dwell time.Duration) bool {
	leads := best > owner+margin || math.IsNaN(owner) && !math.IsNaN(best)
	if !leads || !c.on {
		*c = Challenge{on: leads, since: now}
	}
	return leads && now-c.since >= dwell
}
