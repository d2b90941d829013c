package directory

import (
	"crypto/ed25519"
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/vector"
	"github.com/tandem/tandem/internal/wire"
)

// silentCluster has siblings that never answer.
type silentCluster []Sibling

func (silentCluster) Self() signalling.Address { return signalling.Address{Host: "self", Port: 1} }
func (c silentCluster) Siblings() []Sibling    { return c }
func (silentCluster) Claim([]byte, func(time.Duration, signalling.Address, []byte) bool) bool {
	return true
}

func clustered(siblings ...Sibling) *Directory {
	d := New(Config{Entropy: zeros{}})
	d.Join(silentCluster(siblings))
	return d
}

type zeros struct{}

func (zeros) Read(b []byte) (int, error) { return len(b), nil }

func TestARoomComesBackFromANodeThatDrains(t *testing.T) {
	other := signalling.Address{Host: "other", Port: 1}
	d := clustered(Sibling{Address: other, Draining: true})
	request := signalling.Register{Statement: signalling.Sign(ed25519.NewKeyFromSeed(make([]byte, 32)), signalling.Claim{ID: 1})}
	d.placement.moved[request.Statement.Claim.Code] = move{other, 0}
	answer, _ := d.Serve(0, d.Connect(0, wire.Identity{}, netip.Prefix{}, nil), signalling.Encode(request))
	if got, err := signalling.CheckAnswer(request, answer); err != nil || got.Reply != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestClusterVectors(t *testing.T) {
	vector.JSON(t, "cluster: every member of a question", question{1, 2, &signalling.Query{Limit: 3}, "pong/1", "a.example:7654", true})
	vector.JSON(t, "cluster: every member of a response", response{true, true, signalling.Page{Rooms: []signalling.Listed{{Code: 6}}}})
	// Nodes of two releases must choose the same one for a queue or a room.
	if got := weight("key", signalling.Address{Host: "a.example", Port: 7654}); got != 0xaab180155166c9c6 {
		t.Errorf("the weight is %#x", got)
	}
	n := clustered()
	if got := string(n.Answer(0, []byte(`{"census":{"of":"rooms"}}`))); got != "{}" {
		t.Errorf("a later node's question was answered by %q", got)
	}
}
