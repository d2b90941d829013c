package stream

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/wire"
)

var near = emulate.Conditions{Delay: 10 * time.Millisecond}

func TestMessagesCrossABadNetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := newPair(t, emulate.Conditions{
			Delay: 30 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.05, Duplicate: 0.05, Reorder: 0.05,
		}, 1).connect(t)
		if a.Remote() != 2 || b.Remote() != 1 || a.Identity() != wire.IdentityOf(keyOf(2)) || b.Identity() != wire.IdentityOf(keyOf(1)) {
			t.Fatalf("a sees %v %v, b sees %v %v", a.Remote(), a.Identity(), b.Remote(), b.Identity())
		}
		if err := a.Write(make([]byte, MaxMessage+1)); !errors.Is(err, ErrTooLong) {
			t.Fatal(err)
		}
		for _, size := range []int{0, 1, 1200, MaxMessage} {
			msg := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(msg)
			passes(t, b, a, msg)
			passes(t, a, b, msg)
		}
	})
}

func TestCloseLetsTheLastWordsArrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t, near, 1)
		a := must(p.a.Dial(t.Context(), 2, wire.Identity{}))
		for i := range byte(10) {
			if err := a.Write(bytes.Repeat([]byte{i}, 5000)); err != nil {
				t.Fatal(err)
			}
		}
		start := time.Now()
		if a.Close(); time.Since(start) >= closeTimeout {
			t.Errorf("the goodbye was not acknowledged")
		}
		b := must(p.b.Accept(t.Context()))
		for i := range byte(10) {
			if msg, err := b.Read(); err != nil || msg[0] != i {
				t.Fatalf("message %d: %v", i, err)
			}
		}
		for _, c := range []*Conn{a, b} {
			if _, err := c.Read(); !errors.Is(err, ErrClosed) || !errors.Is(c.Write(nil), ErrClosed) {
				t.Errorf("after the end: %v", err)
			}
		}
	})
}

func TestSilenceIsATimeoutAndCloseIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t, near, 1)
		a, b := p.connect(t)
		time.Sleep(5 * peerRole.idleTimeout)
		passes(t, a, b, []byte("still here"))
		p.sever()
		start := time.Now()
		if a.Close(); time.Since(start) != closeTimeout {
			t.Errorf("Close took %v", time.Since(start))
		}
		if _, err := b.Read(); !errors.Is(err, ErrTimeout) || errors.Is(err, ErrClosed) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAReaderThatStopsBoundsTheWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := newPair(t, near, 1).connect(t)
		var err error
		for n := 0; err == nil; n++ {
			if err = a.Write(make([]byte, MaxMessage)); n*MaxMessage > 2*int(peerRole.window) {
				t.Fatalf("%d messages were taken", n)
			}
		}
		if !errors.Is(err, ErrTimeout) {
			t.Fatal(err)
		}
	})
}

func TestServerRefusesALongMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStar(t, nodeRole, near, 1)
		_ = must(s.dial(t)).Write(make([]byte, MaxServerMessage+1))
		if _, err := must(s.server.Accept(t.Context())).Read(); !errors.Is(err, ErrTooLong) {
			t.Fatal(err)
		}
	})
}

func FuzzReadMessage(f *testing.F) {
	f.Add([]byte{0, 0, 0, 1, 7})
	f.Add([]byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, b []byte) {
		if msg, err := readMessage(bytes.NewReader(b), 64); len(msg) > 64 || err == nil && !bytes.HasPrefix(b[lengthSize:], msg) {
			t.Fatalf("got %x, %v", msg, err)
		}
	})
}
