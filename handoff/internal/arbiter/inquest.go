package arbiter

import (
	"cmp"
	"slices"

	"github.com/tandem/tandem/internal/custody"
)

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

// attested finds a living owner that says it has its token still, and whose token most other witnesses
// know too. A later token has then been made up, or given since that owner testified.
func attested(heard []Testimony, void func(custody.Holder, custody.Terms) bool) (title custody.Title, ok bool) {
	most := 0
	for _, t := range heard {
		if t.Role != custody.Owner || t.Owner.Peer != t.Peer || void(t.Owner, t.Terms) {
			continue
		}
		backers := 0
		for _, other := range heard {
			if other.Peer != t.Peer && other.Token == t.Token {
				backers++
			}
		}
		if backers > most || ok && backers == most && title.Before(t.Epoch) {
			title, most, ok = t.Title, backers, true
		}
	}
	return title, ok
}

// Inquire returns the newest title that any survivor knows, and what has become of the group.
func Inquire(heard []Testimony, void func(custody.Holder, custody.Terms) bool) (custody.Title, Finding) {
	if title, ok := attested(heard, void); ok {
		return title, Held
	}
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
