package cluster

import (
	"bytes"
	"context"
	"errors"
	"log"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
)

const (
	key = "a key for tests, which is long enough"
	// patience is only ever used up by a test that fails.
	patience = 30 * time.Second
)

// node is a Cluster that echoes questions, on a network that can be made to fail.
type node struct {
	*Cluster
	*memberlist.NetTransport
	cut      atomic.Bool
	loseLong atomic.Int32 // so many datagrams that are longer than gossip's
	kill     func()
}

func (n *node) WriteToAddress(b []byte, to memberlist.Address) (time.Time, error) {
	if n.cut.Load() || len(b) > 1400 || len(b) > 800 && n.loseLong.Add(-1) >= 0 {
		return time.Now(), nil
	}
	return n.NetTransport.WriteToAddress(b, to)
}

func (n *node) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	if n.cut.Load() {
		return nil, errors.New("cut off")
	}
	return n.NetTransport.DialAddressTimeout(to, timeout)
}

func start(t *testing.T, public uint16, c Config) *node {
	t.Helper()
	transport, err := memberlist.NewNetTransport(&memberlist.NetTransportConfig{
		BindAddrs: []string{"127.0.0.1"}, BindPort: int(c.Listen.Port()), Logger: log.New(debugLog{slog.New(slog.DiscardHandler)}, "", 0),
	})
	if err != nil {
		t.Fatal(err)
	}
	n := &node{NetTransport: transport}
	c.Listen = netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), uint16(transport.GetAutoBindPort()))
	c.Advertise, c.Self.Host, c.Self.Port, c.Logger = c.Listen, "127.0.0.1", public, slog.New(slog.DiscardHandler)
	c.Answer = func(question []byte) []byte { return question }
	// Gossip to the dead would mend a short partition by itself.
	c.tune = func(m *memberlist.Config) { m.Transport, m.GossipToTheDeadTime = n, 0 }
	if c.Key == "" {
		c.Key = key
	}
	if n.Cluster, err = Start(c); err != nil {
		t.Fatal(err)
	}
	n.kill = sync.OnceFunc(func() { _ = n.halt() })
	t.Cleanup(n.kill)
	<-n.Met()
	return n
}

func joining(n *node) Config { return Config{Join: []string{n.Addr().String()}} }

func (n *node) sees(t *testing.T, others ...*node) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		got := n.Siblings()
		if len(got) == len(others) && !slices.ContainsFunc(others, func(o *node) bool {
			return !slices.Contains(got, rendezvous.Sibling{Address: o.Self(), Draining: o.draining.Load()})
		}) {
			return
		}
		if time.Since(began) > patience {
			t.Fatalf("%v sees %v", n.Self(), got)
		}
	}
}

func TestAKeyIsRequiredAndKeepsStrangersOut(t *testing.T) {
	t.Parallel()
	for _, short := range []string{"", "sesame", strings.Repeat(" ", minKey)} {
		if _, err := Start(Config{Key: short}); !errors.Is(err, ErrKey) {
			t.Errorf("key %q: %v", short, err)
		}
	}
	a := start(t, 1, Config{})
	stranger := joining(a)
	stranger.Key = key + "?"
	if b := start(t, 2, stranger); len(a.Siblings())+len(b.Siblings()) > 0 {
		t.Error("a node with another key has joined")
	}
}

func TestEveryNodeAnswersOnceWhateverTheSizeOrTheLoss(t *testing.T) {
	t.Parallel()
	a := start(t, 1, Config{})
	b, c := start(t, 2, joining(a)), start(t, 3, joining(a))
	a.sees(t, b, c)
	for _, size := range []int{1, 600, 12 << 10} {
		a.loseLong.Store(1)
		b.loseLong.Store(1)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		question := bytes.Repeat([]byte{'?'}, size)
		var answered []uint16
		a.Ask(ctx, question, func(from signalling.Address, answer []byte) bool {
			answered = append(answered, from.Port)
			return bytes.Equal(answer, question)
		})
		if slices.Sort(answered); !slices.Equal(answered, []uint16{2, 3}) || ctx.Err() != nil {
			t.Errorf("%d bytes were answered by %v: %v", size, answered, ctx.Err())
		}
		cancel()
	}
	c.Drain()
	b.sees(t, a, c)
	if err := c.Leave(); err != nil {
		t.Fatal(err)
	}
	b.sees(t, a)
}

func TestARestartedNodeTakesItsOwnPlace(t *testing.T) {
	t.Parallel()
	a := start(t, 1, Config{})
	b := start(t, 2, joining(a))
	a.sees(t, b)
	b.kill()
	rekeyed := joining(a)
	rekeyed.Self.Identity[0] = 1
	b = start(t, 2, rekeyed)
	if got := b.Siblings(); len(got) != 1 {
		t.Errorf("it takes its last run for another node: %v", got)
	}
	a.sees(t, b)

	// The first node has nobody to join, so the others must look for it.
	a.kill()
	b.sees(t)
	a = start(t, 1, Config{Listen: a.Addr()})
	a.sees(t, b)
}

func TestAPartitionHeals(t *testing.T) {
	t.Parallel()
	a := start(t, 1, Config{})
	b := start(t, 2, joining(a))
	a.sees(t, b)
	a.cut.Store(true)
	b.cut.Store(true)
	began := time.Now()
	a.sees(t)
	b.sees(t)
	t.Logf("taken for dead after %v", time.Since(began))
	a.cut.Store(false)
	b.cut.Store(false)
	began = time.Now()
	a.sees(t, b)
	b.sees(t, a)
	t.Logf("healed after %v", time.Since(began))
}
