package link

import (
	"context"
	"net"
	"net/netip"
	"sync"

	"github.com/quic-go/quic-go"
)

// gate counts inbound connections from their first packet, which is when they
// begin to cost memory.
type gate struct {
	role role

	mu         sync.Mutex
	conns      int
	handshakes int
	bySource   map[netip.Prefix]int
}

// handshakeDone is the key, in a connection's context, of the func() that
// takes it off the count of handshakes.
type handshakeDone struct{}

func (g *gate) crowded(net.Addr) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.handshakes >= g.role.handshakes
}

// admit is given a context that ends with the connection.
func (g *gate) admit(ctx context.Context, client *quic.ClientInfo) (context.Context, error) {
	ip := fromUDP(client.RemoteAddr).AddrPort.Addr()
	source, _ := ip.Prefix(min(ip.BitLen(), 64))

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.conns >= g.role.conns || g.bySource[source] >= g.role.perSource {
		return nil, ErrRefused
	}
	g.conns++
	g.handshakes++
	g.bySource[source]++

	done := sync.OnceFunc(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.handshakes--
	})
	context.AfterFunc(ctx, func() {
		done()
		g.mu.Lock()
		defer g.mu.Unlock()
		g.conns--
		if g.bySource[source]--; g.bySource[source] == 0 {
			delete(g.bySource, source)
		}
	})
	return context.WithValue(ctx, handshakeDone{}, done), nil
}

// established must be given the context of each connection that completes its handshake.
func (g *gate) established(ctx context.Context) {
	if done, ok := ctx.Value(handshakeDone{}).(func()); ok {
		done()
	}
}
