package authority

import (
	"cmp"
	"slices"
)

// Report is what one survivor tells the host of a group whose owner may be lost. From then on the
// survivor takes nothing from a holder that is void.
type Report struct {
	Peer int
	Ownership
	Tick int // of its values
	// Newest is that of its Membership. The host may have been cut off for all the time that an owner was
	// in the room, and would otherwise take it for one that has yet to come.
	Newest uint32
}

// Fresher reports whether r has newer values than other. The generation counts first, because a peer that
// was cut off has gone on counting ticks under one that is over.
func (r Report) Fresher(other Report) bool {
	if r.Role == Unknown || other.Role == Unknown {
		return r.Role != Unknown
	}
	return cmp.Or(cmp.Compare(r.Generation, other.Generation), cmp.Compare(r.Tick, other.Tick)) > 0
}

// Finding is what has become of a group.
type Finding uint8

// The findings.
const (
	Held     Finding = iota // by the newest token's owner
	Passing                 // a living giver's grant is on its way to a living taker
	Ended                   // it has been despawned, or nobody has its values
	Orphaned                // no living peer holds the token, or ever will
)

// Verdict is what the survivors' reports come to.
type Verdict struct {
	Ownership // the newest that any of them knows
	Finding   Finding
	// AskAbsent says that a member that is away may hold a token that is still good, so the verdict stands
	// only if those have reported too. That is so if the newest token names one, and for every group that
	// would be frozen, since no present member need have heard of its token.
	AskAbsent bool
	// Taker, if it is somebody, lost its grant with the giver. It gets the award, as it may have been drawn.
	Taker Holder
}

// Recover weighs the reports of all present members. hasValues says whether any has sent the group's values.
func (m *Membership) Recover(reports []Report, hasValues bool) (v Verdict) {
	seen := *m
	for _, r := range reports {
		seen.Newest = max(seen.Newest, r.Newest)
	}
	v.Ownership, v.Finding = seen.find(reports)
	if v.Finding != Orphaned {
		return v
	}
	orphan := v.Terms.Unpack().Orphan
	void := seen.Void(v.Owner, v.Terms)
	owner := m.Member(v.Owner.Peer)
	v.AskAbsent = orphan == Freeze || !void && !owner.Present
	if !hasValues || orphan == Despawn && void {
		v.Finding = Ended
	} else if !void && owner.Present && owner.Space == v.Owner.Space {
		v.Taker = owner.Holder
	}
	return v
}

// Award returns an orphan's new token, for the Taker or its successor. It takes the number of the host's
// view, and the host's tick, which has kept up with every survivor's and so with all that any has accepted.
func (v Verdict) Award(owner Holder, view, tick int) Ownership {
	return Ownership{
		Token: Token{Epoch: Epoch{Generation: max(view, v.Generation+1)}, Owner: owner, First: tick + 1},
		Marks: Marks{Frozen: v.Taker == Holder{} && v.Terms.Unpack().Orphan == Freeze},
		Terms: v.Terms,
	}
}

// holds reports whether a survivor says that it has a token itself, and that token counts.
func (m *Membership) holds(r Report) bool {
	return r.Role == Owner && r.Owner.Peer == r.Peer && !m.Void(r.Owner, r.Terms)
}

// confirmedOwner finds a living owner that says it has its token still, and whose token most other survivors
// know too. A later token has then been made up, or given since that owner reported.
func (m *Membership) confirmedOwner(reports []Report) (best Ownership, ok bool) {
	most := 0
	for _, r := range reports {
		if !m.holds(r) {
			continue
		}
		agreeing := 0
		for _, other := range reports {
			if other.Peer != r.Peer && other.Token == r.Token {
				agreeing++
			}
		}
		if agreeing > most || ok && agreeing == most && best.Before(r.Epoch) {
			best, most, ok = r.Ownership, agreeing, true
		}
	}
	return best, ok
}

func (m *Membership) find(reports []Report) (Ownership, Finding) {
	if o, ok := m.confirmedOwner(reports); ok {
		return o, Held
	}
	var newest Ownership
	held, known := false, false
	// Beside a living owner, a void token is from the other half of a split, however late it is.
	owned := slices.ContainsFunc(reports, m.holds)
	for _, r := range reports {
		if r.Terms == 0 || owned && m.Void(r.Owner, r.Terms) {
			continue
		}
		if newest.Terms == 0 || newest.Before(r.Epoch) {
			newest, held = r.Ownership, false
		}
		known = known || r.Role != Unknown
		if r.Epoch == newest.Epoch {
			if r.Role == Owner { // the halves of a match that has split may each have used the epoch
				newest.Token, held = r.Token, true
			}
			newest.Ended = newest.Ended || r.Ended
		}
	}
	lives, given := newest.Terms != 0 && !m.Void(newest.Owner, newest.Terms), newest.Giver != Holder{}
	switch {
	case held:
		return newest, Held
	case newest.Ended:
		return newest, Ended
	case lives && given && !m.Void(newest.Giver, newest.Terms):
		return newest, Passing
	case lives && newest.Epoch == Epoch{}:
		return newest, Held // by the peer that spawned it, which is away and so has not reported
	case lives && !given && slices.ContainsFunc(reports, func(r Report) bool { return r.Peer == newest.Owner.Peer && r.Before(newest.Epoch) }):
		return newest, Held // by a survivor that has renewed it since it reported
	case !known:
		return newest, Ended
	}
	return newest, Orphaned
}
