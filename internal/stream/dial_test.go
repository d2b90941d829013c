package stream

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/wire"
)

func TestDialTakesOneRoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStar(t, nodeRole, emulate.Conditions{Delay: 50 * time.Millisecond}, 1)
		start := time.Now()
		a := must(s.dial(t))
		dialled := time.Since(start)
		_ = a.Write([]byte("question"))
		b := must(s.server.Accept(t.Context()))
		must(b.Read())
		passes(t, b, a, []byte("answer"))
		if answered := time.Since(start); dialled > 105*time.Millisecond || answered > 210*time.Millisecond {
			t.Fatalf("dialled in %v, answered in %v", dialled, answered)
		}
	})
}

func TestDialUnderHeavyLoss(t *testing.T) {
	harsh := emulate.Conditions{Delay: 100 * time.Millisecond, Loss: 0.2}
	for name, open := range map[string]func(*testing.T, uint64) (a, b *Conn){
		"peer": func(t *testing.T, seed uint64) (a, b *Conn) { return newPair(t, harsh, seed).connect(t) },
		"node": func(t *testing.T, seed uint64) (a, b *Conn) {
			s := newStar(t, nodeRole, harsh, seed)
			return must(s.dial(t)), must(s.server.Accept(within(t, time.Minute)))
		},
	} {
		var took []time.Duration
		for seed := range uint64(100) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				a, b := open(t, seed)
				passes(t, b, a, []byte("answer"))
				took = append(took, time.Since(start))
			})
		}
		slices.Sort(took)
		median, p90 := took[len(took)/2], took[len(took)*9/10]
		t.Logf("%s: first answer after %v (median), %v (90%%), %v (99%%), %v (worst)", name, median, p90, took[len(took)*99/100-1], took[len(took)-1])
		// Times come in steps of a round trip, and the scheduler can move the median by one.
		if median > 900*time.Millisecond || p90 > 1500*time.Millisecond {
			t.Errorf("%s: too slow", name)
		}
	}
}

func TestDialOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStar(t, nodeRole, near, 1)
		back := time.Now().Add(12 * time.Second)
		s.change(func() { s.pass = func([]byte) bool { return time.Now().After(back) } })
		if _, err := s.dial(t); err != nil || time.Since(back) > time.Second {
			t.Fatalf("%v after the network came back: %v", time.Since(back), err)
		}
	})
}

func TestDialSaysWhyItFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t, near, 1)
		_, err := p.a.Dial(t.Context(), 2, wire.IdentityOf(keyOf(3)))
		if !errors.Is(err, wire.ErrWrongIdentity) || !strings.Contains(err.Error(), wire.IdentityOf(keyOf(2)).String()) {
			t.Errorf("another key: %v", err)
		}
		if _, err = p.a.Dial(within(t, time.Second), 3, wire.Identity{}); !errors.Is(err, ErrTimeout) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("nobody there: %v", err)
		}
		time.AfterFunc(time.Second, p.a.Close)
		if _, err = p.a.Dial(t.Context(), 3, wire.Identity{}); !errors.Is(err, ErrClosed) {
			t.Errorf("closed meanwhile: %v", err)
		}
		if _, err = p.a.Accept(t.Context()); !errors.Is(err, ErrClosed) {
			t.Errorf("Accept: %v", err)
		}
	})
}

func TestASilentConnectionHoldsUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t, near, 1)
		silent := must(p.a.transport.dial(t.Context(), addrOf(2), wire.Identity{}))
		start := time.Now()
		a, b := p.connect(t)
		if passes(t, a, b, []byte("hello")); time.Since(start) > 100*time.Millisecond {
			t.Errorf("took %v", time.Since(start))
		}
		time.Sleep(openTimeout)
		if silent.Context().Err() == nil {
			t.Error("the silent connection was kept")
		}
	})
}

func TestServerFollowsAPeerThroughAnyNumberOfMoves(t *testing.T) {
	trip := []wire.Addr{
		at("192.0.2.1:1"), at("192.0.2.1:2"), at("[fe80::1%eth0]:9"),
		{AddrPort: at("[2001:db8::2]:7").AddrPort, TCP: true},
		{AddrPort: at("198.51.100.1:2").AddrPort, Socket: 3},
	}
	for first := range trip {
		synctest.Test(t, func(t *testing.T) {
			s := newStar(t, nodeRole, near, 1)
			s.change(func() { s.addr = trip[first] })
			a, b := must(s.dial(t)), must(s.server.Accept(t.Context()))
			for move := 1; move <= 20; move++ {
				s.change(func() { s.addr = trip[(first+move)%len(trip)] })
				start := time.Now()
				passes(t, a, b, []byte("I have moved"))
				if passes(t, b, a, []byte("so I see")); time.Since(start) > time.Second {
					t.Errorf("move %d took %v", move, time.Since(start))
				}
			}
		})
	}
}

func TestServerFindsASilentPeerThatHasMoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStar(t, nodeRole, near, 1)
		a, b := must(s.dial(t)), must(s.server.Accept(t.Context()))
		for port := range 10 {
			s.change(func() { s.addr = at(fmt.Sprint("192.0.2.1:", 1+port)) })
			time.Sleep(2 * nodeRole.idleTimeout)
			passes(t, b, a, []byte("still there?"))
		}
	})
}

func TestACopyFromElsewhereMovesNoConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStar(t, nodeRole, near, 1)
		a, b := must(s.dial(t)), must(s.server.Accept(t.Context()))
		s.change(func() {
			s.pass = func(piece []byte) bool { s.server.Deliver(at("203.0.113.9:9"), piece); return true }
		})
		for range 10 {
			passes(t, a, b, []byte("question"))
			passes(t, b, a, []byte("answer"))
		}
	})
}

func TestServerDoesNotAmplify(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStar(t, nodeRole, near, 1)
		pieces := 0
		s.change(func() { s.deaf, s.pass = true, func([]byte) bool { pieces++; return pieces <= 2 } })
		_, _ = s.dial(t)
		s.change(func() {
			if s.down == 0 || s.down > 3*s.up {
				t.Errorf("%d bytes were answered with %d", s.up, s.down)
			}
		})
	})
}

func TestServerBoundsItsConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := nodeRole
		r.conns, r.perSource = 3, 2
		s := newStar(t, r, near, 1)
		try := func(from string, want error) *Conn {
			t.Helper()
			time.Sleep(100 * time.Millisecond) // the last handshake's end is on its way
			s.change(func() { s.addr = at(from) })
			c, err := s.dial(t)
			if !errors.Is(err, want) {
				t.Fatalf("from %s: got %v, want %v", from, err, want)
			}
			return c
		}
		try("[2001:db8::1]:1", nil)
		try("[2001:db8::2]:1", nil)
		try("[2001:db8::3]:1", wire.ErrRefused)
		last := try("192.0.2.1:1", nil)
		try("192.0.2.2:1", wire.ErrRefused)
		last.Close()
		try("192.0.2.2:1", nil)
	})
}

func TestACrowdedServerAsksForProofOfAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := nodeRole
		r.handshakes = 2
		s := newStar(t, r, near, 1)
		for range 4 {
			must(s.dial(t))
			must(s.server.Accept(t.Context()))
		}
		if s.server.gate.crowded(nil) {
			t.Error("finished handshakes are still counted")
		}
		s.change(func() { s.deaf = true })
		_, _ = s.peer.Dial(within(t, 3*time.Second), wire.Node, wire.Identity{})
		s.server.gate.mu.Lock()
		n := s.server.gate.handshakes
		s.server.gate.mu.Unlock()
		if n != r.handshakes {
			t.Errorf("%d handshakes with an address that does not answer", n)
		}
		s.change(func() { s.deaf = false })
		must(s.dial(t))
	})
}

// A node with a crowd waiting answers late. To give up and begin again would only lengthen the queue.
func TestDialWaitsForASlowAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStar(t, nodeRole, emulate.Conditions{Delay: 2 * time.Second}, 1)
		if _, err := s.dial(t); err != nil {
			t.Fatal(err)
		}
	})
}

// libp2p holds a certificate against the reader's clock, and a player's may be wrong by a time zone or by years.
func TestCertificatesHoldOnAnyClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := newPair(t, near, 1).connect(t)
		for _, c := range []*Conn{a, b} {
			cert, pool := c.raw.ConnectionState().TLS.PeerCertificates[0], x509.NewCertPool()
			pool.AddCert(cert)
			for _, clock := range []time.Time{time.Now().Add(-2 * time.Hour), time.Unix(0, 0), time.Now().AddDate(200, 0, 0)} {
				if _, err := cert.Verify(x509.VerifyOptions{Roots: pool, CurrentTime: clock}); err != nil {
					t.Error(err)
				}
			}
		}
	})
}
