package authority

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Candidate is a peer that could own an entity.
type Candidate struct {
	_ struct{} // keeps literals keyed, so that fields can be added

	Peer  int
	Score float64 // the game's; NaN counts as the worst
	RTT   time.Duration
	Load  int // the entities that it has
}

// loadCost weighs one more entity against a longer round trip.
const loadCost = time.Millisecond

func (c Candidate) cost() time.Duration { return c.RTT + time.Duration(c.Load)*loadCost }

// Elect returns the candidate with the highest score. A tie goes to the least round trip plus 1 ms for
// each entity of its load, and then to the lowest peer. With no candidates, the result's Peer is -1.
func Elect(candidates []Candidate) Candidate {
	if len(candidates) == 0 {
		return Candidate{Peer: -1}
	}
	return slices.MinFunc(candidates, func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.cost(), b.cost()), cmp.Compare(a.Peer, b.Peer))
	})
}

// Challenge keeps an entity on a border from flapping between owners. Keep one for each entity.
type Challenge struct {
	// The owner gives way once others have outscored it by more than Margin, without a break, for the
	// time Dwell.
	Margin float64
	Dwell  time.Duration

	on    bool
	since time.Duration
}

// Won takes the owner's score and the best of all at a time, which counts from any fixed moment, and
// reports whether the owner should give way. Call it at a steady pace.
func (c *Challenge) Won(now time.Duration, owner, best float64) bool {
	leads := best > owner+c.Margin || math.IsNaN(owner) && !math.IsNaN(best)
	if !leads || !c.on {
		c.on, c.since = leads, now
	}
	return leads && now-c.since >= c.Dwell
}
