package path

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

func TestCutAndRepair(t *testing.T) {
	// With an input delay of 2 and a window of 8, a gap of 141 ms stalls no frame.
	for name, limit := range map[string]time.Duration{"both ways": 141 * ms, "one way": 141*ms + 2*tick} {
		t.Run(name, func(t *testing.T) {
			var gap, back time.Duration
			for seed := range uint64(14) {
				w, a, b := homes(t, seed, fair)
				w.Shape(a.machine, b.machine, dead)
				if name == "both ways" {
					w.Shape(b.machine, a.machine, dead)
				}
				w.await(a, b, Relay, time.Second)
				w.Run(3*time.Second + time.Duration(seed)*41*ms)
				w.await(a, b, Relay, 0)
				w.wantReason(a, b, DirectFailed)
				w.shapeBoth(a.machine, b.machine, fair)
				repaired := w.Now()
				w.await(a, b, Direct, 2*time.Second)
				gap, back = max(gap, a.worstGap, b.worstGap), max(back, w.Now()-repaired)
				w.wantNoDrops()
			}
			t.Logf("longest gap %v, direct again within %v", gap, back)
			if gap > limit {
				t.Errorf("want a gap of at most %v", limit)
			}
		})
	}
}

func TestPatienceFollowsTheTickRate(t *testing.T) {
	for _, every := range []time.Duration{time.Second / 10, time.Second / 240} {
		w, a, b := homes(t, 1, fair)
		w.play(every)
		w.Run(3 * time.Second)
		if packets, _ := w.rate(a.machine, w.node, 10); packets > 3 {
			t.Errorf("a tick of %v: %.1f packets a second to the node", every, packets)
		}
		b.worstGap = 0
		w.shapeBoth(a.machine, b.machine, dead)
		w.await(a, b, Relay, 2*time.Second)
		if limit := max(every*7/2, minPatience) + every + 51*ms; b.worstGap > limit {
			t.Errorf("a tick of %v: a gap of %v, want at most %v", every, b.worstGap, limit)
		}
	}
}

func TestRouteThatDropsOnlyDataIsAbandoned(t *testing.T) {
	w, a, b := homes(t, 1, fair)
	data := headerSize + 1 + len(a.payload) + tagSize
	w.Filter(func(from, to *simnet.Machine, datagram []byte) bool {
		return from == w.node || to == w.node || len(datagram) < data
	})
	w.await(a, b, Relay, 2*time.Second)
	if w.RunUntil(func() bool { return a.route(b) != Relay || b.route(a) != Relay }, 30*time.Second) {
		t.Errorf("went back to the direct route at %v", w.Now())
	}
	if b.worstGap > 200*ms {
		t.Errorf("a gap of %v", b.worstGap)
	}
}

func TestOutage(t *testing.T) {
	for _, nat := range []simnet.NAT{simnet.PortRestricted, simnet.Symmetric} {
		w, a, b := match(t, 1, fair, nat, nat)
		before := a.route(b)
		w.Filter(func(from, to *simnet.Machine, _ []byte) bool { return from != b.machine && to != b.machine })
		w.Run(4 * time.Second)
		w.await(a, b, None, 0)
		w.Filter(nil)
		over := w.Now()
		if !w.RunUntil(func() bool { return a.lastGot > over && b.lastGot > over }, 50*ms+tick) {
			t.Errorf("%v: traffic did not resume at once", nat)
		}
		w.Run(time.Second)
		w.await(a, b, before, 0)
	}
}

func TestRoaming(t *testing.T) {
	for seed := range uint64(10) {
		w, a, b := homes(t, seed, fair)
		old := b.Node(w.Now()).Public
		b.machine.Renumber()
		w.Run(2 * time.Second)
		w.await(a, b, Direct, 0)
		if gap := max(a.worstGap, b.worstGap); gap > 250*ms || w.Now()-min(a.lastGot, b.lastGot) > tick {
			t.Errorf("seed %d: a gap of %v", seed, gap)
		}
		if n := b.Node(w.Now()); !n.Bound || n.Public == old {
			t.Errorf("seed %d: %+v after leaving %v", seed, n, old)
		}
	}
}

func TestDirectMatchOutlivesTheNode(t *testing.T) {
	w, a, b := homes(t, 1, fair)
	w.node.Remove()
	if packets, _ := w.rate(a.machine, w.node, 60); packets >= 6 {
		t.Errorf("%.1f packets a second to a dead node", packets)
	}
	w.await(a, b, Direct, 0)
	if b.worstGap > tick || a.Node(w.Now()).Bound {
		t.Errorf("a gap of %v; %+v", b.worstGap, a.Node(w.Now()))
	}
}

func TestIdleLinkStaysWarm(t *testing.T) {
	for _, nat := range []simnet.NAT{simnet.PortRestricted, simnet.Symmetric} {
		w, a, b := match(t, 1, fair, nat, nat)
		want := a.route(b)
		a.frame.Stop()
		b.frame.Stop()
		if w.RunUntil(func() bool { return a.route(b) != want }, 5*time.Minute) {
			t.Fatalf("%v: the route became %v at %v", nat, a.route(b), w.Now())
		}
		if packets, _ := w.rate(a.machine, b.machine, 10); packets > 2 {
			t.Errorf("%v: %.1f packets a second on an idle link", nat, packets)
		}
		w.Filter(func(_, to *simnet.Machine, _ []byte) bool { return want == Relay || to != w.node })
		a.Send(w.Now(), b.self, Stream, []byte("still there?"))
		w.Run(50 * ms)
		if len(b.pieces) != 1 {
			t.Errorf("%v: got %v", nat, b.pieces)
		}
	}
}

func TestBudget(t *testing.T) {
	lossy := emulate.Conditions{Delay: 50 * ms, Jitter: 5 * ms, Loss: 0.05}
	w, a, b := homes(t, 1, lossy)
	packets, size := w.rate(a.machine, b.machine, 60)
	// Headers, our 6 bytes and the tag on each payload, and two probes a second.
	if limit := 60*float64(28+6+16+len(a.payload)) + 2*probeSize; packets > 60.1 || size > limit+2 {
		t.Errorf("%.1f packets and %.0f bytes a second, want 60 and %.0f", packets, size, limit)
	}
	s := b.Link(w.Now(), a.self)
	if s.Loss < 0.02 || s.Loss > 0.08 || (s.RTT-100*ms).Abs() > 5*ms || s.Jitter == 0 {
		t.Errorf("measured %+v on %+v", s, lossy)
	}
	for _, players := range []int{2, 4, 8} {
		w = newWorld(t, 1, lossy)
		for range players {
			a = w.add(simnet.PortRestricted)
		}
		w.connect()
		w.play(tick)
		w.Run(5 * time.Second)
		packets, _ = w.rate(a.machine, w.node, 20)
		t.Logf("%d players: %.1f packets a second to the node", players, packets)
		if packets >= 6 {
			t.Error("want under 6")
		}
	}
}

func TestHeavyLossKeepsTheDirectRoute(t *testing.T) {
	w, a, b := homes(t, 1, emulate.Conditions{Delay: 100 * ms, Jitter: 20 * ms, Loss: 0.2, Reorder: 0.02})
	if w.RunUntil(func() bool { return a.route(b) != Direct || b.route(a) != Direct }, 2*time.Minute) {
		t.Errorf("left it at %v", w.Now())
	}
	w.wantNoDrops()
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	for _, nat := range []simnet.NAT{simnet.PortRestricted, simnet.Symmetric} {
		w, a, b := match(t, 1, fair, nat, nat)
		a.got, b.got = nil, nil
		if n := testing.AllocsPerRun(1, func() { w.Run(20 * time.Second) }); n != 0 {
			t.Errorf("%v: %v allocations", nat, n)
		}
	}
}

func TestByteCountsMatchTheWire(t *testing.T) {
	w := newWorld(t, 1, emulate.Conditions{})
	a, b := w.add(simnet.Symmetric), w.add(simnet.Symmetric)
	var sent, forwarded uint64
	w.Filter(func(from, to *simnet.Machine, datagram []byte) bool {
		switch kind, size := datagram[0], uint64(len(datagram))+28; {
		case from == a.machine && (kind == wire.KindRelayed || kind == wire.KindSealed):
			sent += size
		case to == b.machine && kind == wire.KindRelayed:
			forwarded += size
		}
		return true
	})
	w.connect()
	w.play(tick)
	w.Run(time.Second)
	if out, in := a.Link(w.Now(), b.self).BytesSent, b.Link(w.Now(), a.self).BytesReceived; out != sent || in != forwarded {
		t.Errorf("counted %d sent and %d received; the wire carried %d and %d", out, in, sent, forwarded)
	}
}

func TestRecoversFromAnyRunOfFaults(t *testing.T) {
	weather := emulate.Conditions{Delay: 40 * ms, Jitter: 10 * ms, Loss: 0.1, Duplicate: 0.02, Reorder: 0.02}
	pairs := [][2]simnet.NAT{
		{simnet.PortRestricted, simnet.PortRestricted}, {simnet.AddressRestricted, simnet.Symmetric}, {simnet.Public, simnet.Symmetric},
	}
	for seed := range uint64(60) {
		rng, nats := rand.New(rand.NewPCG(seed, 0)), pairs[seed%3]
		w, a, b := match(t, seed, weather, nats[0], nats[1])
		machines := []*simnet.Machine{a.machine, b.machine, w.node}
		for range 12 {
			w.Shape(machines[rng.IntN(3)], machines[rng.IntN(3)], []emulate.Conditions{dead, weather}[rng.IntN(2)])
			if rng.IntN(6) == 0 {
				machines[rng.IntN(2)].Renumber()
			}
			w.Run(time.Duration(rng.Int64N(int64(6 * time.Second))))
		}
		for i, m := range machines {
			w.shapeBoth(m, machines[(i+1)%3], weather)
		}
		w.Run(time.Second)
		if w.Now()-min(a.lastGot, b.lastGot) > 200*ms {
			t.Errorf("seed %d: no traffic a second after the last fault", seed)
		}
		if !w.RunUntil(func() bool { return a.route(b) == Direct && b.route(a) == Direct }, 20*time.Second) {
			t.Errorf("seed %d: the routes stay %v and %v", seed, a.route(b), b.route(a))
		}
	}
}
