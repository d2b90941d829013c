package rendezvous

import (
	"context"
	"errors"
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/nodetest"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

// silentCluster has siblings that never answer.
type silentCluster []Sibling

func (silentCluster) Self() signalling.Address { return signalling.Address{Host: "self", Port: 1} }
func (c silentCluster) Siblings() []Sibling    { return c }

func (silentCluster) Ask(ctx context.Context, _ []byte, _ func(signalling.Address, []byte) bool) {
	<-ctx.Done()
}

func TestACodeIsNotDeniedWhileANodeIsSilent(t *testing.T) {
	n := startNode(t, NodeConfig{Limits: Limits{GuessesPerMinute: 1}})
	n.Join(silentCluster{{Address: signalling.Address{Host: "dead", Port: 1}}})
	p := connected(t, n, 1)
	for _, want := range []error{signalling.ErrNoHost, signalling.ErrNoHost, signalling.ErrNoHost, signalling.ErrGuessing} {
		if _, err := p.client.Knock(soon(t), 7); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestANodeThatRefusesTheHandshakeIsLeftForAnother(t *testing.T) {
	full, other := fakeNode(t, nil), startNode(t, NodeConfig{})
	p := newPeer(t, full, 1, newKey())
	for ctx := soon(t); ; {
		_, err := p.streams.Dial(ctx, wire.Node, wire.Identity{})
		if errors.Is(err, wire.ErrRefused) {
			break
		}
		check(t, err)
	}
	config := p.config()
	config.OnUnfit = func() bool {
		p.locked(func(now time.Duration) { p.router.UseNode(now, p.router.AddNode(now, []netip.AddrPort{other.Addr()})) })
		return true
	}
	client, err := nodetest.Connect(soon(t), p.streams, config)
	check(t, err)
	client.Close()
}
