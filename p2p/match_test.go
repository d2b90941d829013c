package p2p_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

func TestSeededMatchesAgreeWithOfflineRun(t *testing.T) {
	weather := []p2p.Conditions{
		{},
		lossy,
		{Delay: 100 * ms, Jitter: 20 * ms, Loss: 0.2},
		{Delay: 30 * ms, Jitter: 25 * ms, BurstLoss: 0.1, BurstLength: 5, Duplicate: 0.1, Reorder: 0.1},
	}
	for seed := range uint64(28) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			rules := p2p.Rules{Players: 2 + int(seed%7), InputDelay: []int{0, p2p.None, 4}[seed%3], SaveConfirmedOnly: seed%5 == 0}
			tb := newTable(t, seed, weather[seed%4], rules)
			tb.advances(300, 10*time.Second, tb.players...)
		})
	}
}

func TestSameSeedSameRun(t *testing.T) {
	run := func(seed uint64) p2p.Stats {
		tb := newTable(t, seed, lossy, p2p.Rules{Players: 3})
		tb.Run(5 * time.Second)
		return tb.players[2].Stats()
	}
	if a, b := run(7), run(7); !reflect.DeepEqual(a, b) || reflect.DeepEqual(a, run(8)) {
		t.Errorf("seed 7 gave %+v, then %+v, or the same as seed 8", a, b)
	}
}

func TestStartsRelayedAndGoesDirectWhereItCan(t *testing.T) {
	for nat, want := range map[p2ptest.NAT][]p2p.Path{
		p2ptest.PortRestricted: {p2p.Relay, p2p.Direct},
		p2ptest.Symmetric:      {p2p.Relay},
	} {
		tb := &table{Network: p2ptest.New(1, clean), t: t}
		a := tb.host(p2ptest.Machine{NAT: nat}, options, p2p.Rules{})
		b := tb.join(p2ptest.Machine{NAT: nat}, options)
		tb.untilPlaying(a, b)
		tb.advances(590, 10*time.Second, a, b)
		var got []p2p.Path
		for _, e := range a.saw(p2p.PathChanged) {
			got = append(got, e.Path)
		}
		if stats := a.Stats().Peers[0]; !slices.Equal(slices.Compact(got), want) || stats.Path != want[len(want)-1] || stats.RTT < 50*ms || stats.RTT > 101*ms {
			t.Errorf("NAT %v: paths %v, want %v; %+v", nat, got, want, stats)
		}
	}
}

type tally struct{ sum [1]byte }

func (g *tally) Save(buf []byte) []byte  { return append(buf, g.sum[0]) }
func (g *tally) Load(state []byte) error { g.sum[0] = state[0]; return nil }
func (g *tally) Step(s p2p.Step) {
	for _, input := range s.Inputs {
		for _, b := range input {
			g.sum[0] += b
		}
	}
}

func TestSteadyFrameSendsOnePacketAndAllocatesNothing(t *testing.T) {
	for _, rules := range []p2p.Rules{{Players: 2}, {Players: 4}, {Players: 4, Topology: p2p.Served}} {
		tb := newTable(t, 1, lossy, rules)
		for _, p := range tb.players {
			p.Play(&tally{}, inputs.Input, nil)
		}
		tb.Run(20 * time.Second)
		a, b := tb.players[0], tb.players[1]
		before, _ := tb.Sent(a.Peer, b.Peer)
		if allocs := testing.AllocsPerRun(9, func() { tb.Run(time.Second) }); allocs != 0 {
			t.Errorf("%+v: %v allocations a second", rules, allocs)
		}
		// With more players the host also forwards the probes of their standby paths.
		if after, _ := tb.Sent(a.Peer, b.Peer); after-before < 598 || after-before > 602+20*(rules.Players-2) || a.Err() != nil {
			t.Errorf("%+v: %d packets in 600 frames; %v", rules, after-before, a.Err())
		}
	}
}

func TestDesyncIsReportedOnBothSides(t *testing.T) {
	net := p2ptest.New(1, lossy)
	a, _ := net.Host(p2ptest.Machine{}, options, p2p.Rules{})
	b, _ := net.Join(p2ptest.Machine{}, options, a.Code())
	var got []p2p.Event
	for i, p := range []*p2ptest.Peer{a, b} {
		p.Play(&tally{sum: [1]byte{byte(i)}}, inputs.Input, func(tick p2p.Tick) {
			got = append(got, slices.DeleteFunc(tick.Events, func(e p2p.Event) bool { return e.Type != p2p.Desync })...)
		})
	}
	net.Run(3 * time.Second)
	if len(got) != 2 || got[0].Frame != 0 || got[1].Frame != 0 || got[0].Peer != 1 || got[1].Peer != 1 {
		t.Errorf("%+v", got)
	}
}

func TestOutagePausesAndResumes(t *testing.T) {
	tb := newTable(t, 1, clean, p2p.Rules{})
	a, b := tb.players[0], tb.players[1]
	tb.Run(2 * time.Second)
	tb.Partition(b.Peer)
	tb.Run(3 * time.Second)
	if a.tick.Status != p2p.Stalled || b.tick.Status != p2p.Stalled {
		t.Fatalf("%v and %v during the outage", a.tick.Status, b.tick.Status)
	}
	tb.Heal()
	tb.advances(110, 2*time.Second, a, b)
}

func TestSilentPlayerOfTwoHasLeftAtTheTimeout(t *testing.T) {
	for name, lose := range map[string]func(*player){"dies": (*player).Kill, "freezes": func(p *player) { p.Freeze(time.Hour) }} {
		for victim := range 2 {
			t.Run(fmt.Sprint(name, victim), func(t *testing.T) {
				tb := newTable(t, 1, clean, p2p.Rules{})
				tb.Run(time.Second)
				lost, p := tb.Now(), tb.players[1-victim]
				lose(tb.players[victim])
				tb.until("told", 5300*ms, func() bool { return len(p.saw(p2p.Left)) > 0 })
				if left := p.saw(p2p.Left)[0]; left.Seat != victim || left.Reason != "timeout" || tb.Now()-lost < 4900*ms {
					t.Errorf("after %v: %+v", tb.Now()-lost, left)
				}
				tb.advances(55, time.Second, p)
			})
		}
	}
}

func TestStreamResetsLoseNothing(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, lossy), t: t}
	tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 4})
	for range 3 {
		tb.join(p2ptest.Machine{}, options)
		for _, p := range tb.players {
			p.ResetStreams()
			tb.Run(70 * ms)
		}
	}
	tb.untilPlaying(tb.players...)
	tb.advances(250, 5*time.Second, tb.players...)
}
