package stream

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"fmt"
	"log"
	"net/netip"
	"os"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/wire"
)

func TestMain(m *testing.M) {
	var logged bytes.Buffer
	log.SetOutput(&logged)
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		if logged.Len() > 0 {
			fmt.Printf("FAIL: the standard logger was given %q\n", logged.String())
			code = 1
		}
		os.Exit(code)
	}))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func keyOf(n byte) ed25519.PrivateKey { return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{n}, 32)) }

func at(s string) wire.Addr { return wire.Addr{AddrPort: netip.MustParseAddrPort(s)} }

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

type senderFunc func(wire.Addr, []byte)

func (f senderFunc) Send(to wire.Addr, b []byte)             { f(to, b) }
func (f senderFunc) SendShort(to wire.Addr, b []byte, _ int) { f(to, b) }
func (f senderFunc) Release(uint16)                          {}

// pair is two peers, 1 and 2, joined by an emulated network.
type pair struct {
	a, b *Streams

	mu  sync.Mutex
	cut bool
}

func newPair(t *testing.T, c emulate.Conditions, seed uint64) *pair {
	p := new(pair)
	network := socket.Emulate(senderFunc(func(to wire.Addr, piece []byte) {
		p.mu.Lock()
		defer p.mu.Unlock()
		switch {
		case p.cut:
		case idOf(to) == 1:
			p.a.Deliver(2, piece)
		case idOf(to) == 2:
			p.b.Deliver(1, piece)
		}
	}), c, seed)
	send := func(to wire.ID, piece []byte) {
		if len(piece) > wire.MaxPayload {
			t.Errorf("a piece of %d bytes", len(piece))
		}
		network.Send(addrOf(to), piece)
	}
	p.a, p.b = must(NewStreams(keyOf(1), send)), must(NewStreams(keyOf(2), send))
	t.Cleanup(func() { p.a.Close(); p.b.Close(); network.Close() })
	return p
}

func (p *pair) sever() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = true
}

func (p *pair) connect(t *testing.T) (a, b *Conn) {
	a = must(p.a.Dial(within(t, time.Minute), 2, wire.IdentityOf(keyOf(2))))
	return a, must(p.b.Accept(within(t, time.Minute)))
}

// star is a server and one peer, whose address the test may change.
type star struct {
	server *Server
	peer   *Streams

	mu       sync.Mutex
	addr     wire.Addr
	up, down int                     // bytes, to and from the server
	pass     func(piece []byte) bool // on the way up; nil passes all
	deaf     bool                    // nothing comes down
}

func newStar(t *testing.T, r role, c emulate.Conditions, seed uint64) *star {
	s := &star{addr: at("192.0.2.1:1000")}
	up := socket.Emulate(senderFunc(func(_ wire.Addr, piece []byte) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pass == nil || s.pass(piece) {
			s.up += len(piece)
			s.server.Deliver(s.addr, piece)
		}
	}), c, seed)
	down := socket.Emulate(senderFunc(func(to wire.Addr, piece []byte) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.down += len(piece); to == s.addr && !s.deaf {
			s.peer.Deliver(wire.Node, piece)
		}
	}), c, ^seed)
	s.server = &Server{must(newEndpoint(keyOf(9), r, down.Send))}
	s.peer = must(NewStreams(keyOf(1), func(_ wire.ID, piece []byte) { up.Send(wire.Addr{}, piece) }))
	t.Cleanup(func() { s.peer.Close(); s.server.Close(); up.Close(); down.Close() })
	return s
}

func (s *star) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *star) dial(t *testing.T) (*Conn, error) {
	return s.peer.Dial(within(t, 20*time.Second), wire.Node, wire.Identity{})
}

// passes sends a message one way, and checks that it arrives.
func passes(t *testing.T, from, to *Conn, msg []byte) {
	t.Helper()
	written := make(chan error, 1)
	go func() { written <- from.Write(msg) }()
	got, err := to.Read()
	if werr := <-written; err != nil || werr != nil || !bytes.Equal(got, msg) {
		t.Fatalf("wrote %d bytes (%v), read %d (%v)", len(msg), werr, len(got), err)
	}
}
