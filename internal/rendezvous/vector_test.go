package rendezvous

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/vector"
	"github.com/tandem/tandem/internal/wire"
)

// In the vectors, the room's key has a seed of 32 bytes 9, and peer n's one of 32 bytes n.
func seeded(n byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{n}, ed25519.SeedSize))
}

func TestMessageVectors(t *testing.T) {
	s := signalling.Sign(seeded(9), signalling.Claim{Identity: wire.IdentityOf(seeded(1)), ID: 1, Role: signalling.Role{Lineage: 2, Host: true, Term: 3}})
	ticket := relay.Ticket{Session: 7, Secret: [16]byte([]byte("0123456789abcdef"))}
	advert := signalling.Advert{Title: "Duel", Tags: []string{"eu"}, Players: 1, Seats: 2, Playing: true, Password: true}
	for _, v := range []struct {
		description string
		message     signalling.Message
	}{
		{"refusal: no_room", signalling.Refusal("no_room")},
		{"register: peer 1, hidden, as host of lineage 2 in term 3", signalling.Register{Statement: s, Hidden: true}},
		{"registered: session 7, and another lineage holds the code", signalling.Registered{Ticket: ticket, Held: true}},
		{"knock: ID 0a0b0c0d, hidden", signalling.Knock{Code: 0x0102030405060708, ID: 0x0a0b0c0d, Hidden: true}},
		{"opened: session 7, and one door", signalling.Opened{Ticket: ticket, Count: 1, Contacts: [signalling.MaxContacts]signalling.Statement{s}}},
		{"hello", signalling.Hello{Versions: wire.Versions{1}, Game: "pong/1", Credential: "key", Returning: true}},
		{"welcome", signalling.Welcome{Versions: wire.Versions{1}, Siblings: []string{"b.example:7654"}, Rationed: true}},
		{"welcome: the credential expires", signalling.Welcome{Versions: wire.Versions{1}, Expires: 600}},
		{"publish: as register, with an advert", signalling.Publish{Register: signalling.Register{Statement: s, Hidden: true}, Advert: advert}},
		{"moved", signalling.Moved{Node: "b.example:7654"}},
		{"query", signalling.Query{Tags: []string{"eu"}, After: 5, Limit: 10}},
		{"page", signalling.Page{Rooms: []signalling.Listed{{Code: 6, Advert: advert}}, More: true}},
		{"seek", signalling.Seek{Players: 2, Tags: []string{"eu"}, Trips: map[string]int{"a.example:7654": 20}, Trip: 21, Accept: 3, Decline: 4, Code: 5}},
		{"seeking", signalling.Seeking{Offer: 3, Distance: 40, Host: true, Code: 5}},
	} {
		if got, err := signalling.Decode(vector.Pin(t, v.description, signalling.Encode(v.message))); !reflect.DeepEqual(got, v.message) {
			t.Errorf("%s: got %+v, %v", v.description, got, err)
		}
	}
}

func TestRefusalVectors(t *testing.T) {
	for _, message := range vector.Read(t, "refusals: every reason") {
		if _, err := signalling.CheckAnswer(signalling.Knock{}, message); signalling.Reason(err) != string(message[2:]) {
			t.Errorf("%q: %v", message, err)
		}
	}
}

// The transcripts are all that the first release says to a node, and its answers. They share
// nothing with today's client, so they hold each later node to that release.
func TestAPeerOfVersion1IsServed(t *testing.T) {
	n := startNode(t, NodeConfig{Admit: func(a Applicant) error {
		if a.Game != "pong/1" || a.Credential != "key" {
			return signalling.ErrNotAdmitted
		}
		return nil
	}})
	for i, description := range []string{
		"transcript: peer 1 opens a room, and makes it public",
		"transcript: peer 2 lists the rooms, knocks at a wrong one and the right one, and registers",
		"transcript: peer 3 seeks a match",
		"transcript: peer 4 has no credential",
	} {
		conn := must(newPeer(t, n.Addr(), wire.ID(i+1), seeded(byte(i+1))).streams.Dial(soon(t), wire.Node, n.Identity()))
		for turns := vector.Read(t, description); len(turns) > 0; turns = turns[2:] {
			check(t, conn.Write(turns[0]))
			if got := must(conn.Read()); !servesAs(got, turns[1]) {
				t.Errorf("%s:\nsent %s\ngot  %s\nwant %s", description, vector.Line(turns[0]), vector.Line(got), vector.Line(turns[1]))
			}
		}
	}
}

// servesAs allows for a random ticket, which the transcripts leave zero, and for further members in JSON.
func servesAs(got, want []byte) bool {
	const ticketEnd = 22
	switch {
	case !bytes.HasPrefix(got, want[:2]):
		return false
	case want[1] == 2 || want[1] == 4:
		return len(got) == len(want) && !bytes.Equal(got[2:6], want[2:6]) && bytes.Equal(got[ticketEnd:], want[ticketEnd:])
	case strings.HasPrefix(string(want[2:]), "{"):
		var a, b any
		return json.Unmarshal(got[2:], &a) == nil && json.Unmarshal(want[2:], &b) == nil && covers(a, b)
	}
	return bytes.Equal(got, want)
}

// covers reports whether a JSON value has all that another has. A list may go on, as that of versions will.
func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		members, _ := got.(map[string]any)
		for name := range want {
			if !covers(members[name], want[name]) {
				return false
			}
		}
		return members != nil
	case []any:
		list, _ := got.([]any)
		for i := range want {
			if i >= len(list) || !covers(list[i], want[i]) {
				return false
			}
		}
		return true
	}
	return got == want
}
