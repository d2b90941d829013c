package signalling

import (
	"bytes"
	"testing"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

func FuzzDecode(f *testing.F) {
	s := Sign(newKey(), Claim{Identity: wire.Identity{1}, ID: 1, Role: Role{Host: true}})
	for _, m := range []Message{Refusal("no_room"), Register{s, true}, Registered{}, Knock{1, 2, false}, Opened{relay.Ticket{Session: 1}, 1, [MaxContacts]Statement{s}}, Opened{Count: MaxContacts + 1},
		Hello{Versions: []int{1}}, Welcome{Siblings: []string{"a"}}, Publish{Register{s, false}, Advert{Title: "t"}}, Moved{"a"}, Query{Limit: 1},
		Page{Rooms: []Listed{{}}}, Seek{Trips: map[string]int{"a": 1}}, Seeking{Offer: 1}} {
		f.Add(Encode(m))
		f.Add(append(Encode(m), 0))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		g, _ := CheckAnswer(Knock{Code: s.Claim.Code}, b)
		for _, contact := range g.Contacts {
			if contact != (Contact{1, s.Claim.Identity}) {
				t.Fatalf("a forged contact: %v", contact)
			}
		}
		m, err := Decode(b)
		if err != nil {
			if Reason(err) == "" {
				t.Fatal(err)
			}
			return
		}
		if again := Encode(m); b[1] < kindHello && len(again) != len(b) || !bytes.Equal(again[:2], b[:2]) || !bytes.Equal(Encode(must(Decode(again))), again) {
			t.Fatalf("%x came back as %x", b, again)
		}
	})
}
