package conduit

import (
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
)

func TestRandomLossLeavesTheFullBudget(t *testing.T) {
	radio := emulate.Conditions{Delay: 50 * ms, Jitter: 15 * ms, Loss: 0.05, BurstLoss: 0.03}
	for seed, hz := range []int{10, 60, 240} {
		for _, c := range []emulate.Conditions{lossy, radio} {
			for _, use := range [][2]bool{{true, false}, {false, true}, {true, true}} {
				w := newWorld(t, uint64(seed), hz, 0, c)
				w.flood(use[0], use[1])
				w.run(time.Second)
				sent, tails, messages := w.rates(20 * time.Second)
				if share := sent / defaultBudget; share < 0.95 || share > 1.01 {
					t.Errorf("%d Hz, %+v, %v: %.2f of the budget", hz, c, use, share)
				}
				if use[0] && tails < 0.4*sent || use[1] && messages < 0.4*sent {
					t.Errorf("%d Hz, %v: of %.0f, tails got %.0f and messages %.0f", hz, use, sent, tails, messages)
				}
			}
		}
	}
}

func TestAFullWindowStarvesNeither(t *testing.T) {
	w := newWorld(t, 1, 60, 64<<20, lossy)
	w.flood(true, true)
	w.run(time.Second)
	sent, tails, messages := w.rates(2 * time.Second)
	t.Logf("of %.0f, tails got %.0f and messages %.0f", sent, tails, messages)
	if sent < 6e6 || min(tails, messages) < 0.1*sent {
		t.Fail()
	}
}

func TestBackOffAndRecovery(t *testing.T) {
	const neck = 50_000
	for seed, hz := range []int{10, 60, 240} {
		for _, queue := range []time.Duration{100 * ms, 300 * ms, 2 * time.Second} {
			for _, budget := range []int{defaultBudget, 2 << 20} {
				w := newWorld(t, uint64(seed), hz, budget, lossy)
				w.a.neck, w.a.queue = neck, queue
				w.flood(true, false)
				w.run(15 * time.Second)
				var waited time.Duration
				w.a.each = func() { waited += max(w.a.free-w.now, 0) }
				sent, tails, _ := w.rates(30 * time.Second)
				waited /= time.Duration(30 * hz)
				t.Logf("%d Hz, queue %v, budget %d: sent %.2f, through %.2f, waited %v", hz, queue, budget, sent/neck, tails/neck, waited)
				if sent > 1.25*neck || tails < 0.7*neck || waited > 60*ms+2*w.a.tick {
					t.Error("that is too much, too little or too slow")
				}
				w.a.neck = 0
				if w.run(12 * time.Second); w.a.Stats().Rate != budget {
					t.Errorf("the rate is back at only %d", w.a.Stats().Rate)
				}
			}
		}
	}
}

func TestALongerRouteIsNotCongestion(t *testing.T) {
	w := newWorld(t, 1, 60, 0, emulate.Conditions{Delay: 10 * ms})
	w.flood(true, false)
	w.run(5 * time.Second)
	w.shape(emulate.Conditions{Delay: 90 * ms})
	if w.run(10 * time.Second); w.a.Stats().Rate != defaultBudget {
		t.Errorf("a rate of %d", w.a.Stats().Rate)
	}
}
