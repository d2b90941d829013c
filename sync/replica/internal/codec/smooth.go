package codec

import "math"

// The odds that a field has changed.
const (
	evens      = certain / 2
	likely     = certain / 8 * 7
	unlikely   = certain / 8
	nearlySure = certain / 64 * 63
	// A rotation changes its grid when a PackedQuat replaces the default or a Quat, and otherwise next to never.
	hardlyEver = certain >> 12
)

// codeSmooth codes the smooth fields against past, and then whether any plain
// field has changed, which it returns. A reader ignores plainChanged.
func (s *Shape) codeSmooth(c *coder, flows Flow, now *Sample, past []Sample, plainChanged bool) bool {
	var t sampleTimes
	var b posterior
	t.set(now.Tick, past)
	b.reset()
	// Fields tend to start moving together and to stop together, so each sets the odds for the next.
	wakeOdds, plainOdds := uint32(evens), uint32(unlikely)
	for i := range s.smooth {
		f := &s.smooth[i]
		if f.flow&flows == 0 {
			continue
		}
		var m motion
		odds := wakeOdds
		if t.n > 1 && !f.same(past[0].Value, past[min(2, t.n-1)].Value) {
			m.regime, odds = irregular, nearlySure
		}
		if !c.flag(!f.same(now.Value, past[0].Value), odds) {
			if c.reading() {
				f.copy(now.Value, past[0].Value)
			}
			wakeOdds, plainOdds = unlikely, evens
			continue
		}
		if m.regime == resting {
			wakeOdds, plainOdds = likely, likely
		}
		ints := f.ints(now.Value)
		if f.form == rotation {
			way := m.spin(f, &t, past)
			bounds := way.largestOdds()
			grid := past[0].Ints[f.at] & centredGrid
			if c.flag(ints[0]&centredGrid != grid, hardlyEver) {
				grid ^= centredGrid
			}
			header := grid | c.pick(ints[0]&largestMask, bounds[:])
			if c.reading() {
				ints[0] = header
			}
			m.flatten(f, &way, header)
			ints = ints[1:]
		} else {
			m.follow(f, &t, past)
		}
		b.code(c, f, ints, &m, t.ahead)
	}
	plainChanged = s.plainFlows&flows != 0 && c.flag(plainChanged, plainOdds)
	c.close()
	return plainChanged
}

// model is one hypothesis of how a field has moved since its newest sample. It gives the centre and the spread of a
// distribution for each of the field's numbers.
type model struct {
	// The centre moves by these shares of the motion's drift and bend.
	drift, bend float64
	// The spread is the sum of these, times the motion's noise, its drift on
	// this axis and on all, its bend, and the ticks that have passed.
	noise, axis, speed, curve, impact float64
	// This is how far the error of one number adjusts the spread of those that follow.
	learn float64
	// This is the model's prior weight in each regime.
	odds [regimes]float64
}

const modelCount = 3

// models are that the field carried on, that it was slowed, and that it was struck. The figures were tuned on
// tumbling rigid bodies. Other motion is coded just as exactly, but in more bits.
var models = [modelCount]model{
	{drift: 1, bend: 1, noise: 0.75, axis: 0.001, curve: 0.02, impact: 0.004, learn: 0.15, odds: [regimes]float64{0.01, 0.4, 0.4}},
	{drift: 0.6, noise: 0.05, axis: 0.15, speed: 0.02, curve: 0.08, impact: 0.07, learn: 0.25, odds: [regimes]float64{0.03, 0.45, 0.4}},
	{drift: 0.35, noise: 0.4, axis: 0.12, speed: 0.05, curve: 0.35, impact: 3.4, learn: 0.25, odds: [regimes]float64{1, 0.15, 0.1}},
}

const (
	// A field that was at rest is taken to have moved for at most longestStart ticks. Had it begun earlier, a value
	// would have been sent.
	longestStart = 8
	// leastSpread, in steps, keeps every spread above zero.
	leastSpread = 0.05
	// stillAxis narrows the spread on an axis that is not moving, in every model but that of a strike.
	stillAxis = 0.15
	// A model that has forecast badly keeps at least this weight for the next number, and for the next field.
	numberFloor, fieldFloor = 0.001, 0.01
	// An error suggests a spread of missToSpread times its size, plus leastStretch times the model's own spread, and
	// at most mostGrowth times the spread in use.
	missToSpread, leastStretch, mostGrowth = 1.5, 0.1, 10
)

// posterior is each model's weight and spread, given the numbers of a record so far. It carries over from field to
// field, since a collision changes both a body's position and its rotation.
type posterior struct {
	forecast
	stretch [modelCount]float64 // of each model's spread
}

func (b *posterior) reset() {
	b.total = 1
	for k := range modelCount {
		b.curves[k].weight, b.stretch[k] = 1, 1
	}
}

// code codes the numbers of a field, and learns from each by Bayes' rule.
func (b *posterior) code(c *coder, f *field, ints []int32, m *motion, ahead float64) {
	if m.regime == resting {
		ahead = min(ahead, longestStart)
	}
	floor := float64(fieldFloor * b.total)
	b.total = 0
	for k := range modelCount {
		v := &b.curves[k]
		v.weight = float64((v.weight + floor) * models[k].odds[m.regime])
		b.total += v.weight
	}
	speed := math.Abs(m.drift[0]) + math.Abs(m.drift[1]) + math.Abs(m.drift[2])
	for a := range ints {
		drift, bend := m.drift[a], m.bend[a]
		var perMiss [modelCount]float64
		for k := range modelCount {
			s, v := &models[k], &b.curves[k]
			spread := leastSpread + float64(s.noise*m.noise[a]) + float64(s.axis*math.Abs(drift)) +
				float64(s.speed*speed) + float64(s.curve*math.Abs(bend)) + float64(s.impact*ahead)
			if k < modelCount-1 && drift == 0 {
				spread *= stillAxis
			}
			v.centre = m.origin[a] + float64(s.drift*drift) + float64(s.bend*bend)
			v.spread, perMiss[k] = spread*b.stretch[k], missToSpread/spread
		}
		n := b.forecast.code(c, f, ints[a])
		if c.reading() {
			ints[a] = n
		}
		total, floor := 0.0, numberFloor*float64(b.to-b.from)
		for k := range modelCount {
			s, v := &models[k], &b.curves[k]
			v.weight = v.share + float64(floor*s.odds[m.regime])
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
