package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"net/netip"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/nodeclient"
	"github.com/tandem/tandem/internal/nodetest"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
)

// guest is all of a peer that its node can see: a socket, a router, libp2p and a client. It has no
// match, so that thousands fit beside the node.
type guest struct {
	*nodetest.Client
	socket  *socket.Socket
	streams *stream.Streams
	born    time.Time

	mu      sync.Mutex
	router  *path.Router
	timer   *time.Timer
	closed  bool
	tickets int
}

// connectGuest gives each number a loopback address of its own, shared with 99 others.
func connectGuest(ctx context.Context, node netip.AddrPort, number int) (_ *guest, err error) {
	_, key, _ := ed25519.GenerateKey(nil) // it never fails
	id := wire.ID(number + 1)
	address := netip.AddrFrom4([4]byte{127, 1, byte(number / 25600), byte(number / 100)})
	g := &guest{born: time.Now()}
	g.timer = time.AfterFunc(time.Hour, func() { g.route(func(now time.Duration) { g.router.Tick(now) }) })
	g.streams, err = stream.NewStreams(key, func(to wire.ID, piece []byte) {
		g.route(func(now time.Duration) { g.router.Send(now, to, path.Stream, piece) })
	})
	if err != nil {
		return nil, err
	}
	g.socket, err = socket.Listen(netip.AddrPortFrom(address, 0), func(from wire.Addr, datagram []byte) {
		g.route(func(now time.Duration) {
			if d, ok := g.router.Receive(now, from, datagram); ok {
				g.streams.Deliver(d.From, d.Payload)
			}
		})
	})
	if err != nil {
		g.streams.Close()
		return nil, err
	}
	g.mu.Lock()
	g.router = path.New(path.Config{Self: id, Node: node, Out: g.socket, Entropy: rand.Reader})
	g.mu.Unlock()
	g.Client, err = nodetest.Connect(ctx, g.streams, nodeclient.Config{
		Self: id, Identity: wire.IdentityOf(key), Game: "bench/1",
		OnTicket: func(t relay.Ticket) {
			g.route(func(now time.Duration) {
				g.tickets++
				g.router.SetTicket(now, t)
			})
		},
	})
	if err != nil {
		g.leave()
		return nil, err
	}
	return g, nil
}

func (g *guest) route(f func(now time.Duration)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if now := time.Since(g.born); g.router != nil && !g.closed {
		f(now)
		g.timer.Reset(min(g.router.Deadline()-now, time.Hour))
	}
}

// held reports whether we have never had to register again, and the node still relays for us. A
// binding that is just being renewed has until the deadline.
func (g *guest) held(deadline time.Time) (held bool) {
	for ; ; time.Sleep(10 * time.Millisecond) {
		g.route(func(now time.Duration) { held = g.tickets == 1 && g.router.Node(now).Bound })
		if held || time.Now().After(deadline) {
			return held
		}
	}
}

func (g *guest) leave() {
	if g.Client != nil {
		g.Close()
	}
	g.streams.Close()
	g.route(func(time.Duration) { g.closed = true })
	g.timer.Stop()
	_ = g.socket.Close() // nothing is left to send
}
