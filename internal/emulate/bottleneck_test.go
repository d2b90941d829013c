package emulate

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestOutagesHoldPacketsAndTakeTheirShare(t *testing.T) {
	var b Bottleneck
	b.Set(0, Conditions{Rate: 100_000, Swing: 0.9, Outage: 0.2, OutageLength: 500 * ms}, rand.New(rand.NewPCG(1, 2)))
	const span, step = time.Hour, 50 * ms
	var held, longest time.Duration
	for now := time.Duration(0); now < span; now += step {
		if b.Full(now) {
			t.Fatalf("a thin stream fills the queue at %v", now)
		}
		wait := b.Pass(now, 10) - now
		if wait > 2*ms {
			held, longest = held+step, max(longest, wait)
		}
	}
	if share := float64(held) / float64(span); math.Abs(share-0.2) > 0.02 || longest < 900*ms || longest > 1010*ms {
		t.Errorf("held for %.3f of the time, and at most %v", share, longest)
	}
}

func TestASwingKeepsTheMeanRate(t *testing.T) {
	var b Bottleneck
	b.Set(0, Conditions{Rate: 100_000, Swing: 0.9}, rand.New(rand.NewPCG(1, 2)))
	var last, longest time.Duration
	for range 100_000 {
		leaves := b.Pass(last, 1000)
		last, longest = leaves, max(longest, leaves-last)
	}
	if math.Abs(last.Seconds()-1000) > 40 || longest < 80*ms {
		t.Errorf("100 MB took %v, and the slowest packet %v", last, longest)
	}
}

func TestATraceIsFollowedAndRepeated(t *testing.T) {
	var b Bottleneck
	trace := Trace{5, 5, 99}
	b.Follow(time.Second, trace.Capacity(), trace.Rate(), 0)
	for i, want := range []int64{5500, 6000, 100_000, 105_500} {
		if got := b.Pass(time.Second, SlotBytes) - time.Second; got.Round(time.Microsecond).Microseconds() != want {
			t.Errorf("packet %d leaves after %v", i, got)
		}
	}
}
