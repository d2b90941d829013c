package path

import (
	"bytes"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

func TestNATPairs(t *testing.T) {
	for x := simnet.Public; x <= simnet.UDPBlocked; x++ {
		for y := x; y <= simnet.UDPBlocked; y++ {
			t.Run(fmt.Sprint(x, "+", y), func(t *testing.T) {
				want, why, within := Direct, NoReason, 400*ms
				switch {
				case y == simnet.UDPBlocked:
					want, why, within = RelayTCP, UDPBlocked, time.Second
				case x == simnet.Symmetric:
					want, why = Relay, SymmetricNATs
				case x == simnet.PortRestricted && y == simnet.Symmetric:
					within = 4 * time.Second
				}
				w := newWorld(t, 1, fair)
				a, b := w.add(x), w.add(y)
				w.Run(500 * ms)
				w.start()
				w.await(a, b, want, within)
				w.holds(a, b, want, 40*time.Second)
				w.wantReason(a, b, why)
				if missing := int(a.frames) - len(b.got); missing > 4 {
					t.Errorf("%d frames are missing, more than are in flight", missing)
				}
				rtt := map[Route]time.Duration{Direct: 50 * ms, Relay: 100 * ms, RelayTCP: 100 * ms}[want]
				if got := a.Link(w.Now(), b.self).RTT; (got - rtt).Abs() > ms {
					t.Errorf("round trip %v, want %v", got, rtt)
				}
				w.wantNoDrops()
			})
		}
	}
}

func TestNeighboursMeetOnTheirLAN(t *testing.T) {
	w := newWorld(t, 1, fair)
	a, b := w.add(simnet.Symmetric), &peer{}
	w.launch(b, w.AddBeside(a.machine, b.receive))
	w.connect()
	w.await(a, b, Direct, 500*ms)
	if got := a.Link(w.Now(), b.self).RTT; got > 2*ms {
		t.Errorf("round trip %v on a LAN", got)
	}
}

func TestHarshStart(t *testing.T) {
	const seeds = 100
	var bound, punched time.Duration
	for seed := range uint64(seeds) {
		w := newWorld(t, seed, emulate.Conditions{Delay: 100 * ms, Jitter: 10 * ms, Loss: 0.2})
		a, b := w.add(simnet.PortRestricted), w.add(simnet.PortRestricted)
		w.Run(600 * ms) // as libp2p's handshake would take
		start := w.Now()
		w.connect()
		w.play(tick)
		if !w.RunUntil(func() bool { return a.Node(w.Now()).Bound }, time.Second) {
			t.Fatalf("seed %d: not bound", seed)
		}
		bound += w.Now() - start
		w.await(a, b, Direct, 4*time.Second)
		punched += w.Now() - start
	}
	t.Logf("on average bound after %v, direct after %v", bound/seeds, punched/seeds)
	if bound/seeds > 300*ms || punched/seeds > time.Second {
		t.Error("too slow")
	}
}

func TestPunchingIsSlowButNeverEnds(t *testing.T) {
	w := newWorld(t, 1, fair)
	a, b := w.add(simnet.PortRestricted), w.add(simnet.PortRestricted)
	w.shapeBoth(a.machine, b.machine, dead)
	w.connect()
	w.Run(15 * time.Second) // the search
	w.wantReason(a, b, NoAnswer)
	if packets, _ := w.rate(a.machine, b.machine, 120); packets > 0.6 {
		t.Errorf("%.1f punches a second", packets)
	}
	w.shapeBoth(a.machine, b.machine, fair)
	w.await(a, b, Direct, 10*time.Second)
}

func TestNamedAddressGetsFewPackets(t *testing.T) {
	w := newWorld(t, 1, fair)
	bystander := w.Add(simnet.Public, func(wire.Addr, []byte) {})
	a := w.add(simnet.Symmetric)
	w.add(simnet.Symmetric, naming(bystander.Local(), bystander.Local()))
	w.connect()
	w.Run(5 * time.Minute)
	if n := w.Sent(a.machine, bystander).Packets; n == 0 || n > namedPunches {
		t.Errorf("%d packets to a named address, want 1 to %d", n, namedPunches)
	}
}

func TestPunchable(t *testing.T) {
	r := newWorld(t, 1, fair).add(simnet.PortRestricted)
	for text, want := range map[string]bool{
		"192.168.77.2:9": true, "[2001:db8::1]:9": false, // it has no IPv6 to send from
		"192.168.77.2:0": false, "127.0.0.1:9": false, "0.0.0.0:9": false, "169.254.1.1:9": false,
		"224.0.0.1:9": false, "255.255.255.255:9": false,
		r.node.addr.AddrPort.String(): false, r.local[0].String(): false,
	} {
		if got := r.punchable(netip.MustParseAddrPort(text)); got != want {
			t.Errorf("punchable(%s) = %v", text, got)
		}
	}
}

func TestMemberCannotAimUsAtABystander(t *testing.T) {
	w := newWorld(t, 1, fair)
	bystander := w.Add(simnet.Public, func(wire.Addr, []byte) {})
	a, b := w.add(simnet.Symmetric), w.add(simnet.Symmetric)
	w.connect()
	w.play(tick)
	// b answers punches that it never saw, in the bystander's name.
	for token := range uint64(100) {
		answer := be.AppendUint16(be.AppendUint64([]byte{opPunched}, token), 0)
		packet := b.links[0].seal(w.Now(), &frame{control: true, body: answer})
		a.receive(wire.Addr{AddrPort: bystander.Local()}, packet[relay.HeaderSize:])
		w.Run(10 * ms)
	}
	if n := w.Sent(a.machine, bystander).Packets; n > fewPunches || a.route(b) != Relay {
		t.Errorf("%d packets to the bystander, and the route is %v", n, a.route(b))
	}
}

func TestChangingNamesEarnNoMore(t *testing.T) {
	for name, c := range map[string]struct{ ports, limit int }{
		"the same few": {4, 4 * namedPunches}, "ever new ones": {600, 3 * namedSlots * namedPunches},
	} {
		w := newWorld(t, 1, fair)
		bystander := w.Add(simnet.Public, nil)
		a, b := w.add(simnet.Symmetric), w.add(simnet.Symmetric)
		w.start()
		for i := range 600 {
			b.SetLocal(w.Now(), []netip.AddrPort{netip.AddrPortFrom(bystander.Local().Addr(), uint16(1+i%c.ports))})
			b.arm()
			w.Run(100 * ms)
		}
		if n := w.Sent(a.machine, bystander).Packets; n == 0 || n > c.limit {
			t.Errorf("%s: %d packets in a minute, want 1 to %d", name, n, c.limit)
		}
	}
}

func TestChangingFactsDoNotFloodTheNode(t *testing.T) {
	w, a, b := match(t, 1, fair, simnet.Symmetric, simnet.Symmetric)
	w.Run(20 * time.Second)
	a.frame.Stop()
	before := w.Sent(a.machine, w.node).Packets
	for i := range 1000 {
		names := []byte{opAddresses, bit(i%2 == 0, byte(isNotProbing))}
		packet := b.links[0].seal(w.Now(), &frame{control: true, body: names})
		a.receive(wire.Addr{AddrPort: b.node.public}, packet[relay.HeaderSize:])
		w.Run(ms)
	}
	if n := w.Sent(a.machine, w.node).Packets - before; n > 40 {
		t.Errorf("%d packets to the node in a second", n)
	}
}

func TestBothSidesSettleOnIPv6(t *testing.T) {
	for seed := range uint64(20) {
		nat := []simnet.NAT{simnet.Symmetric, simnet.PortRestricted}[seed%2]
		w := newWorld(t, seed, emulate.Conditions{Delay: 25 * ms, Jitter: 10 * ms})
		a, b := w.add(nat, ipv6), w.add(nat, ipv6)
		w.start()
		w.await(a, b, Direct, 500*ms)
		w.holds(a, b, Direct, 40*time.Second)
		if x, y := a.links[0].routes[direct].addr.AddrPort, b.links[0].routes[direct].addr.AddrPort; x != b.local[1] || y != a.local[1] {
			t.Errorf("seed %d: they use %v and %v", seed, x, y)
		}
	}
}

func TestNodeOnIPv6StillFindsIPv4(t *testing.T) {
	w := newWorld(t, 1, fair)
	node6 := w.node.AddIPv6()
	a := w.add(simnet.PortRestricted, ipv6, func(_ *peer, c *Config) { c.Node, c.NodeAlso = node6, []netip.AddrPort{c.Node} })
	b := w.add(simnet.PortRestricted)
	w.start()
	w.await(a, b, Direct, 500*ms)
}

func TestMappedPortJoinsSymmetricNATs(t *testing.T) {
	w, a, b := match(t, 1, fair, simnet.Symmetric, simnet.Symmetric)
	w.Run(time.Minute)
	b.SetMapped(w.Now(), b.machine.MapPort())
	b.arm()
	w.await(a, b, Direct, 300*ms)
	w.holds(a, b, Direct, time.Minute)
}

func TestRelayOnlyShowsNoAddress(t *testing.T) {
	for _, nat := range []simnet.NAT{simnet.Public, simnet.PortRestricted} {
		w := newWorld(t, 1, fair)
		server := w.Add(simnet.Public, nil)
		a := w.add(nat, relayOnly, ipv6, func(_ *peer, c *Config) { c.STUN = []netip.AddrPort{server.Local()} })
		b := w.add(simnet.Public, ipv6)
		a.SetMapped(0, a.machine.MapPort())
		var relayedByA []byte
		w.Filter(func(from, to *simnet.Machine, datagram []byte) bool {
			if from == a.machine && to != w.node || to == a.machine && from != w.node {
				t.Fatalf("%v: a datagram passed between a and somebody other than the node", nat)
			}
			if _, inner, ok := relay.Unwrap(datagram); ok && to == b.machine && datagram[0] == wire.KindRelayed {
				datagram, _, _ = b.links[0].rx.open(bytes.Clone(inner), b.links[0].seen.Next())
				relayedByA = append(relayedByA, datagram...)
			}
			for _, secret := range append([]netip.AddrPort{a.mapped, a.node.public}, a.local...) {
				if to == b.machine && secret.IsValid() && bytes.Contains(datagram, secret.Addr().AsSlice()) {
					t.Fatalf("%v: b was told %v", nat, secret)
				}
			}
			return true
		})
		w.start()
		w.holds(a, b, Relay, 5*time.Second)
		a.machine.Renumber()
		w.holds(a, b, Relay, 20*time.Second)
		w.wantFlow(a, b)
		w.wantReason(a, b, RelayOnly)

		// A member that guesses the address learns nothing by trying it.
		punch := append([]byte{opPunch}, make([]byte, punchSize-1)...)
		packet, before := b.links[0].seal(w.Now(), &frame{control: true, body: punch}), a.links[0].stats
		a.receive(wire.Addr{AddrPort: b.machine.Local()}, packet[relay.HeaderSize:])
		if a.links[0].stats != before || len(relayedByA) < 1000 {
			t.Errorf("%v: a direct packet was taken, or only %d bytes were watched", nat, len(relayedByA))
		}
	}
}

// told returns all that one member has said to another through the relay, or that the node has.
func (w *world) told(to *peer, watch func()) (said []byte) {
	w.Filter(func(_, receiver *simnet.Machine, datagram []byte) bool {
		if _, inner, ok := relay.Unwrap(datagram); ok && receiver == to.machine && datagram[0] == wire.KindRelayed {
			datagram, _, _ = to.links[0].rx.open(bytes.Clone(inner), to.links[0].seen.Next())
		}
		if receiver == to.machine {
			said = append(said, datagram...)
		}
		return true
	})
	watch()
	return said
}

func TestPrivateAddressesGoOnlyToNeighbours(t *testing.T) {
	w := newWorld(t, 1, fair)
	a, b := w.add(simnet.Symmetric), w.add(simnet.Symmetric)
	said := w.told(b, func() {
		w.start()
		w.Run(10 * time.Second)
	})
	if private := a.local[0].Addr(); !private.IsPrivate() || bytes.Contains(said, private.AsSlice()) || !bytes.Contains(said, a.node.public.Addr().AsSlice()) {
		t.Errorf("b was told %v, or not %v", private, a.node.public)
	}
}
