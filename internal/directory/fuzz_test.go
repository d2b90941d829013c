package directory

import (
	"crypto/ed25519"
	"encoding/json"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

func FuzzAnswer(f *testing.F) {
	n := clustered()
	for _, q := range []question{
		{Locate: 7}, {Claim: 7, Node: "other:1", Settled: true}, {List: &signalling.Query{Tags: []string{"duel"}, After: 7, Limit: 5}, Game: "g"},
		{List: &signalling.Query{Limit: -1}}, {List: &signalling.Query{Limit: 1 << 30}},
	} {
		f.Add(marshal(q))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var r response
		if answer := n.Answer(0, text); answer != nil && (json.Unmarshal(answer, &r) != nil || r.Here || r.Moving || len(r.Page.Rooms) > 0) {
			t.Errorf("a node without rooms answered %s", answer)
		}
	})
}

// FuzzRequest has two clients send the same two requests, while another node gives an answer to each question.
func FuzzRequest(f *testing.F) {
	register := signalling.Register{Statement: signalling.Sign(ed25519.NewKeyFromSeed(make([]byte, 32)), signalling.Claim{ID: 1, Role: signalling.Role{Host: true}})}
	page := marshal(response{Page: signalling.Page{Rooms: []signalling.Listed{{Code: 7}}, More: true}})
	requests := []signalling.Message{
		signalling.Hello{Versions: signalling.Spoken, Game: "g"}, register, signalling.Publish{Register: register},
		signalling.Knock{Code: register.Statement.Claim.Code, ID: 2}, signalling.Query{Limit: 5}, signalling.Seek{Players: 2, Trip: 30},
	}
	for _, first := range requests {
		for _, second := range requests {
			f.Add(signalling.Encode(first), signalling.Encode(second), page)
		}
	}
	f.Fuzz(func(t *testing.T, first, second, sibling []byte) {
		d := New(Config{Entropy: rand.NewChaCha8([32]byte{})})
		d.Join(silentCluster{})
		clients := []*Client{d.Connect(0, wire.Identity{}, netip.Prefix{}, func() {}), d.Connect(0, wire.Identity{1}, netip.Prefix{}, func() {})}
		for i, request := range [][]byte{first, first, second, second} {
			now, r := time.Duration(i)*TickEvery, d.Read(clients[i%2], request)
			d.Decide(now, r)
			if r.Question() != nil {
				r.Hear(signalling.Address{Host: "other", Port: 1}, sibling)
			}
			answer, _ := d.Reply(now, r)
			if len(answer) == 0 {
				t.Errorf("%q has no answer", request)
			}
			d.Tick(now)
		}
		for _, c := range clients {
			d.Disconnect(time.Second, c)
		}
		if s := d.Stats(); s.Connections != 0 || s.Rooms != 0 || s.Members != 0 || s.Joiners != 0 || s.PublicRooms != 0 || s.Seekers != 0 {
			t.Errorf("after all have gone, it holds %+v", s)
		}
	})
}
