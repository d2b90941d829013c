package authority

import (
	"time"

	"github.com/tandem/tandem/internal/custody"
)

// Policy says who may take an entity from its owner.
type Policy uint8

// The policies.
const (
	Fixed     Policy = iota // nobody, though the owner may give it away
	OnRequest               // whoever the owner's game grants it to
	Free                    // the first to ask, or to touch it
)

// Orphan says what becomes of an entity whose owner is lost.
type Orphan uint8

// The fates of an orphan. The first two befall it when its owner has left, and the others as soon
// as the match goes on without that.
const (
	Despawn Orphan = iota
	Freeze         // the host keeps it as it is, until somebody takes it
	Adopt          // a survivor is elected
	Inherit        // it goes to the host, and from each host to the next
)

// MaxRest is the longest Terms.Rest.
const MaxRest = 10 * time.Minute

// Terms are the rules of ownership for an entity and its group. They never change.
type Terms struct {
	Policy Policy
	Orphan Orphan
	// Elect makes its owner give it to a peer that the game scores higher.
	Elect bool
	// Rest, if it is set, returns it to the host once it has been unchanged for so long.
	Rest time.Duration
}

// Validate returns an error that wraps lockstep.ErrInvalid if a term is out of range.
func (t Terms) Validate() error {
	switch {
	case t.Policy > Free || t.Orphan > Inherit:
		return invalid("terms: there is no policy %d with orphan %d", t.Policy, t.Orphan)
	case t.Rest < 0 || t.Rest > MaxRest:
		return invalid("time at rest %v: choose up to %v", t.Rest, MaxRest)
	case t.Elect && t.Rest > 0:
		return invalid("terms: an entity that is elected cannot also return to the host at rest")
	}
	return nil
}

// Packed terms have, from the lowest bit: a 1, the policy in 2 bits, the orphan in 2, Elect, the
// rest in 26 bits of milliseconds, and in 32 the round in which the group was spawned.

// Pack returns valid terms as they travel.
func (t Terms) Pack(round int) custody.Terms {
	packed := 1 | custody.Terms(t.Policy)<<1 | custody.Terms(t.Orphan)<<3 | custody.Terms(round)<<32
	if t.Elect {
		packed |= 1 << 5
	}
	return packed | custody.Terms((t.Rest+time.Millisecond-1)/time.Millisecond)<<6
}

// Unpack undoes Pack.
func Unpack(p custody.Terms) (t Terms, round int) {
	return Terms{
		Policy: Policy(p >> 1 & 3), Orphan: Orphan(p >> 3 & 3), Elect: p>>5&1 != 0, Rest: time.Duration(uint32(p)>>6) * time.Millisecond,
	}, int(p >> 32)
}

// Refusal says why an entity did not change hands.
type Refusal uint8

// The refusals. The zero value is none.
const (
	IsFixed Refusal = iota + 1
	IsLocked
	Declined  // by the owner's game
	Contested // another claim has won
	Gone      // it has been despawned, or hidden from the claimant
	Unanswered
	Unavailable // the owner or the taker is out of the match
	refusals
)

// Valid reports whether r is one of the refusals.
func (r Refusal) Valid() bool { return r > 0 && r < refusals }

// Claim is a peer's request for a group.
type Claim struct {
	// Epoch is the one that the claimant would end.
	Epoch custody.Epoch
	// Push, for a claim by contact, is the tick of the player's act that has led to it.
	Push int
}

// Holding is what an owner knows beside the title.
type Holding struct {
	// Promised means that another claim has been granted, or waits for the game.
	Promised   bool
	Controlled bool
	// Push is the tick up to which a contact is no reason to give the group up.
	Push int
}

// Consider returns why a claim fails, if it does. Since only the owner decides, in the order in
// which claims reach it, exactly one wins.
func (c Claim) Consider(title custody.Title, h Holding) Refusal {
	terms, _ := Unpack(title.Terms)
	switch {
	case title.Role == custody.Unknown && !c.Epoch.Before(title.Epoch), title.Ended:
		return Gone
	case title.Epoch != c.Epoch || h.Promised:
		return Contested
	case terms.Policy == Fixed || c.Push > 0 && (terms.Policy != Free || h.Controlled):
		return IsFixed
	case title.Locked:
		return IsLocked
	case c.Push > 0 && c.Push <= h.Push:
		return Contested
	}
	return 0
}
