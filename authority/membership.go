package authority

import "slices"

// When a match splits, each half awards the orphans under generations of its own, and a peer may hear from
// both before it has settled in one. So it follows no owner that its Membership cannot account for.

// Member is one peer of a room. It is Present if it takes part in the match just now, and Watching if it never will.
type Member struct {
	Holder
	Present, Watching bool
}

// Membership is who is in the room as far as one peer knows, and so whose tokens count.
type Membership struct {
	Members []Member
	// Newest is the highest space that any member has had. A process with a higher one has yet to be heard of.
	Newest uint32
	// Matches is how many of the room's have finished.
	Matches int
}

// Member returns the zero value for a peer that is not in the room.
func (m *Membership) Member(peer int) Member {
	if i := slices.IndexFunc(m.Members, func(member Member) bool { return member.Peer == peer }); i >= 0 {
		return m.Members[i]
	}
	return Member{}
}

// Void reports whether a holder's tokens for groups with these terms have stopped counting: it has left, or the match
// has gone on without it and the terms are Adopt or Inherit.
func (m *Membership) Void(h Holder, terms PackedTerms) bool {
	member := m.Member(h.Peer)
	if member.Space == 0 || member.Space != h.Space {
		return h.Space <= m.Newest
	}
	orphan := terms.Unpack().Orphan
	return member.Incarnation > h.Incarnation && (orphan == Adopt || orphan == Inherit)
}

// Lacks reports whether a holder is void, or is not known to be a member. One that is unknown and not void has just
// joined, or has joined only the other half of a split. In that case it never becomes void here, so its tokens have to yield as they are.
func (m *Membership) Lacks(h Holder, terms PackedTerms) bool {
	return m.Member(h.Peer).Space != h.Space || m.Void(h, terms)
}

// Carry returns the owner of a token that a peer brings along from another lineage, as it counts in this one.
// The halves of a split count a member's incarnations on from the same number, so one that was used up in the other
// half may be yet to begin here. A member that is away has been given nothing in that, so its token is dated back
// to the last one, and is void like all else that it had.
func (m *Membership) Carry(h Holder, terms PackedTerms) Holder {
	member := m.Member(h.Peer)
	last := Holder{Peer: h.Peer, Space: h.Space, Incarnation: member.Incarnation - 1}
	if member.Space == h.Space && !member.Present && member.Incarnation > 0 && !m.Void(h, terms) && m.Void(last, terms) {
		return last
	}
	return h
}

// Accounts reports whether a token is plausible: its owner could have been given it, and is not void. Only a present
// member is given a token, though one that is away may keep what we know it to have had.
func (m *Membership) Accounts(known Ownership, t Token, terms PackedTerms) bool {
	switch member := m.Member(t.Owner.Peer); {
	case terms == 0:
		return true
	case m.Void(t.Owner, terms):
		return false
	case member.Space == 0 || t.Epoch == Epoch{}:
		return true
	case member.Present:
		return t.Owner.Incarnation <= member.Incarnation
	default:
		return t.Owner.Incarnation < member.Incarnation && (known.Terms == 0 || t.Generation <= known.Generation)
	}
}

// Trusts reports whether we take a process's own word that it has a later token than the one that we know.
// We do if it has that one, or if we have no copy for it to take over. Anybody else must be named by the
// last owner or by the host.
func (m *Membership) Trusts(known Ownership, space uint32) bool {
	return known.Role == Unknown || known.Owner.Space == space && (known.Terms == 0 || !m.Void(known.Owner, known.Terms))
}

// Follows reports whether what a token's owner sends under it is to be taken as the state of the group.
func (m *Membership) Follows(known Ownership, t Token, terms PackedTerms) bool {
	switch {
	case t.Before(known.Epoch) || !m.Accounts(known, t, terms):
		return false
	case t.Epoch != known.Epoch:
		return m.Trusts(known, t.Owner.Space)
	case known.Role == Unknown:
		return !known.Ended
	}
	return known.Owner == t.Owner
}

// Outbid returns the token under which an owner defines its group again, for a peer that has turned it down
// and knows a rival token. If that is from the other half of a split, and no older than ours, the peer will
// take nothing less than a later generation. There is no such token unless the room lacks the rival's owner.
func (m *Membership) Outbid(ours Ownership, rival Token, tick int) (Token, bool) {
	const maxGeneration = 1 << 29 // leaves room to rise
	switch {
	case ours.Role != Owner || ours.Terms == 0:
	case rival.Before(ours.Epoch) || rival.Epoch == ours.Epoch && (rival.Owner == ours.Owner || rival.Owner == Holder{}):
		return ours.Token, true
	case rival.Generation < maxGeneration && m.Lacks(rival.Owner, ours.Terms):
		return Token{Epoch: Epoch{Generation: rival.Generation + 1}, Owner: ours.Owner, First: tick}, true
	}
	return Token{}, false
}
