package path

import (
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/simnet"
)

func TestClearlyBetterRelayWinsUntilItIsNot(t *testing.T) {
	for name, c := range map[string]struct {
		there, back emulate.Conditions
		in, out     time.Duration
	}{
		"slower":        {emulate.Conditions{Delay: 80 * ms}, emulate.Conditions{Delay: 80 * ms}, 15 * time.Second, 8 * time.Second},
		"lossy":         {emulate.Conditions{Delay: 25 * ms, Loss: 0.2}, emulate.Conditions{Delay: 25 * ms, Loss: 0.2}, 12 * time.Second, 25 * time.Second},
		"lossy one way": {emulate.Conditions{Delay: 25 * ms, Loss: 0.2}, fair, 12 * time.Second, 25 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(8) {
				w, a, b := homes(t, seed, fair)
				w.Shape(a.machine, b.machine, c.there)
				w.Shape(b.machine, a.machine, c.back)
				w.await(a, b, Relay, c.in)
				w.wantReason(a, b, RelayFaster)
				w.holds(a, b, Relay, time.Minute)
				if packets, _ := w.rate(a.machine, b.machine, 20); name == "slower" && packets > 2 {
					t.Errorf("seed %d: %.1f packets a second on the standby", seed, packets)
				}
				w.shapeBoth(a.machine, b.machine, fair)
				w.await(a, b, Direct, c.out)
				w.holds(a, b, Direct, 20*time.Second)
			}
		})
	}
}

func TestNearTieNeverFlaps(t *testing.T) {
	for delay := 44 * ms; delay <= 80*ms; delay += 3 * ms {
		w := newWorld(t, uint64(delay), emulate.Conditions{Delay: 25 * ms, Jitter: 8 * ms, Loss: 0.01})
		a, b := w.add(simnet.PortRestricted), w.add(simnet.PortRestricted)
		w.shapeBoth(a.machine, b.machine, emulate.Conditions{Delay: delay, Jitter: 10 * ms, Loss: 0.02})
		w.start()
		w.await(a, b, Direct, 2*time.Second)
		if w.RunUntil(func() bool { return a.route(b) == Relay && b.route(a) == Relay }, 3*time.Minute) {
			if delay <= 56*ms {
				t.Errorf("left a direct route of %v for a relay of 50 ms", delay)
			}
			w.holds(a, b, Relay, 3*time.Minute)
		} else if delay >= 77*ms {
			t.Errorf("kept a direct route of %v", delay)
		}
	}
}

func TestFasterRelayThatLosesIsLeft(t *testing.T) {
	w, a, b := homes(t, 1, emulate.Conditions{Delay: 60 * ms})
	w.shapeBoth(a.machine, w.node, emulate.Conditions{Delay: 5 * ms, Loss: 0.25})
	w.shapeBoth(b.machine, w.node, emulate.Conditions{Delay: 5 * ms})
	w.Run(40 * time.Second)
	w.holds(a, b, Direct, 5*time.Minute)
}

func TestStandbyIsMeasuredInAFullRoom(t *testing.T) {
	w := newWorld(t, 1, fair)
	for range 16 {
		w.add(simnet.PortRestricted).got = nil
	}
	a, b := w.peers[0], w.peers[1]
	w.connect()
	w.play(100 * ms)
	w.Run(5 * time.Second)
	standby := &a.links[0].routes[relayed]
	standby.gauge = gauge{}
	if packets, _ := w.rate(a.machine, w.node, 30); packets >= 6 || (standby.ping.Mean()-100*ms).Abs() > ms {
		t.Errorf("%.1f packets a second to the node, and a round trip of %v", packets, standby.ping.Mean())
	}
	w.shapeBoth(a.machine, b.machine, emulate.Conditions{Delay: 90 * ms})
	w.await(a, b, Relay, 15*time.Second)
}
