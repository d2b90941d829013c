package stream

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/wire"
)

// openTimeout is how long a connection may stay silent after its handshake.
// The dialler speaks at once, so this is for retransmissions.
const openTimeout = 10 * time.Second

// endpoint is what Streams and Server share.
type endpoint struct {
	role      role
	socket    *virtualSocket
	gate      *gate
	transport *transport
	accepted  chan *Conn

	closing   context.Context // ends, under mu, when Close begins
	stop      context.CancelFunc
	closeOnce sync.Once
	workers   guard.Group

	mu    sync.Mutex
	conns map[*Conn]struct{}
}

func newEndpoint(key ed25519.PrivateKey, r role, send func(wire.Addr, []byte)) (*endpoint, error) {
	e := &endpoint{
		role:     r,
		socket:   newVirtualSocket(r, send),
		gate:     &gate{role: r, conns: wire.ConnCounter{Limits: wire.ConnLimits{Conns: r.conns, PerSource: r.perSource}}},
		accepted: make(chan *Conn, r.backlog),
		conns:    map[*Conn]struct{}{},
	}
	var err error
	e.transport, err = newTransport(key, e.socket, e.gate)
	if err != nil {
		return nil, fmt.Errorf("cannot start libp2p: %w", err)
	}
	e.closing, e.stop = context.WithCancel(context.Background())
	e.workers.Go(e.listen)
	return e, nil
}

// listen takes each connection at once, since quic-go turns others away while 32 wait.
func (e *endpoint) listen() {
	for {
		conn, err := e.transport.listener.Accept(context.Background())
		if err != nil {
			return
		}
		e.gate.finish(conn)
		e.workers.Go(func() { e.greet(conn) })
	}
}

// greet waits for the dialler to open its stream. A dialler may race several
// handshakes, and opens one only on the winner, so the rest are never accepted.
func (e *endpoint) greet(conn *quic.Conn) {
	raw, err := accepted(conn)
	if err != nil {
		return
	}
	silence := time.AfterFunc(openTimeout, raw.close)
	stream, err := raw.AcceptStream(context.Background())
	if err == nil {
		_, err = io.ReadFull(stream, make([]byte, len(opening)))
	}
	if !silence.Stop() || err != nil {
		raw.close()
		return
	}
	c, err := e.adopt(raw, stream)
	if err != nil {
		return
	}
	select {
	case e.accepted <- c:
	default:
		c.Abort()
	}
}

// adopt makes a Conn, or closes raw.
func (e *endpoint) adopt(raw session, stream *quic.Stream) (*Conn, error) {
	c := newConn(e, raw, stream)
	if err := e.track(c); err != nil {
		raw.close()
		return nil, err
	}
	return c, nil
}

func (e *endpoint) track(c *Conn) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closing.Err() != nil {
		return ErrClosed
	}
	e.conns[c] = struct{}{}
	e.socket.hurry(c.addr)
	e.workers.Go(func() {
		c.receive()
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.conns, c)
		e.socket.forget(c.addr)
	})
	return nil
}

// hurry does nothing for a connection that has ended, which nobody would forget again.
func (e *endpoint) hurry(c *Conn) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, live := e.conns[c]; live {
		e.socket.hurry(c.addr)
	}
}

// Accept returns the next inbound connection. Either side may write first.
func (e *endpoint) Accept(ctx context.Context) (*Conn, error) {
	select {
	case c := <-e.accepted:
		return c, nil
	case <-e.closing.Done():
		return nil, ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close closes all connections at once, each as [Conn.Close] does, so pieces
// must go on being carried until it returns.
func (e *endpoint) Close() {
	e.closeOnce.Do(func() {
		e.mu.Lock()
		e.stop()
		conns := slices.Collect(maps.Keys(e.conns))
		e.mu.Unlock()

		var goodbyes guard.Group
		for _, c := range conns {
			goodbyes.Go(c.Close)
		}
		goodbyes.Wait()
		// Nothing here holds a resource that could fail to close.
		_ = e.transport.listener.Close()
		_ = e.transport.quic.Close()
		_ = e.socket.Close()
		e.workers.Wait()
	})
}
