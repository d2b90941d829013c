package authority

import (
	"fmt"
	"time"

	"github.com/tandem/tandem/internal/fault"
)

// ErrInvalid means that a term is out of range. It is the same error as p2p.ErrInvalid.
var ErrInvalid = fault.ErrInvalid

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
	Despawn Orphan = iota // it is despawned
	Freeze                // the host keeps it as it is, until somebody takes it
	Adopt                 // a survivor is elected
	Inherit               // it goes to the host, and from each host to the next
)

// MaxRest is the longest Terms.Rest.
const MaxRest = 10 * time.Minute

// Terms are the rules of ownership for an entity and its group. They never change.
type Terms struct {
	_ struct{} // keeps literals keyed, so that fields can be added

	Policy Policy
	Orphan Orphan
	// Elect makes its owner give it to a peer that the game scores higher.
	Elect bool
	// Rest, if it is set, returns it to the host once it has been unchanged for so long.
	Rest time.Duration
}

// Validate returns an error that wraps ErrInvalid if a term is out of range.
func (t Terms) Validate() error {
	switch {
	case t.Policy > Free || t.Orphan > Inherit:
		return fmt.Errorf("%w terms: there is no policy %d with orphan %d", ErrInvalid, t.Policy, t.Orphan)
	case t.Rest < 0 || t.Rest > MaxRest:
		return fmt.Errorf("%w time at rest %v: choose up to %v", ErrInvalid, t.Rest, MaxRest)
	case t.Elect && t.Rest > 0:
		return fmt.Errorf("%w terms: an entity that is elected cannot also return to the host at rest", ErrInvalid)
	}
	return nil
}

// PackedTerms are terms as they travel. From the lowest bit they hold a 1, the policy in 2 bits, the
// orphan in 2, Elect, the rest in 26 bits of milliseconds, and the match in 32. A group with none, 0,
// stays with the peer that spawned it.
type PackedTerms uint64

// Pack takes valid terms, for a group that is spawned after so many matches of the room have finished.
func Pack(t Terms, match int) PackedTerms {
	p := 1 | PackedTerms(t.Policy)<<1 | PackedTerms(t.Orphan)<<3 | PackedTerms(match)<<32
	if t.Elect {
		p |= 1 << 5
	}
	return p | PackedTerms((t.Rest+time.Millisecond-1)/time.Millisecond)<<6
}

// Unpack returns the terms that Pack was given.
func (p PackedTerms) Unpack() Terms {
	return Terms{Policy: Policy(p >> 1 & 3), Orphan: Orphan(p >> 3 & 3), Elect: p>>5&1 != 0, Rest: time.Duration(uint32(p)>>6) * time.Millisecond}
}

// Match returns the match that Pack was given.
func (p PackedTerms) Match() int { return int(p >> 32) }
