package p2p_test

import (
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// timeToStart is the time from a duel's Join until both games have stepped a frame, and how far apart they did that.
func timeToStart(t *testing.T, seed uint64, c p2p.Conditions) (took, apart time.Duration) {
	t.Helper()
	tb := &table{Network: p2ptest.New(seed, c), t: t}
	host := tb.host(p2ptest.Machine{}, options, p2p.Rules{})
	joined := tb.Now()
	guest := tb.join(p2ptest.Machine{}, options)
	tb.RunUntil(func() bool { return host.tick.Frame > 0 || guest.tick.Frame > 0 }, time.Minute)
	first := tb.Now()
	tb.RunUntil(func() bool { return host.tick.Frame > 0 && guest.tick.Frame > 0 }, time.Minute)
	return tb.Now() - joined, tb.Now() - first
}

func TestADuelStartsWithinEightRoundTripsOfJoin(t *testing.T) {
	const tick = time.Second / 60
	for _, delay := range []time.Duration{10 * ms, 50 * ms, 87 * ms, 150 * ms} {
		if took, apart := timeToStart(t, 1, p2p.Conditions{Delay: delay}); took > 16*delay+5*tick || apart > tick {
			t.Errorf("at %v each way it took %v, and the games began %v apart", delay, took, apart)
		}
	}
}

func TestLossSeldomDelaysAStart(t *testing.T) {
	const seeds = 100
	var sum time.Duration
	for seed := range uint64(seeds) {
		took, _ := timeToStart(t, seed, p2p.Conditions{Delay: 50 * ms, Loss: 0.05})
		sum += took
	}
	if mean := sum / seeds; mean > 920*ms {
		t.Errorf("it took %v on average", mean)
	}
}
