package rendezvous

import (
	"context"
	"errors"
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
)

// silentCluster has siblings that never answer.
type silentCluster []Sibling

func (silentCluster) Self() Address         { return Address{Host: "self", Port: 1} }
func (c silentCluster) Siblings() []Sibling { return c }

func (silentCluster) Ask(ctx context.Context, _ []byte, _ func(Address, []byte) bool) { <-ctx.Done() }

func TestACodeIsNotDeniedWhileANodeIsSilent(t *testing.T) {
	n := startNode(t, NodeConfig{Limits: Limits{GuessesPerMinute: 1}}, defaultLimits)
	n.Join(silentCluster{{Address: Address{Host: "dead", Port: 1}}})
	p := connected(t, n, 1)
	for _, want := range []error{ErrNoHost, ErrNoHost, ErrNoHost, ErrGuessing} {
		if _, err := p.client.Knock(soon(t), 7); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestARoomComesBackFromANodeThatDrains(t *testing.T) {
	n, other, room := startNode(t, NodeConfig{}, defaultLimits), Address{Host: "other", Port: 1}, newKey()
	n.Join(silentCluster{{Address: other, Draining: true}})
	p := connected(t, n, 1)
	n.mu.Lock()
	n.moved[codeOf(room)] = move{other, n.now()}
	n.mu.Unlock()
	check(t, p.register(t, room, true))
}

func TestANodeThatRefusesTheHandshakeIsLeftForAnother(t *testing.T) {
	full, other := fakeNode(t, nil), startNode(t, NodeConfig{}, defaultLimits)
	p := newPeer(t, full, 1, newKey())
	for ctx := soon(t); ; {
		_, err := p.streams.Dial(ctx, wire.Node, wire.Identity{})
		if errors.Is(err, stream.ErrRefused) {
			break
		}
		check(t, err)
	}
	config := p.config()
	config.OnUnfit = func() bool {
		p.locked(func(now time.Duration) { p.router.UseNode(now, p.router.AddNode(now, []netip.AddrPort{other.Addr()})) })
		return true
	}
	client, err := Connect(soon(t), config)
	check(t, err)
	client.Close()
}
