package clock

import (
	"math"
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

func TestRTTFollowsSamples(t *testing.T) {
	var r RTT
	for i := range 200 {
		r.Add(time.Duration(90+i%2*20) * ms)
	}
	if (r.Mean()-100*ms).Abs() > ms || (r.Jitter()-10*ms).Abs() > ms || r.Min() != 90*ms {
		t.Errorf("mean %v, jitter %v, min %v", r.Mean(), r.Jitter(), r.Min())
	}
}

func TestPingAcrossTheWrap(t *testing.T) {
	var a, b Ping
	sent := stampUnit<<16 - 10*ms
	b.Heard(time.Hour, StampAt(sent))
	echo, ok := b.Echo(time.Hour + 300*ms)
	if a.Echoed(sent+380*ms, echo); !ok || a.Mean() != 80*ms {
		t.Errorf("round trip %v, want 80 ms", a.Mean())
	}
	if _, ok := b.Echo(2 * time.Hour); ok {
		t.Error("echoed a stamp that is an hour old")
	}
}

func TestLeadIsOppositeAndIgnoresTheJourney(t *testing.T) {
	var a, b Lead
	a.Observe(105, 100) // a is 2 ahead, and packets take 3
	b.Observe(103, 102)
	gapA, _ := a.Gap()
	gapB, _ := b.Gap()
	a.Report(gapB)
	b.Report(gapA)
	if a.Ticks() != 2 || b.Ticks() != -2 {
		t.Errorf("leads %v and %v", a.Ticks(), b.Ticks())
	}
}

func TestPacerTicksForCalls(t *testing.T) {
	for name, c := range map[string]struct{ calls, want []int }{ // in ms, at 10 ms a tick
		"unsteady":    {[]int{0, 16, 17, 30, 36, 55}, []int{1, 1, 1, 1, 1, 1}},
		"too early":   {[]int{0, 1, 2, 10}, []int{1, 0, 0, 1}},
		"slow drawer": {[]int{0, 30, 60, 90}, []int{1, 3, 3, 3}},
		"hitch":       {[]int{0, 10, 80, 85, 90, 95, 110}, []int{1, 1, 3, 3, 2, 1, 1}},
		"frozen":      {[]int{0, 10, 5000, 5010}, []int{1, 1, 1, 1}},
	} {
		p := NewPacer(100, 0, 0)
		var got []int
		for _, at := range c.calls {
			n := p.Due(time.Duration(at) * ms)
			for range n {
				p.Take()
			}
			got = append(got, n)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestStretchIsBounded(t *testing.T) {
	for _, lead := range []float64{-1000, 1000} {
		p := NewPacer(100, 0, 0)
		p.Steer(lead)
		p.Take()
		if got, want := p.Next(0), 10*ms+time.Duration(math.Copysign(500e3, lead)); got != want {
			t.Errorf("lead %v: next in %v, want %v", lead, got, want)
		}
	}
}
