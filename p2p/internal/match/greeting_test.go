package match

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

// amended returns a message with some of its JSON replaced, as a later release might send it.
func amended(t *testing.T, message []byte, old, with string) []byte {
	t.Helper()
	if !bytes.Contains(message, []byte(old)) {
		t.Fatalf("%q lacks %s", message, old)
	}
	return bytes.Replace(message, []byte(old), []byte(with), 1)
}

func (v *void) last() []byte { return v.posted[len(v.posted)-1] }

func TestPeersThatShareAVersionPlay(t *testing.T) {
	var v void
	host, joiner := pair(&v, false)
	host.Message(0, 2, amended(t, v.last(), `"Protocols":[2]`, `"Protocols":[2,3],"Region":{"Near":"eu"}`))
	joiner.Message(0, 1, amended(t, v.last(), `"Welcome":{`, `"Motto":[1],"Welcome":{"Protocol":2,`))
	if seated, err := joiner.Seated(); !seated {
		t.Fatal(err)
	}
	// A later member may say more than we know of, and is none the worse for it.
	for _, body := range []string{`{"Cheer":{"Volume":3}}`, `{"Pulse":{"Active":true,"Battery":40}}`} {
		if host.Message(0, 2, joiner.out.Wrap(control.JSON, []byte(body))); host.malformed > 0 {
			t.Fatalf("%s is taken for malformed", body)
		}
	}
	if host.Message(0, 2, joiner.out.Wrap(control.Raft+1, nil)); host.room.Other(2) == nil || host.offences.Shunned(2) != nil {
		t.Error("an unknown form is held against its sender")
	}
}

func TestAJoinerOfOtherVersionsIsToldOurs(t *testing.T) {
	const released = `{"Hello":{"Protocols":[1],"Game":"g","Players":[{}],"Keys":"TS5Wb43dePNM9JKe9U9jXQA="}}`
	for _, hello := range []string{released, `{"Hello":{"Protocols":[3,4],"Game":"g"}}`, `{"Hello":{"Game":{"Name":"g"},"Protocols":[3,4]}}`} {
		var v void
		host, joiner := pair(&v, false)
		if host.Message(0, 2, joiner.out.Wrap(control.JSON, []byte(hello))); !bytes.Contains(v.last(), []byte(`{"Refusal":{"Protocols":[2],`)) {
			t.Errorf("%s was answered by %q", hello, v.last())
		}
	}
}

func TestAnotherReleasesRefusalIsExplainedAtOnce(t *testing.T) {
	const both = "the room speaks versions 3, 4 of the Tandem protocol, and this peer version 2"
	for refusal, want := range map[string]struct {
		cause error
		text  string
	}{
		`{"Protocols":[1],"Game":"g","Players":2,"Free":1}`:                {control.ErrMismatch, "the room speaks version 1 "},
		`{"Protocols":[3,4],"Game":"g"}`:                                   {control.ErrMismatch, both},
		`{"Game":{"Name":"g"},"Protocols":[3,4]}`:                          {control.ErrMismatch, both},
		`{"Protocols":[2,3],"Game":"g","Players":2,"Free":1,"Rank":"low"}`: {control.ErrRefused, "refused"},
	} {
		host, joiner := pair(&void{}, false)
		joiner.Message(0, 1, host.out.Wrap(control.JSON, []byte(`{"Refusal":`+refusal+`}`)))
		if _, err := joiner.Seated(); !errors.Is(err, want.cause) || !strings.Contains(err.Error(), want.text) {
			t.Errorf("%s: %v", refusal, err)
		}
	}
}

// A joiner knocks at several members, and both halves of a split may admit it, each under another space.
func TestEntitiesWaitUntilAMemberHasNamedItsSpace(t *testing.T) {
	for space, wanted := range map[int]bool{3: true, 700: false} {
		var v void
		_, guest := pair(&v, true)
		player, net := v.network(3)
		player.Secret = guest.Invitation().Secret
		joiner := Join(0, player, net, []signalling.Contact{{ID: 2, Identity: identity(2)}})
		guest.Connected(0, 3, identity(3))
		joiner.Connected(0, 2, identity(2))
		guest.Message(0, 3, v.last())
		next := *guest.room.Roster
		next.Members = append(slices.Clone(next.Members), roster.Member{ID: 3, Identity: identity(3), Peer: 2, Space: 3})
		guest.adopt(&next, wire.Node)

		entities := path.Delivery{From: 3, Channel: control.EntityChannel, Payload: []byte{1}}
		if guest.Deliver(0, entities); guest.Mailbox().HasMail() {
			t.Fatal("a packet of entities was taken from a member whose space is unknown")
		}
		guest.Message(0, 3, joiner.out.Encode(control.Message{Keys: joiner.links.KeyShare(2), Space: space}))
		if guest.Deliver(0, entities); guest.Mailbox().HasMail() != wanted {
			t.Errorf("from a member with space %d, a packet was taken: %v", space, guest.Mailbox().HasMail())
		}
	}
}

func TestThePhasesOfAStay(t *testing.T) {
	var v void
	host, joiner := pair(&v, false)
	phases := []phase{joiner.phase, host.phase}
	host.Message(0, 2, v.last())
	joiner.Message(0, 1, v.last())
	phases = append(phases, joiner.phase)
	joiner.Leave(0)
	if want := []phase{joining, lobby, starting, ended}; !slices.Equal(append(phases, joiner.phase), want) {
		t.Errorf("the phases were %v and %v", phases, joiner.phase)
	}
}
