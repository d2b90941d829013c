package path

import (
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/relay"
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

// mute returns addresses at which nothing answers.
func (w *world) mute(count int) (addrs []netip.AddrPort) {
	for range count {
		addrs = append(addrs, w.Add(simnet.Public, func(wire.Addr, []byte) {}).Local())
	}
	return addrs
}

func TestANodesAddressesAreRaced(t *testing.T) {
	for _, nat := range []simnet.NAT{simnet.PortRestricted, simnet.UDPBlocked} {
		for count := 1; count < wire.MaxNodeAddrs; count++ {
			w := newWorld(t, 1, fair)
			addrs := append(w.mute(count), w.node.Local())
			a := w.add(nat, func(_ *peer, c *Config) { c.Node, c.NodeAlso = addrs[0], addrs[1:] })
			a.Send(0, wire.Node, Stream, []byte("hello"))
			w.RunUntil(func() bool { return len(a.pieces) > 0 }, 5*time.Second)
			if want := carrierPatience + time.Duration(count)*quickRetry; w.Now() != want || a.node.addr.TCP != (nat == simnet.UDPBlocked) {
				t.Errorf("%v, %d dead: reached %v at %v, want %v", nat, count, a.node.addr, w.Now(), want)
			}
		}
	}
}

func TestTheAddressThatWonIsKeptUntilItFails(t *testing.T) {
	w := newWorld(t, 1, fair)
	var other *relay.Relay
	first := w.Add(simnet.Public, func(from wire.Addr, datagram []byte) { other.Receive(w.Now(), from, datagram) })
	other = relay.New(w.entropy, first)
	a := w.add(simnet.PortRestricted, func(_ *peer, c *Config) { c.Node, c.NodeAlso = first.Local(), []netip.AddrPort{c.Node} })
	w.shapeBoth(a.machine, first, dead)
	w.Run(time.Second)
	w.shapeBoth(a.machine, first, fair)
	w.Run(10 * time.Second)
	a.receive(wire.Addr{AddrPort: first.Local()}, []byte{wire.KindStream, 1})
	if a.node.addr.AddrPort != w.node.Local() || len(a.pieces) > 0 {
		t.Errorf("on %v, with the loser's pieces %v", a.node.addr, a.pieces)
	}
	if number := a.AddNode(w.Now(), []netip.AddrPort{w.node.Local(), first.Local()}); number != 0 {
		t.Errorf("in another order, the same addresses are node %d", number)
	}
	w.node.Remove()
	w.Run(3 * time.Second)
	if a.node.addr != (wire.Addr{AddrPort: first.Local()}) {
		t.Errorf("on %v after the winner has died", a.node.addr)
	}
}

func TestAnotherNodeIsTakenAtTheAddressThatAnswered(t *testing.T) {
	w := newWorld(t, 1, fair)
	addrs := append(w.mute(4), w.node.Local())
	a := w.add(simnet.PortRestricted, func(_ *peer, c *Config) { c.Node = addrs[0] })
	a.AddNode(0, addrs[1:])
	a.Send(0, wire.Node, Stream, []byte("hello"))
	w.Run(100 * ms)
	if len(a.pieces) != 1 {
		t.Errorf("%d echoes on %v", len(a.pieces), a.node.addr)
	}
}
