package path

import (
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

func TestTCPWhenUDPNeverAnswers(t *testing.T) {
	w := newWorld(t, 1, fair)
	a := w.add(simnet.UDPBlocked)
	a.Send(0, wire.Node, Stream, []byte("hello"))
	w.Run(400 * ms)
	if n := a.Node(w.Now()); !n.Answered || !n.TCP || n.RTT != 50*ms || len(a.pieces) != 1 {
		t.Errorf("%+v, and %d echoes of the first piece", n, len(a.pieces))
	}
}

func TestTCPWhileUDPIsBlocked(t *testing.T) {
	for nat, before := range map[simnet.NAT]Route{simnet.PortRestricted: Direct, simnet.Symmetric: Relay} {
		w, a, b := match(t, 1, fair, nat, nat)
		for range 2 {
			b.machine.BlockUDP(true)
			w.await(a, b, RelayTCP, 2*time.Second)
			w.holds(a, b, RelayTCP, 40*time.Second)
			w.wantReason(a, b, UDPBlocked)
			w.wantFlow(a, b)
			if a.Node(w.Now()).TCP || !b.Node(w.Now()).TCP || a.worstGap > 1200*ms {
				t.Errorf("%v: %+v and %+v; a gap of %v", nat, a.Node(w.Now()), b.Node(w.Now()), a.worstGap)
			}
			a.worstGap, b.worstGap = 0, 0
			b.machine.BlockUDP(false)
			w.await(a, b, before, 10*time.Second)
			if w.Run(4 * time.Second); b.Node(w.Now()).TCP || max(a.worstGap, b.worstGap) > 3*tick {
				t.Errorf("%v: %+v; gaps of %v and %v on the way back", nat, b.Node(w.Now()), a.worstGap, b.worstGap)
			}
		}
	}
}

func TestLossAndDistanceDoNotPassForABlock(t *testing.T) {
	for _, c := range []emulate.Conditions{{Delay: 400 * ms}, {Delay: 50 * ms, Jitter: 10 * ms, Loss: 0.15}} {
		w, a, b := match(t, 1, c, simnet.Symmetric, simnet.Symmetric)
		if w.RunUntil(func() bool { return a.Node(w.Now()).TCP || b.Node(w.Now()).TCP }, 3*time.Minute) {
			t.Errorf("%+v: on TCP at %v", c, w.Now())
		}
	}
}

func TestOtherFamilyComesBeforeTCP(t *testing.T) {
	w := newWorld(t, 1, fair)
	node6 := w.node.AddIPv6()
	a := w.add(simnet.Symmetric, func(_ *peer, c *Config) { c.Node, c.NodeAlso = node6, []netip.AddrPort{c.Node} })
	b := w.add(simnet.Symmetric)
	w.start()
	w.Run(time.Second)
	w.holds(a, b, Relay, 5*time.Second)
	w.wantFlow(a, b)
}

func TestCheckingTheNodeSpoilsNoCopy(t *testing.T) {
	w, a, b := homes(t, 1, fair)
	w.shapeBoth(a.machine, b.machine, dead)
	w.shapeBoth(b.machine, w.node, dead)
	w.Run(3 * time.Second)
	if s := w.relay.Stats(); s.Malformed+s.Undeliverable > 0 {
		t.Errorf("the relay got %+v", s)
	}
}
