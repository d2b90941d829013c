package authority

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/custody"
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

// Testimony is what one survivor knows of a group whose owner may be lost. From when it is given,
// the witness takes nothing from a holder that is void.
type Testimony struct {
	Peer int
	custody.Title
	Tick int // of its values
}

// Fresher reports whether t has newer values than other. A copy is always of its token's time, or
// from before: the host's award starts after every tick that any survivor holds.
func (t Testimony) Fresher(other Testimony) bool {
	if t.Role == custody.Unknown || other.Role == custody.Unknown {
		return t.Role != custody.Unknown
	}
	// A peer that was cut off has counted on under an era that is over.
	return cmp.Or(cmp.Compare(t.Era, other.Era), cmp.Compare(t.Tick, other.Tick)) > 0
}

// Finding is what the survivors' testimony comes to.
type Finding uint8

// The findings.
const (
	Held     Finding = iota // by the newest token's owner
	Passing                 // a living giver's grant is on its way to a living taker
	Ended                   // it has been despawned, or nobody has its values
	Orphaned                // no living peer holds the token, or ever will
)

// Inquire returns the newest title that any survivor knows, and what has become of the group.
func Inquire(heard []Testimony, void func(custody.Holder, custody.Terms) bool) (custody.Title, Finding) {
	var newest custody.Title
	held, known := false, false
	for _, t := range heard {
		if t.Terms == 0 {
			continue
		}
		if newest.Terms == 0 || newest.Before(t.Epoch) {
			newest, held = t.Title, false
		}
		if known = known || t.Role != custody.Unknown; t.Epoch == newest.Epoch {
			if t.Role == custody.Owner { // the halves of a match that has split may each have used the epoch
				newest.Token, held = t.Token, true
			}
			newest.Ended = newest.Ended || t.Ended
		}
	}
	switch {
	case held:
		return newest, Held
	case newest.Ended:
		return newest, Ended
	case newest.Giver != custody.Holder{} && !void(newest.Giver, newest.Terms) && !void(newest.Owner, newest.Terms):
		return newest, Passing
	case newest.Terms != 0 && newest.Epoch == custody.Epoch{} && !void(newest.Owner, newest.Terms):
		return newest, Held // by the peer that spawned it, which is away and so no witness
	case newest.Terms != 0 && newest.Giver == custody.Holder{} && !void(newest.Owner, newest.Terms) &&
		slices.ContainsFunc(heard, func(t Testimony) bool { return t.Peer == newest.Owner.Peer && t.Before(newest.Epoch) }):
		return newest, Held // by a witness that has renewed it since it testified
	case !known:
		return newest, Ended
	}
	return newest, Orphaned
}
