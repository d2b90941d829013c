package lockstep_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/lockstep"
)

// meanLead samples how many frames a is truly ahead of b, for 20 s.
func meanLead(tb *table, a, b *player) float64 {
	const samples = 20_000
	sum := 0
	for range samples {
		tb.Run(ms)
		sum += a.game.Frame() - b.game.Frame()
	}
	return float64(sum) / samples
}

func TestCommonStart(t *testing.T) {
	tb := newTable(t, 1, clean, lockstep.Config{Rules: usual, Seats: []int{0, 1, 2}})
	tb.shape(tb.players[0], tb.players[2], emulate.Conditions{Delay: 120 * ms})
	tb.players[1].timer.Reset(3 * time.Second) // it is still loading
	tb.Run(5 * time.Second)
	for _, p := range tb.players {
		if apart := (p.began - tb.players[0].began).Abs(); p.began < 3*time.Second || apart > frame {
			t.Errorf("peer %d began at %v, %v from the leader", p.config.Self, p.began, apart)
		}
	}
}

func TestFastClockLeadsByLittle(t *testing.T) {
	for _, delay := range []time.Duration{0, 50 * ms, 110 * ms} {
		for _, fixed := range []bool{false, true} {
			t.Run(fmt.Sprint(delay, " fixed tick ", fixed), func(t *testing.T) {
				tb, a, b := duel(t, emulate.Conditions{Delay: delay, Jitter: delay / 10, Loss: 0.05}, usual, 2)
				a.rate = 1.01
				limit := 0.25
				if fixed {
					a.wait, b.wait, limit = every(frame), every(frame), 0.75
				}
				tb.fullSpeed()
				lead := meanLead(tb, a, b)
				t.Log(lead, a.Stats(), b.Stats())
				if math.Abs(lead) > limit {
					t.Errorf("a lead of %.2f frames", lead)
				}
				if x, y := a.Stats().ReplayedFrames, b.Stats().ReplayedFrames; delay > 100*ms && (x > y*4/3 || y > x*4/3) {
					t.Errorf("%d frames replayed on one side, %d on the other", x, y)
				}
			})
		}
	}
}

func TestFixedTickWithUnsteadyCallsLosesFewInputs(t *testing.T) {
	tb, a, _ := duel(t, lossy, usual, 2)
	rng, late := rand.New(rand.NewPCG(1, 1)), time.Duration(0)
	a.wait = func(time.Duration) time.Duration {
		was := late
		late = time.Duration(rng.Int64N(int64(frame / 3)))
		return frame + late - was
	}
	tb.Run(2 * time.Second)
	lost := a.calls - a.taken
	tb.fullSpeed()
	if lost = a.calls - a.taken - lost; lost > 3 {
		t.Errorf("%d inputs not taken", lost)
	}
}

func TestBurstsOfCallsEachGiveTheirInput(t *testing.T) {
	tb, a, _ := duel(t, clean, usual, 2)
	a.wait = func(time.Duration) time.Duration {
		if a.calls%3 == 0 {
			return 3*frame - 2*ms
		}
		return ms
	}
	tb.Run(5 * time.Second)
	lost := a.calls - a.taken
	tb.fullSpeed()
	if lost = a.calls - a.taken - lost; lost > 3 {
		t.Errorf("%d inputs not taken", lost)
	}
}

func TestDrawingRateDiffersFromTickRate(t *testing.T) {
	for _, c := range []struct{ ticks, draws int }{{240, 60}, {240, 30}, {60, 30}, {60, 45}, {60, 144}, {10, 60}, {60, 1000}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			tb, a, b := duel(t, lossy, lockstep.Rules{TickRate: c.ticks, Window: 40}, 2)
			a.wait = every(time.Second / time.Duration(c.draws))
			b.wait = a.wait
			tb.fullSpeed()
			if got, want := a.packets/22, min(c.ticks, c.draws); got > want {
				t.Errorf("%d packets a second, want %d", got, want)
			}
		})
	}
}

func TestUnevenCallsKeepFullSpeed(t *testing.T) {
	for _, c := range []struct {
		ticks int
		gaps  []time.Duration
	}{
		{240, []time.Duration{8 * ms, 25 * ms}},
		{240, []time.Duration{16 * ms, 16 * ms, 50 * ms}},
		{120, []time.Duration{0, 40 * ms}},
		{60, []time.Duration{0, 100 * ms}},
		{30, []time.Duration{300 * ms}},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			tb, a, _ := duel(t, lossy, lockstep.Rules{TickRate: c.ticks, Window: 40}, 2)
			a.wait = func(time.Duration) time.Duration { return c.gaps[a.calls%len(c.gaps)] }
			tb.fullSpeed()
		})
	}
}

func TestFrozenGameResumesWithoutBurst(t *testing.T) {
	for _, freeze := range []time.Duration{150 * ms, 4 * time.Second} {
		tb, a, b := duel(t, clean, usual, 2)
		tb.Run(2 * time.Second)
		a.timer.Reset(tb.Now() + freeze)
		was := a.game.Frame()
		a.watch = func(tick lockstep.Tick) {
			if tick.Frame-was > 3 || len(tick.Requests) > 2*(8+3)+1 {
				t.Fatalf("after %v: from frame %d to %d in %d requests", freeze, was, tick.Frame, len(tick.Requests))
			}
			was = tick.Frame
		}
		tb.Run(freeze + 3*time.Second)
		if lead := meanLead(tb, a, b); math.Abs(lead) > 0.25 {
			t.Errorf("after %v: a lead of %.2f", freeze, lead)
		}
	}
}

func TestRoundTripLeavesOutTheFarSidesDelay(t *testing.T) {
	tb, a, b := duel(t, clean, lockstep.Rules{TickRate: 10, Window: 8}, 0)
	b.wait = every(200 * ms)
	tb.Run(20 * time.Second)
	if got := a.Peer(1); (got.RTT-100*ms).Abs() > ms || got.Jitter > ms {
		t.Errorf("%+v, want 100 ms", got)
	}
}
