package authority

import "testing"

func holder(peer int) Holder { return Holder{Peer: peer, Space: uint32(peer + 1)} }

func known(owner, handoffs int, role Role, orphan Orphan) Ownership {
	return Ownership{Token: Token{Epoch: Epoch{Handoffs: handoffs}, Owner: holder(owner)}, Terms: Pack(Terms{Orphan: orphan}, 0), Role: role}
}

// room has peers 0 and 1 present, 2 away, and 3 gone.
func room() *Membership {
	away := holder(2)
	away.Incarnation = 1
	return &Membership{Members: []Member{{Holder: holder(0), Present: true}, {Holder: holder(1), Present: true}, {Holder: away}}, Newest: 4}
}

func TestATokenThatOnlyItsClaimantKnowsDoesNotBeatAnAttestedOne(t *testing.T) {
	for _, claimed := range []int{0, 99} {
		v := new(Membership).Recover([]Report{
			{Peer: 0, Ownership: known(1, 3, Copy, Despawn)},
			{Peer: 1, Ownership: known(1, 3, Owner, Despawn)},
			{Peer: 2, Ownership: known(2, claimed, Owner, Despawn)},
		}, true)
		if v.Finding != Held || v.Owner.Peer != 1 {
			t.Errorf("against a claim of %d handoffs: %+v", claimed, v)
		}
	}
}

func TestVerdictsOnAGrantFromALostGiver(t *testing.T) {
	for name, c := range map[string]struct {
		taker     int
		orphan    Orphan
		hasValues bool
		want      Verdict
	}{
		"a present taker gets the award":      {1, Adopt, true, Verdict{Finding: Orphaned, Taker: holder(1)}},
		"an absent one has lost its say":      {2, Adopt, true, Verdict{Finding: Orphaned}},
		"or keeps it, and must be asked":      {2, Despawn, true, Verdict{Finding: Orphaned, AskAbsent: true}},
		"a group is despawned with its owner": {3, Despawn, true, Verdict{Finding: Ended}},
		"or frozen, once all are heard":       {3, Freeze, true, Verdict{Finding: Orphaned, AskAbsent: true}},
		"and ends without values":             {3, Adopt, false, Verdict{Finding: Ended}},
	} {
		c.want.Ownership = known(c.taker, 1, Stale, c.orphan)
		c.want.Giver = holder(3)
		if got := room().Recover([]Report{{Ownership: c.want.Ownership}}, c.hasValues); got != c.want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestWhoseTokensAreFollowed(t *testing.T) {
	for name, c := range map[string]struct {
		known, sent Ownership
		want        bool
	}{
		"the owner's":                     {known(1, 1, Copy, Adopt), known(1, 1, Owner, Adopt), true},
		"its later one":                   {known(1, 1, Copy, Adopt), known(1, 3, Owner, Adopt), true},
		"not its earlier one":             {known(1, 3, Copy, Adopt), known(1, 1, Owner, Adopt), false},
		"not another's, unconfirmed":      {known(1, 1, Copy, Adopt), known(0, 2, Owner, Adopt), false},
		"unless we have no copy":          {known(1, 1, Unknown, Adopt), known(0, 2, Owner, Adopt), true},
		"not an absent owner's, if void":  {known(2, 1, Stale, Adopt), known(2, 1, Owner, Adopt), false},
		"but one that outlasts absence":   {known(2, 1, Copy, Freeze), known(2, 1, Owner, Freeze), true},
		"never that of one that has left": {known(3, 1, Stale, Freeze), known(3, 1, Owner, Freeze), false},
	} {
		if got := room().Follows(c.known, c.sent.Token, c.sent.Terms); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}
