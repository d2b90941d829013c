package cluster

import (
	"encoding/json"
	"log/slog"
	"net/netip"
	"testing"

	"github.com/hashicorp/memberlist"

	"github.com/tandem/tandem/internal/signalling"
)

func quietRoster(name string) *roster {
	return newRoster(name, signalling.Address{Host: name, Port: 1}, slog.New(slog.DiscardHandler))
}

func FuzzEnvelope(f *testing.F) {
	for _, e := range []envelope{{1, "other", "self", netip.MustParseAddrPort("127.0.0.1:1"), []byte("?")}, {Number: 1, To: "self"}, {Number: 2, To: "self"}, {To: "old"}} {
		text, _ := json.Marshal(e)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		c := &Cluster{roster: quietRoster("self"), inbox: make(chan envelope, 1), pending: map[uint64]chan envelope{1: make(chan envelope, 1)}}
		c.receive(text)
		c.receive(text) // finds the queue full
		select {
		case q := <-c.inbox:
			if q.To != c.name || !q.ReplyTo.IsValid() {
				t.Errorf("took %+v for a question", q)
			}
		case a := <-c.pending[1]:
			if a.To != c.name || a.Number != 1 {
				t.Errorf("took %+v for the answer", a)
			}
		default:
		}
	})
}

func FuzzCard(f *testing.F) {
	f.Add(quietRoster("other").card(), []byte{127, 0, 0, 1})
	f.Add([]byte("{}"), []byte{})
	f.Fuzz(func(t *testing.T, meta, ip []byte) {
		r, node := quietRoster("self"), &memberlist.Node{Name: "other", Addr: ip, Port: 1, Meta: meta}
		r.NotifyJoin(node)
		for _, s := range r.Siblings() {
			if _, err := signalling.ParseAddress(s.String()); err != nil {
				t.Errorf("peers would be sent to %q: %v", s, err)
			}
		}
		if r.NotifyLeave(node); len(r.Siblings()) > 0 {
			t.Error("it has outlived its node")
		}
	})
}
