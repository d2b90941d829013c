package emulate

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

const ms = time.Millisecond

func TestFatesMatchTheConditions(t *testing.T) {
	type measures struct{ lost, run, doubled, meanMS, minMS, maxMS float64 }
	for _, c := range []struct {
		Conditions
		want measures
	}{
		{Conditions{}, measures{}},
		{Conditions{Delay: 40 * ms, Jitter: 10 * ms}, measures{meanMS: 40, minMS: 30, maxMS: 50}},
		{Conditions{Jitter: 8 * ms}, measures{meanMS: 2, maxMS: 8}},
		{Conditions{Loss: 0.2}, measures{lost: 0.2, run: 1.25}},
		{Conditions{BurstLoss: 0.2}, measures{lost: 0.2, run: 5}},
		{Conditions{BurstLoss: 0.3, BurstLength: 12}, measures{lost: 0.3, run: 12}},
		{Conditions{Delay: ms, Duplicate: 0.1}, measures{doubled: 0.1, meanMS: 1, minMS: 1, maxMS: 1}},
		{Conditions{Reorder: 0.25}, measures{meanMS: 10, maxMS: 60}},
	} {
		const packets = 300_000
		s := NewShaper(c.Conditions, rand.New(rand.NewPCG(1, 2)))
		var byCopies [3]float64
		runs, previous, got := 0.0, 1, measures{minMS: math.Inf(1)}
		for range packets {
			delays, copies := s.Fate()
			byCopies[copies]++
			if copies == 0 && previous > 0 {
				runs++
			}
			previous = copies
			for _, d := range delays[:copies] {
				v := d.Seconds() * 1000
				got.meanMS, got.minMS, got.maxMS = got.meanMS+v, min(got.minMS, v), max(got.maxMS, v)
			}
		}
		got.lost, got.run, got.doubled = byCopies[0]/packets, byCopies[0]/max(runs, 1), byCopies[2]/packets
		got.meanMS /= byCopies[1] + 2*byCopies[2]

		near := func(got, want float64) bool { return math.Abs(got-want) <= 0.03*want }
		if w := c.want; !near(got.lost, w.lost) || !near(got.run, w.run) || !near(got.doubled, w.doubled) ||
			!near(got.meanMS, w.meanMS) || !near(got.minMS, w.minMS) || !near(got.maxMS, w.maxMS) {
			t.Errorf("%+v:\n got %+v\nwant %+v", c.Conditions, got, w)
		}
	}
}

func TestCutLosesEverything(t *testing.T) {
	for _, c := range []Conditions{{Loss: 1, Duplicate: 1}, {BurstLoss: 1}} {
		if err := c.Validate(); err != nil {
			t.Error(err)
		}
		s := NewShaper(c, rand.New(rand.NewPCG(1, 2)))
		for range 1000 {
			if _, copies := s.Fate(); copies != 0 {
				t.Fatalf("%+v let a packet through", c)
			}
		}
	}
}

func TestValidateNamesTheField(t *testing.T) {
	for want, c := range map[string]Conditions{
		"Delay is -1ms":     {Delay: -ms},
		"Jitter is 1h":      {Jitter: time.Hour},
		"Loss is 5":         {Loss: 5},
		"BurstLoss is NaN":  {BurstLoss: math.NaN()},
		"BurstLength is -1": {BurstLength: -1},
		"Duplicate is -0.1": {Duplicate: -0.1},
		"Reorder is 2":      {Reorder: 2},
		"raise BurstLength": {BurstLoss: 0.6, BurstLength: 1},
	} {
		if err := c.Validate(); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", c, err, want)
		}
	}
}
