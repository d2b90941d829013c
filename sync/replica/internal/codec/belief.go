package codec

import "math"

// story is one account of what has happened to a field since its newest sample.
type story struct {
	// The shares of the motion's drift and bend that came about.
	drift, bend float64
	// The spread is the sum of these, times the motion's noise, its drift on
	// this axis and on all, its bend, and the ticks that have passed.
	noise, axis, speed, curve, jolt float64
	// How far each miss moves the spread of the numbers that follow.
	learn float64
	// How likely the story is after each gait.
	odds [gaits]float64
}

const stories = 3

// tales are the stories: it carried on, it was slowed, it was struck. The
// figures are ratios, and were tuned on tumbling rigid bodies; other motion is
// coded as exactly, if in more bits.
var tales = [stories]story{
	{drift: 1, bend: 1, noise: 0.75, axis: 0.001, curve: 0.02, jolt: 0.004, learn: 0.15, odds: [gaits]float64{0.01, 0.4, 0.4}},
	{drift: 0.6, noise: 0.05, axis: 0.15, speed: 0.02, curve: 0.08, jolt: 0.07, learn: 0.25, odds: [gaits]float64{0.03, 0.45, 0.4}},
	{drift: 0.35, noise: 0.4, axis: 0.12, speed: 0.05, curve: 0.35, jolt: 3.4, learn: 0.25, odds: [gaits]float64{1, 0.15, 0.1}},
}

const (
	// longestStart is for how many ticks a field that rested is thought to have
	// moved, at most: it would have been sent, had it woken long ago.
	longestStart = 8
	// leastSpread, in steps, keeps every spread above zero.
	leastSpread = 0.05
	// stillAxis narrows the spread on an axis that is not moving, short of a strike.
	stillAxis = 0.15
	// A story that the numbers have refuted keeps this much weight for the next
	// number, and for the next field.
	numberDoubt, fieldDoubt = 0.001, 0.01
	// A miss suggests a spread of missToSpread times itself, from leastStretch
	// of the story's own up to mostGrowth of the one in use.
	missToSpread, leastStretch, mostGrowth = 1.5, 0.1, 10
)

// belief is what the numbers of a record so far say about each story. It
// passes from field to field, since what jolts a body also spins it.
type belief struct {
	forecast
	stretch [stories]float64 // of each story's spread
}

func (b *belief) reset() {
	b.total = 1
	for k := range stories {
		b.curves[k].weight, b.stretch[k] = 1, 1
	}
}

// code codes the numbers of a field, and learns from each by Bayes' rule.
func (b *belief) code(c *coder, f *field, ints []int32, m *motion, ahead float64) {
	if m.gait == resting {
		ahead = min(ahead, longestStart)
	}
	doubt := float64(fieldDoubt * b.total)
	b.total = 0
	for k := range stories {
		v := &b.curves[k]
		v.weight = float64((v.weight + doubt) * tales[k].odds[m.gait])
		b.total += v.weight
	}
	speed := math.Abs(m.drift[0]) + math.Abs(m.drift[1]) + math.Abs(m.drift[2])
	for a := range ints {
		drift, bend := m.drift[a], m.bend[a]
		var perMiss [stories]float64
		for k := range stories {
			s, v := &tales[k], &b.curves[k]
			spread := leastSpread + float64(s.noise*m.noise[a]) + float64(s.axis*math.Abs(drift)) +
				float64(s.speed*speed) + float64(s.curve*math.Abs(bend)) + float64(s.jolt*ahead)
			if k < stories-1 && drift == 0 {
				spread *= stillAxis
			}
			v.centre = m.origin[a] + float64(s.drift*drift) + float64(s.bend*bend)
			v.spread, perMiss[k] = spread*b.stretch[k], missToSpread/spread
		}
		n := b.forecast.code(c, f, ints[a])
		if c.reading() {
			ints[a] = n
		}
		total, doubt := 0.0, numberDoubt*float64(b.to-b.from)
		for k := range stories {
			s, v := &tales[k], &b.curves[k]
			v.weight = v.share + float64(doubt*s.odds[m.gait])
			total += v.weight
			miss := float64(math.Abs(float64(n)-v.centre)*perMiss[k]) + leastStretch
			if limit := float64(mostGrowth * b.stretch[k]); miss > limit {
				miss = limit
			}
			b.stretch[k] += float64(s.learn * (miss - b.stretch[k]))
		}
		b.total = total
	}
}
