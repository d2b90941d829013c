package authority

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
	Epoch Epoch
	// Push, for a claim by touch, is the tick of the player's act that has led to it.
	Push int
}

// Holding is what an owner knows of its group beside the Ownership.
type Holding struct {
	// Promised means that another claim has been granted, or waits for the game.
	Promised   bool
	Controlled bool
	// Push is the tick up to which a touch is no reason to give the group up.
	Push int
}

// Consider returns why a claim fails, if it does. Since only the owner decides, in the order in
// which claims reach it, exactly one wins.
func (c Claim) Consider(known Ownership, h Holding) Refusal {
	terms := known.Terms.Unpack()
	switch {
	case known.Role == Unknown && !c.Epoch.Before(known.Epoch), known.Ended:
		return Gone
	case known.Epoch != c.Epoch || h.Promised:
		return Contested
	case terms.Policy == Fixed || c.Push > 0 && (terms.Policy != Free || h.Controlled):
		return IsFixed
	case known.Locked:
		return IsLocked
	case c.Push > 0 && c.Push <= h.Push:
		return Contested
	}
	return 0
}
