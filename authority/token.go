package authority

import "cmp"

// Epoch numbers a group's owners.
type Epoch struct {
	// Generation rises when the host replaces a lost owner, and Handoffs counts the owners since.
	Generation, Handoffs int
}

// Before reports whether e is the older.
func (e Epoch) Before(other Epoch) bool {
	return cmp.Or(cmp.Compare(e.Generation, other.Generation), cmp.Compare(e.Handoffs, other.Handoffs)) < 0
}

// Next is the epoch after one more handoff.
func (e Epoch) Next() Epoch { return Epoch{e.Generation, e.Handoffs + 1} }

// Holder is one process, until the match next goes on without it. The zero value is nobody.
type Holder struct {
	Peer        int
	Space       uint32
	Incarnation int
}

// Token says who writes a group from the tick First on.
type Token struct {
	Epoch
	Owner Holder
	// Giver passed it on. It is nobody for a spawn, and for the host's award.
	Giver Holder
	First int
}

// Role is what one peer does with a group.
type Role uint8

// The roles.
const (
	Unknown Role = iota // it has no copy, and at most remembers the token
	Stale               // it has a copy, and no stream from the token's owner
	Copy                // it follows the owner's stream
	Owner
)

// Marks are what an owner says of a group. The next owner starts without them.
type Marks struct{ Locked, Frozen bool }

// Ownership is what one peer knows of who owns a group.
type Ownership struct {
	Token
	Marks
	Terms PackedTerms
	Role  Role
	// Ended, for an Unknown group, says that it has been despawned.
	Ended bool
}
