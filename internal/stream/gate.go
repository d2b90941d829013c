package stream

import (
	"context"
	"net"
	"sync"

	"github.com/quic-go/quic-go"

	"github.com/tandem/tandem/internal/wire"
)

// gate counts inbound connections from their first packet, which is when they
// begin to cost memory.
type gate struct {
	role role

	mu         sync.Mutex
	conns      wire.ConnCounter
	handshakes int
}

// finishKey finds, in a connection's context, the function that ends its count as a handshake. quic-go
// has no other way to carry anything from a first packet to Accept.
type finishKey struct{}

// finish says that a connection's handshake is done.
func (g *gate) finish(c *quic.Conn) {
	if finish, ok := c.Context().Value(finishKey{}).(func()); ok {
		finish()
	}
}

func (g *gate) crowded(net.Addr) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.handshakes >= g.role.handshakes
}

// admit is given a context that ends with the connection.
func (g *gate) admit(ctx context.Context, client *quic.ClientInfo) (context.Context, error) {
	from := fromUDP(client.RemoteAddr).AddrPort.Addr()

	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.conns.Add(from) {
		return nil, wire.ErrRefused
	}
	g.handshakes++

	finish := sync.OnceFunc(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.handshakes--
	})
	context.AfterFunc(ctx, func() {
		finish()
		g.mu.Lock()
		defer g.mu.Unlock()
		g.conns.Remove(from)
	})
	return context.WithValue(ctx, finishKey{}, finish), nil
}
