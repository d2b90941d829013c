package replica_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// countPresses has each of these players give the inputs 1 to 120 in turn, and every body count those that
// are higher than all before.
func (k *track) countPresses(pressers ...*runner) {
	for _, r := range k.runners {
		r.rule = func(step *replica.Step, e replica.Entity) {
			s, has := sheets.Get(r.w, e)
			if in := step.Input(e); has && len(in) > 0 && int32(in[0]) > s.B {
				k.ok(sheets.Set(r.w, e, sheet{A: s.A + 1, B: int32(in[0])}))
			}
		}
		k.ok(sheets.Set(k.runners[0].w, r.own, sheet{}))
	}
	k.Run(time.Second)
	for _, r := range pressers {
		from := r.w.Tick()
		r.pad = func() int8 {
			if n := (r.w.Tick() - from) / 2; n <= 120 {
				return int8(n)
			}
			return 0
		}
	}
}

func TestInputsOutliveTheHost(t *testing.T) {
	for _, delay := range []time.Duration{10 * ms, 100 * ms} {
		for name, lose := range map[string]func(*runner) error{
			"a crash":  func(r *runner) error { r.Kill(); return nil },
			"Close":    func(r *runner) error { return r.Close() },
			"HandOver": func(r *runner) error { return r.HandOver(-1) },
		} {
			t.Run(fmt.Sprint(name, " at ", delay), func(t *testing.T) {
				k := newTrack(t, setup{Conditions: p2p.Conditions{Delay: delay, Loss: 0.02}})
				guests := k.runners[1:] // one of them is the next host
				k.countPresses(guests...)
				k.Run(time.Second)
				k.ok(lose(k.runners[0]))
				k.Run(8 * time.Second)
				for _, r := range guests {
					if s, _ := sheets.Get(guests[0].w, r.own); s.A < 118 {
						t.Errorf("%d of the 120 inputs of peer %d were applied", s.A, r.Room.Peer())
					}
				}
			})
		}
	}
}

func TestARewindKeepsSetsBetweenTicks(t *testing.T) {
	k := newTrack(t, setup{Conditions: far, Options: replica.Options{Rewind: 250 * ms}})
	host, a := k.runners[0], k.runners[1]
	a.pad = func() int8 { return int8(a.w.Tick()%5 - 2) }
	k.Shape(a.Peer, host.Peer, p2p.Conditions{Delay: 50 * ms, BurstLoss: 0.2, BurstLength: 6})
	for range 200 {
		s, _ := sheets.Get(host.w, a.own)
		score, _ := sheets.Singleton(host.w)
		k.ok(sheets.Set(host.w, a.own, sheet{A: s.A + 1}))
		k.ok(sheets.SetSingleton(host.w, sheet{A: score.A + 1}))
		k.Run(37 * ms)
	}
	s, _ := sheets.Get(host.w, a.own)
	if score, _ := sheets.Singleton(host.w); s.A != 200 || score.A != 200 || host.w.Stats().Replayed == 0 {
		t.Errorf("%d and %d of 200 Sets were kept, with %+v", s.A, score.A, host.w.Stats())
	}
}

func TestWhatAnInheritedEntityDoesWhileItCatchesUpStands(t *testing.T) {
	k, host, a, b := running(t)
	targets, hits := map[*runner]replica.Entity{}, 0
	for _, r := range []*runner{a, b} {
		targets[r] = must(r.w.Spawn(replica.Spawn{}))
		k.ok(sheets.Set(r.w, targets[r], sheet{}))
		r.rule = func(step *replica.Step, e replica.Entity) {
			if s, _ := sheets.Get(r.w, targets[r]); e == a.own && step.Replay && !step.Predicted {
				hits++
				k.ok(sheets.Set(r.w, targets[r], sheet{A: s.A + 1}))
			}
		}
	}
	k.Run(time.Second)
	host.Kill()
	k.Run(3 * time.Second)
	successor := k.runners[a.Lobby().Host]
	if s, _ := sheets.Get(successor.w, targets[successor]); hits < 20 || int(s.A) != hits {
		t.Errorf("%d of %d hits stand", s.A, hits)
	}
}

func TestUnevenFramesCostNoCorrection(t *testing.T) {
	for _, rate := range []int{15, 60} {
		k := newTrack(t, setup{rate: rate})
		random, period := rand.New(rand.NewPCG(1, 2)), time.Second/time.Duration(rate)
		for _, r := range k.runners {
			var was, late time.Duration
			r.wait = func() time.Duration {
				was, late = late, time.Duration(random.Int64N(int64(period)))
				return period + late - was
			}
		}
		k.zigzag()
		k.Run(5 * time.Second)
		k.watch()
		if k.Run(30 * time.Second); k.runners[1].corrections()+k.runners[2].corrections() > 2 {
			t.Errorf("at %d Hz, %d and %d corrections", rate, k.runners[1].corrections(), k.runners[2].corrections())
		}
	}
}
