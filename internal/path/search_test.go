package path

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

func TestProbingFindsThePort(t *testing.T) {
	for name, c := range map[string]emulate.Conditions{"clean": fair, "lossy": {Delay: 50 * ms, Jitter: 10 * ms, Loss: 0.1}} {
		var times []time.Duration
		for seed := range uint64(100) {
			w := newWorld(t, seed, c)
			nats := []simnet.NAT{simnet.Symmetric, simnet.PortRestricted}
			a, b := w.add(nats[seed%2]), w.add(nats[1-seed%2])
			w.start()
			w.Run(400 * ms)
			w.wantReason(a, b, Punching)
			w.await(a, b, Direct, 14*time.Second)
			times = append(times, w.Now())
			w.holds(a, b, Direct, 6*time.Second)
			if open := a.machine.Sockets() + b.machine.Sockets(); open > 1 {
				t.Errorf("%s, seed %d: %d extra sockets are open, want only one in use", name, seed, open)
			}
			a.Remove(b.self)
			b.Remove(a.self)
			if open := a.machine.Sockets() + b.machine.Sockets(); open != 0 {
				t.Errorf("%s, seed %d: %d extra sockets outlive the link", name, seed, open)
			}
		}
		slices.Sort(times)
		t.Logf("%s: direct after %v at the median, %v at the 90th percentile, %v at worst", name, times[50], times[90], times[99])
		if times[50] > 2*time.Second {
			t.Errorf("%s: too slow", name)
		}
	}
}

func TestProbingWithoutAHint(t *testing.T) {
	for name, disguise := range map[string]func(sym, cone *peer){
		"a cone that changes ports": func(_, cone *peer) { cone.machine.Rebind() },
		"a symmetric NAT that keeps its first port": func(sym, _ *peer) {
			sym.w.Run(100 * ms)
			sym.local[0] = netip.AddrPortFrom(sym.local[0].Addr(), sym.node.public.Port())
		},
		"few file descriptors": func(sym, _ *peer) { sym.machine.LimitSockets(100) },
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(10) {
				w := newWorld(t, seed, fair)
				a, b := w.add(simnet.Symmetric), w.add(simnet.PortRestricted)
				disguise(a, b)
				w.start()
				w.await(a, b, Direct, 15*time.Second)
				w.holds(a, b, Direct, 35*time.Second)
			}
		})
	}
}

func TestProbingIsPacedCappedAndAimed(t *testing.T) {
	w := newWorld(t, 1, fair)
	bystander := w.Add(simnet.Public, nil)
	a, b := w.add(simnet.PortRestricted), w.add(simnet.Symmetric, naming(bystander.Local()))
	w.shapeBoth(a.machine, b.machine, dead)
	w.start()
	for range 60 {
		b.links[0].search.pools = 0 // it never stops asking
		if packets, _ := w.rate(a.machine, b.machine, 1); packets > 530+poolSize {
			t.Fatalf("%v packets in the second before %v", packets, w.Now())
		}
	}
	if n := w.Sent(a.machine, b.machine).Packets; n < maxScan || n > maxScan+2*poolSize+100 {
		t.Errorf("%d packets in all, want about %d", n, maxScan)
	}
	if n := w.Sent(a.machine, bystander).Packets; n > namedPunches {
		t.Errorf("%d packets to an address that the node has not seen", n)
	}
}

func TestLinksShareOnePool(t *testing.T) {
	w := newWorld(t, 1, fair)
	a := w.add(simnet.Symmetric)
	for range 7 {
		w.add(simnet.PortRestricted)
	}
	w.start()
	most := 0
	if !w.RunUntil(func() bool {
		most = max(most, a.machine.Sockets())
		return !slices.ContainsFunc(w.peers[1:], func(p *peer) bool { return a.route(p) != Direct })
	}, 15*time.Second) {
		t.Error("not all direct")
	}
	if w.Run(5 * time.Second); most > poolSize+3*7 || a.machine.Sockets() != 7 {
		t.Errorf("%d sockets at most, and %d in the end", most, a.machine.Sockets())
	}
}

func TestNoProbingOnEitherSide(t *testing.T) {
	for _, nats := range [][2]simnet.NAT{{simnet.Symmetric, simnet.PortRestricted}, {simnet.PortRestricted, simnet.Symmetric}} {
		w := newWorld(t, 1, fair)
		a, b := w.add(nats[0], noProbing), w.add(nats[1])
		w.start()
		w.holds(a, b, Relay, 30*time.Second)
		w.wantReason(a, b, ProbingOff)
		if n := w.Sent(a.machine, b.machine).Packets + w.Sent(b.machine, a.machine).Packets; n > 150 {
			t.Errorf("%v: %d packets between them", nats, n)
		}
	}
}

func TestSTUNServerSparesHopelessProbing(t *testing.T) {
	w := newWorld(t, 1, fair)
	var answer *relay.Relay
	server := w.Add(simnet.Public, func(from wire.Addr, datagram []byte) { answer.Receive(w.Now(), from, datagram) })
	answer = relay.New(w.entropy, server)
	asking := func(_ *peer, c *Config) { c.STUN = []netip.AddrPort{server.Local()} }
	a, b, c := w.add(simnet.Symmetric, asking), w.add(simnet.Symmetric, asking), w.add(simnet.PortRestricted, asking)
	c.machine.Rebind()
	w.start()
	w.Run(2 * time.Second)
	w.wantReason(a, b, SymmetricNATs)
	w.await(a, c, Direct, 10*time.Second)
	if n := w.Sent(a.machine, b.machine).Packets; n > 50 || c.nat() != cone || w.Sent(a.machine, server).Packets != 1 {
		t.Errorf("%d packets between symmetric NATs; the cone takes itself for kind %d", n, c.nat())
	}
	w.wantNoDrops()
}

func TestRoutersThatTrackEarlyPunches(t *testing.T) {
	for _, c := range []struct {
		nat     simnet.NAT
		hops    int
		delay   time.Duration
		options []option
	}{
		{simnet.PortRestricted, 8, 25 * ms, nil},
		{simnet.PortRestricted, 1, 0, []option{tracking, noProbing}},      // only a short TTL helps
		{simnet.PortRestricted, 0, 5 * ms, []option{tracking, noProbing}}, // only crossing helps
		{simnet.Symmetric, 8, 25 * ms, []option{tracking}},
		{simnet.Symmetric, 1, 25 * ms, []option{tracking}},
		{simnet.Symmetric, 0, 25 * ms, nil},
	} {
		t.Run(fmt.Sprint(c.nat, c.hops, " hops"), func(t *testing.T) {
			var slowest time.Duration
			for seed := range uint64(10) {
				w := newWorld(t, seed, emulate.Conditions{Delay: c.delay, Loss: 0.02})
				w.SetHops(c.hops)
				a, b := w.add(c.nat, c.options...), w.add(simnet.PortRestricted, tracking)
				w.Run(200 * ms)
				a.machine.Send(wire.Addr{AddrPort: b.node.public}, []byte("too early"))
				w.Run(100 * ms)
				w.start()
				w.await(a, b, Direct, 15*time.Second)
				slowest = max(slowest, w.Now())
				w.holds(a, b, Direct, 35*time.Second)
				a.machine.Renumber()
				w.Run(time.Second)
				w.await(a, b, Direct, 15*time.Second)
				w.holds(a, b, Direct, 5*time.Second)
				if open := max(a.machine.Sockets(), b.machine.Sockets()); open > 1 {
					t.Errorf("seed %d: %d extra sockets", seed, open)
				}
			}
			t.Logf("direct after %v at worst", slowest)
		})
	}
}

func TestSearchRestartsAtAnyMoment(t *testing.T) {
	for _, nat := range []simnet.NAT{simnet.Symmetric, simnet.PortRestricted} {
		t.Run(fmt.Sprint(nat), func(t *testing.T) {
			for at := 300 * ms; at < 1200*ms; at += 30 * ms {
				w := newWorld(t, 1, fair)
				w.SetHops(1)
				a, b := w.add(nat, tracking), w.add(simnet.PortRestricted, tracking)
				w.Run(200 * ms)
				a.machine.Send(wire.Addr{AddrPort: b.node.public}, []byte("too early"))
				w.Run(100 * ms)
				w.start()
				w.Run(at)
				for _, l := range a.links {
					l.search.restart(w.Now())
				}
				w.await(a, b, Direct, 15*time.Second)
			}
		})
	}
}

func TestRoamingFindsANewHole(t *testing.T) {
	for name, move := range map[string]func(m *simnet.Machine){
		"renumbered": (*simnet.Machine).Renumber, "rebound": (*simnet.Machine).Rebind,
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(16) {
				w, a, b := match(t, seed, fair, simnet.PortRestricted, []simnet.NAT{simnet.PortRestricted, simnet.Symmetric}[seed%2])
				for range 3 {
					w.await(a, b, Direct, 8*time.Second)
					move(w.peers[seed/2%2].machine)
					w.Run(2 * time.Second)
				}
				w.await(a, b, Direct, 8*time.Second)
				w.node.Remove()
				w.holds(a, b, Direct, 35*time.Second)
				if gap := max(a.worstGap, b.worstGap); gap > 300*ms {
					t.Errorf("seed %d: a gap of %v", seed, gap)
				}
			}
		})
	}
}

func TestRoamingOntoTheSameLAN(t *testing.T) {
	for _, nat := range []simnet.NAT{simnet.PortRestricted, simnet.Symmetric} {
		w, a, b := match(t, 1, fair, nat, nat)
		w.Run(time.Minute)
		b.machine.MoveBeside(a.machine)
		b.SetLocal(w.Now(), []netip.AddrPort{b.machine.Local()})
		b.arm()
		w.Run(500 * ms)
		w.holds(a, b, Direct, 5*time.Second)
		if rtt := a.Link(w.Now(), b.self).RTT; rtt > 2*ms {
			t.Errorf("%v: a round trip of %v", nat, rtt)
		}
	}
}
