package emulate

import (
	"math"
	"math/rand/v2"
	"time"
)

// Capacity gives, call by call, the spells of a link's life: how long each lasts,
// and how many bytes a second leave in it. None do in an outage.
type Capacity func() (length time.Duration, rate float64)

// meanSpell is how long a radio keeps one rate.
const meanSpell = 400 * time.Millisecond

// capacity is that of conditions with a Rate. It draws at most once from rng, so the
// spells do not depend on the traffic.
func (c Conditions) capacity(rng *rand.Rand) Capacity {
	if c.Swing == 0 && c.Outage == 0 {
		return func() (time.Duration, float64) { return time.Hour, float64(c.Rate) }
	}
	own := rand.New(rand.NewPCG(rng.Uint64(), 0))
	about := func(mean float64) float64 { return 2 * mean * own.Float64() }
	outage := float64(c.outageLength())
	service := func() float64 {
		if c.Outage == 0 {
			return math.Inf(1)
		}
		return about(outage * (1 - c.Outage) / c.Outage)
	}
	untilOutage := service()
	return func() (time.Duration, float64) {
		if untilOutage <= 0 {
			untilOutage = service()
			return time.Duration(about(outage)), 0
		}
		length := min(about(float64(meanSpell)), untilOutage)
		untilOutage -= length
		return time.Duration(length), float64(c.Rate) * (1 - c.Swing + about(c.Swing))
	}
}

// SlotBytes may leave in each slot of a Trace.
const SlotBytes = 1500

// Trace is a recorded link, as mahimahi has them: the milliseconds, in order, in each of
// which SlotBytes may leave. One that is listed twice carries twice as much.
type Trace []int

// Capacity plays the trace, which must not be empty, over and over.
func (t Trace) Capacity() Capacity {
	next, ms := 0, 0
	return func() (time.Duration, float64) {
		if next == len(t) {
			next, ms = 0, 0
		}
		if gap := t[next] - ms; gap > 0 {
			ms += gap
			return time.Duration(gap) * time.Millisecond, 0
		}
		first := next
		for next < len(t) && t[next] <= ms {
			next++
		}
		ms++
		return time.Millisecond, float64(next-first) * SlotBytes * 1000
	}
}

// Rate is the mean, in bytes a second.
func (t Trace) Rate() int { return int(int64(len(t)) * SlotBytes * 1000 / int64(t[len(t)-1]+1)) }
