package arbiter

import (
	"testing"

	"github.com/tandem/tandem/internal/custody"
)

func TestATokenThatOnlyItsClaimantKnowsDoesNotBeatAnAttestedOne(t *testing.T) {
	title := func(owner, handoffs int, role custody.Role) custody.Title {
		token := custody.Token{Epoch: custody.Epoch{Handoffs: handoffs}, Owner: custody.Holder{Peer: owner, Space: uint32(owner + 1)}}
		return custody.Title{Token: token, Terms: 1, Role: role}
	}
	for _, claimed := range []int{0, 99} {
		got, finding := Inquire([]Testimony{
			{Peer: 0, Title: title(1, 3, custody.Copy)},
			{Peer: 1, Title: title(1, 3, custody.Owner)},
			{Peer: 2, Title: title(2, claimed, custody.Owner)},
		}, func(custody.Holder, custody.Terms) bool { return false })
		if finding != Held || got.Owner.Peer != 1 {
			t.Errorf("against a claim of %d handoffs: %v, by %+v", claimed, finding, got.Owner)
		}
	}
}
