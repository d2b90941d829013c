package nodeclient

import (
	"crypto/ed25519"
	"io"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

// Whatever a node says in place of a welcome and an answer, the client can still register afterwards.
func FuzzReceived(f *testing.F) {
	welcome := signalling.Welcome{Versions: signalling.Spoken, Siblings: []string{"a:1", "/"}, Expires: 60, Embedded: true}
	for _, m := range []signalling.Message{ticket(1), signalling.Moved{Node: "b:2"}, signalling.Refusal("node_full"), welcome} {
		f.Add(signalling.Encode(welcome), signalling.Encode(m))
		f.Add(signalling.Encode(m), signalling.Encode(m))
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var destination *signalling.Address
		b, _ := registering(Config{
			OnMoved: func(to signalling.Address) { destination = &to },
			OnAdmission: func(life time.Duration, _ error) {
				if life < 0 || life > signalling.MaxExpiry {
					t.Errorf("the credential is good for %v", life)
				}
			},
			OnSiblings: func(siblings []signalling.Address) {
				if len(siblings) > signalling.MaxSiblings {
					t.Errorf("%d siblings", len(siblings))
				}
			},
		})
		c := b.last()
		b.Opened(0, c, wire.Identity{9})
		b.Received(0, c, first)
		b.Received(0, c, second)
		if destination != nil && b.MovingTo(*destination) {
			b.Moved(0, nil)
		}
		b.Closed(0, b.last(), io.EOF)

		call := b.Register(0, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), signalling.Role{}, nil)
		b.answer(ticket(2))
		if !call.Done || call.Err != nil {
			t.Errorf("afterwards a registration gave %+v", call)
		}
	})
}
