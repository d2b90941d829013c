package rendezvous

import (
	"bytes"
	"testing"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

func FuzzDecode(f *testing.F) {
	s := sign(newKey(), claim{Identity: wire.Identity{1}, ID: 1, Role: Role{Host: true}})
	for _, m := range []message{refusal("no_room"), register{s, true}, registered{}, knock{1, 2, false}, opened{relay.Ticket{Session: 1}, 1, [maxDoors]statement{s}}, opened{Count: maxDoors + 1},
		hello{Versions: []int{1}}, welcome{Siblings: []string{"a"}}, publish{register{s, false}, signalling.Advert{Title: "t"}}, moved{"a"}, Query{Limit: 1},
		Page{Rooms: []Listed{{}}}, Seek{Trips: map[string]int{"a": 1}}, Seeking{Offer: 1}} {
		f.Add(encode(m))
		f.Add(append(encode(m), 0))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		g, _ := checkAnswer(knock{Code: s.Claim.Code}, b)
		for _, door := range g.doors {
			if door != (Door{1, s.Claim.Identity}) {
				t.Fatalf("a forged door: %v", door)
			}
		}
		m, err := decode(b)
		if err != nil {
			if Reason(err) == "" {
				t.Fatal(err)
			}
			return
		}
		if again := encode(m); b[1] < kindHello && len(again) != len(b) || !bytes.Equal(again[:2], b[:2]) || !bytes.Equal(encode(must(decode(again))), again) {
			t.Fatalf("%x came back as %x", b, again)
		}
	})
}
