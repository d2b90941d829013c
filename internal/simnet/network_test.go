package simnet

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/wire"
)

var harsh = emulate.Conditions{Delay: 40 * ms, Jitter: 15 * ms, Loss: 0.1, BurstLoss: 0.1, Duplicate: 0.1, Reorder: 0.1}

func TestTimersFireByTimeThenOrderOfSetting(t *testing.T) {
	type setting struct {
		timer int
		at    time.Duration
	}
	n, rng := New(1, clean), rand.New(rand.NewPCG(1, 2))
	var got, want []setting
	timers := make([]*Timer, 200)
	for i := range timers {
		timers[i] = n.NewTimer(func() { got = append(got, setting{i, n.Now()}) })
	}
	for range 2000 {
		s := setting{rng.IntN(len(timers)), time.Duration(rng.IntN(30) - 5)}
		want = slices.DeleteFunc(want, func(old setting) bool { return old.timer == s.timer })
		if rng.IntN(4) == 0 {
			timers[s.timer].Stop()
			continue
		}
		timers[s.timer].Reset(s.at)
		want = append(want, setting{s.timer, max(s.at, 0)})
	}
	slices.SortStableFunc(want, func(a, b setting) int { return cmp.Compare(a.at, b.at) })
	if n.Run(24); !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestRunUntilStopsAtTheEventOrTheLimit(t *testing.T) {
	n, fired := New(1, clean), false
	n.NewTimer(func() { fired = true }).Reset(30 * ms)
	done := func() bool { return fired }
	if n.RunUntil(done, 20*ms) || n.Now() != 20*ms {
		t.Errorf("at the limit: fired %v at %v", fired, n.Now())
	}
	if !n.RunUntil(done, 20*ms) || n.Now() != 30*ms {
		t.Errorf("at the event: fired %v at %v", fired, n.Now())
	}
}

// stream sends 500 numbered datagrams across a harsh network.
func stream(seed uint64, nat NAT, tcp bool) []arrival {
	n := New(seed, harsh)
	home, server := newStation(n, nat), newStation(n, Public)
	for i := range 500 {
		home.Send(wire.Addr{AddrPort: server.Local(), TCP: tcp}, []byte(strconv.Itoa(i)))
		n.Run(16 * ms)
	}
	n.Run(time.Minute)
	return server.got
}

func TestASeedRepeatsExactly(t *testing.T) {
	first := stream(7, Symmetric, false)
	if !slices.Equal(first, stream(7, Symmetric, false)) {
		t.Error("one seed gave two runs")
	}
	if slices.Equal(first, stream(8, Symmetric, false)) {
		t.Error("two seeds gave one run")
	}
}

func TestTCPTurnsLossIntoDelay(t *testing.T) {
	if got := stream(1, UDPBlocked, false); len(got) > 0 {
		t.Errorf("%d datagrams passed a block on UDP", len(got))
	}
	got, worst := stream(1, UDPBlocked, true), time.Duration(0)
	for i, a := range got {
		if a.text != strconv.Itoa(i) || !a.from.TCP {
			t.Fatalf("arrival %d is %+v", i, a)
		}
		worst = max(worst, a.at-time.Duration(i)*16*ms)
	}
	if len(got) != 500 || worst < 4*harsh.Delay {
		t.Errorf("%d arrived, the slowest in %v", len(got), worst)
	}
}

func TestShapeCutsOneDirection(t *testing.T) {
	for _, tcp := range []bool{false, true} {
		n := New(1, clean)
		a, b := newStation(n, Public), newStation(n, Public)
		n.Shape(a.Machine, b.Machine, emulate.Conditions{Loss: 1})
		_, there := a.reaches(b, wire.Addr{AddrPort: b.Local(), TCP: tcp})
		_, back := b.reaches(a, wire.Addr{AddrPort: a.Local(), TCP: tcp})
		if there || !back {
			t.Errorf("TCP %v: there %v, back %v", tcp, there, back)
		}
	}
}

func TestLostDatagramsAreCounted(t *testing.T) {
	n := New(1, clean)
	a, b := newStation(n, Public), newStation(n, Public)
	n.Filter(func(from, to *Machine, datagram []byte) bool {
		return from == a.Machine && to == b.Machine && len(datagram) != 1
	})
	for _, size := range []int{1, wire.MaxDatagram, wire.MaxDatagram + 1} {
		a.Send(b.addr(), make([]byte, size))
	}
	a.Send(wire.Addr{}, nil)
	if n.Run(time.Second); len(b.got) != 1 || len(b.got[0].text) != wire.MaxDatagram {
		t.Errorf("%d arrived; want only the largest that fits", len(b.got))
	}
	if got, want := n.Sent(a.Machine, b.Machine), (Traffic{3, 2 + 2*wire.MaxDatagram + 3*28}); got != want {
		t.Errorf("counted %+v, want %+v", got, want)
	}
}

// mesh returns a function that plays one frame of 16 players behind NATs, each
// sending to all the others: 240 packets.
func mesh() (frame func(), received *int) {
	n, received := New(1, harsh), new(int)
	machines, addrs := make([]*Machine, 16), make([]wire.Addr, 16)
	for i := range machines {
		machines[i] = n.Add(PortRestricted, func(wire.Addr, []byte) { *received++ })
		addrs[i].AddrPort = endpointAt(machines[i].router.ip, machines[i].main.port).addrPort()
	}
	datagram := make([]byte, 40)
	frame = func() {
		for i, m := range machines {
			for j, to := range addrs {
				if i != j {
					m.Send(to, datagram)
				}
			}
		}
		n.Run(time.Second / 60)
	}
	for range 600 {
		frame()
	}
	return frame, received
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	frame, received := mesh()
	if allocs := testing.AllocsPerRun(100, frame); allocs != 0 || *received < 700*200 {
		t.Errorf("%v allocations a frame, %d packets received", allocs, *received)
	}
}

func BenchmarkMesh(b *testing.B) {
	frame, _ := mesh()
	for b.Loop() {
		frame()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/240, "ns/packet")
}
