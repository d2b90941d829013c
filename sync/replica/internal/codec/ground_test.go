package codec

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/tandem/tandem/internal/wire"
)

// yard is a place where bodies are tossed about. It counts in 256ths of a step, so that it is the same on every processor.
type yard struct {
	axis, pull, level int
	rebound, slip     int // percent
}

// toss returns the values of a body in each of some ticks.
func (y yard) toss(rng *rand.Rand, l *Layout, ticks int) (history []Sample) {
	var at, speed [3]int
	at[y.axis] = y.level << 8
	turned, spin := 0, 0
	for tick := range ticks {
		if rng.IntN(60) == 0 {
			speed, spin = [3]int{rng.IntN(8000) - 4000, rng.IntN(8000) - 4000, rng.IntN(8000) - 4000}, rng.IntN(1000)
			speed[y.axis] = -y.pull * (3 + rng.IntN(12))
		}
		speed[y.axis] += y.pull
		for a := range at {
			at[a] += speed[a]
		}
		turned += spin
		if (at[y.axis]-y.level<<8)*y.pull > 0 {
			impact := speed[y.axis]
			speed, spin = [3]int{speed[0] * y.slip / 100, speed[1] * y.slip / 100, speed[2] * y.slip / 100}, spin*y.slip/100
			at[y.axis], speed[y.axis] = y.level<<8, -impact*y.rebound/100
		}
		v := blank(l)
		copy(v.Ints, []int32{int32(turned >> 17 & 3), int32(turned >> 8 & 511), 255, 255, int32(at[0] >> 8), int32(at[1] >> 8), int32(at[2] >> 8)})
		history = append(history, Sample{tick, v})
	}
	return history
}

func surveyed(s *Shape, survey *Survey, history []Sample) Ground {
	for tick := 0; tick+SurveyTicks <= len(history); tick++ {
		var values [SurveyTicks]Value
		for i := range values {
			values[i] = history[tick+i].Value
		}
		survey.Observe(s, &values)
	}
	return survey.Ground()
}

// One Survey sees each yard in turn, as it would if a game moved to another level.
func TestASurveyFindsTheGroundAndThatSavesBits(t *testing.T) {
	l, _ := bound[body]()
	s, rng := NewShape([]*Layout{l}), rand.New(rand.NewPCG(1, 2))
	var survey Survey
	for _, y := range []yard{{2, -700, 100, 35, 90}, {1, 2000, -3000, 60, 75}, {1, -350, 0, 10, 97}} {
		g := surveyed(s, &survey, y.toss(rng, l, 20000))
		rebound, slip := 100*float64(g.rebound)*shareUnit, 50+50*float64(g.slip)*shareUnit
		if int(g.axis) != y.axis || int(g.level) != y.level || math.Abs(float64(g.pull)*pullUnit-float64(y.pull)/256) > 0.05 ||
			math.Abs(rebound-float64(y.rebound)) > 10 || math.Abs(slip-float64(y.slip)) > 2 {
			t.Errorf("%+v was taken for %+v", y, g)
		}
		history, with, without := y.toss(rng, l, 2000), 0, 0
		for _, now := range history[20:] {
			past := chosen(s, history[:now.Tick-6], math.MaxUint32)
			_, over := carryOver(t, l, Public, now, past, g)
			_, plain := carry(t, l, Public, now, past)
			with, without = with+over, without+plain
		}
		if with > without*92/100 {
			t.Errorf("%+v: %d bits with its ground, and %d without", y, with, without)
		}
	}
}

// The digest pins the format, as in TestAnyHistoryRoundTripsInTheSameBits.
func TestAnyGroundRoundTripsInTheSameBits(t *testing.T) {
	l, _ := bound[body]()
	s, rng, digest := NewShape([]*Layout{l}), rand.New(rand.NewPCG(3, 4)), xxhash.New()
	history := yard{2, -704, 100, 35, 90}.toss(rng, l, 10000)
	for _, now := range history[60:] {
		g := Ground{axis: 2, pull: -88, level: 100, rebound: 11, slip: 25}
		switch rng.IntN(4) {
		case 0:
			g.rebound, g.slip = uint8(rng.IntN(1<<shareBits)), uint8(rng.IntN(1<<shareBits))
		case 1:
			g.axis, g.pull, g.level = uint8(rng.IntN(4)), rng.Int32()>>(3+rng.IntN(28))|1, rng.Int32()>>(3+rng.IntN(28))
			g.pull, g.level = g.pull*(rng.Int32N(2)*2-1), g.level*(rng.Int32N(2)*2-1)
		}
		var w wire.BitWriter
		g.Write(&w)
		if got := ReadGround(new(wire.ReadBits(w.Finish()))); got != g {
			t.Fatalf("%+v was read as %+v", g, got)
		}
		past := chosen(s, history[:now.Tick-rng.IntN(1+rng.IntN(50))], rng.Uint32()|1)
		record, _ := carryOver(t, l, Public, now, past, g)
		_, _ = digest.Write(record)

		// A record that has been cut short must fail, or give some value, and not panic.
		s.DecodeOver(new(wire.ReadBits(record[:rng.IntN(len(record))])), Public, &Sample{now.Tick, blank(l)}, past, g)
	}
	if got := digest.Sum64(); got != 0xac00c2d28f37907f {
		t.Errorf("the format's digest is %#x", got)
	}
}
