package guides

import (
	"context"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

const tickLength = time.Second / 60

var tugOptions = p2p.Options{Game: "tug/1"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// seat fills a simulated room whose round trip is 120 ms. The first peer is the host.
func seat(t *testing.T, options p2p.Options, rules p2p.Rules) (*p2ptest.Network, []*p2ptest.Peer) {
	t.Helper()
	network := p2ptest.New(1, p2p.Conditions{Delay: 60 * time.Millisecond})
	host, err := network.Host(p2ptest.Machine{}, options, rules)
	check(t, err)
	peers := []*p2ptest.Peer{host}
	options.Record = ""
	for len(peers) < rules.Players {
		guest, err := network.Join(p2ptest.Machine{}, options, host.Code())
		check(t, err)
		peers = append(peers, guest)
	}
	return network, peers
}

// everyTick makes a function the peer's loop.
func everyTick(t *testing.T, peer *p2ptest.Peer, frame func() error) {
	peer.Loop(func() time.Duration {
		check(t, frame())
		peer.Flush()
		return tickLength
	})
}

func pulling(strength byte) func(int, int) []byte {
	return func(int, int) []byte { return []byte{strength} }
}

// onLoopback returns options for a real node, and a context that ends a test which hangs.
func onLoopback(t *testing.T) (context.Context, p2p.Options) {
	node, err := rendezvous.Listen(rendezvous.NodeConfig{Listen: "127.0.0.1:0"})
	check(t, err)
	t.Cleanup(func() { _ = node.Close() })
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx, p2p.Options{Game: "tug/1", Listen: "127.0.0.1:0", Rendezvous: node.Addr().String()}
}
