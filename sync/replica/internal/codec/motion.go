package codec

import "math"

// maxPast is the most samples that a prediction uses.
const maxPast = 4

type vector [3]float64

// sampleTimes is when the past samples lie, in ticks.
type sampleTimes struct {
	n       int
	ahead   float64          // from the newest to now
	age     [maxPast]float64 // before the newest
	inverse [maxPast]float64 // of age
}

func (t *sampleTimes) set(now int, past []Sample) {
	t.n, t.ahead = 1, float64(min(max(now-past[0].Tick, 1), 1<<16))
	for ; t.n < min(len(past), maxPast); t.n++ {
		age := float64(past[0].Tick - past[t.n].Tick)
		if age <= t.age[t.n-1] {
			return
		}
		t.age[t.n], t.inverse[t.n] = age, 1/age
	}
}

// regime is how a field has been moving.
type regime uint8

const (
	resting   regime = iota
	irregular        // its samples lie on no parabola, or are too few to tell
	steady
	regimes
)

// motion is how far a field moves from its newest sample until now if nothing disturbs it, in quantisation steps.
type motion struct {
	regime regime
	origin vector
	drift  vector // from its velocity
	bend   vector // from its acceleration
	noise  vector // the error that the samples' rounding leaves in the sum
}

const (
	// rounding is the standard deviation of the difference of two rounded numbers.
	rounding = 0.41
	// tolerance is by how many steps an axis may miss a parabola and still count as steady.
	tolerance = 1.1
	// An acceleration of more than suspect times its rounding error may be a collision, so older samples are ignored.
	suspect = 3
	// An acceleration of credible times its rounding error is halved, and a smaller one is shrunk further.
	credible = 6
	// nearTie is the gap between two parts of a rotation at which the smaller
	// is a quarter as likely to turn out the largest.
	nearTie = 0.06
)

// fit estimates motion from the mean velocity since each sample. On a parabola
// that is linear in the sample's age, and its slope is half the acceleration.
func (m *motion) fit(t *sampleTimes, mean *[maxPast]vector, axes int) {
	m.regime = irregular
	last := min(t.n-1, 2)
	if t.n == maxPast {
		share, misfit := (t.age[2]-t.age[1])/(t.age[3]-t.age[1]), 0.0
		for a := range axes {
			misfit += math.Abs(mean[2][a] - mean[1][a] - float64(share*(mean[3][a]-mean[1][a])))
		}
		if misfit*t.age[2] <= tolerance*float64(axes) {
			m.regime, last = steady, 3
		}
	}
	var per float64 // turns the last two means into a slope
	if last > 1 {
		per = 1 / (t.age[last] - t.age[last-1])
	}
	slopeError := float64(rounding * per * t.inverse[last-1])
	for a := range axes {
		slope, since := float64((mean[last-1][a]-mean[last][a])*per), last
		if m.regime == irregular && math.Abs(slope) > suspect*slopeError {
			since = 1
		}
		// A slope that rounding alone could explain is shrunk towards none.
		square := float64(slope * slope)
		trust := square / (square + float64(credible*credible*slopeError*slopeError) + 1e-12)
		slope = float64(slope * trust)
		m.drift[a] = float64((mean[since][a] + float64(slope*t.age[since])) * t.ahead)
		m.bend[a] = float64(slope * t.ahead * t.ahead)
		m.noise[a] = float64(rounding*(1+float64(t.ahead*t.inverse[since]))) + float64(3*trust*slopeError*t.ahead*(t.ahead+t.age[since]))
	}
}

// follow finds the motion of a number or a vector.
func (m *motion) follow(f *field, t *sampleTimes, past []Sample) {
	for a, n := range f.ints(past[0].Value) {
		m.origin[a] = float64(n)
	}
	if m.regime == resting {
		return
	}
	var mean [maxPast]vector
	for i := 1; i < t.n; i++ {
		for a, n := range f.ints(past[i].Value) {
			mean[i][a] = float64((m.origin[a] - float64(n)) * t.inverse[i])
		}
	}
	m.fit(t, &mean, f.size)
}

// arc is a rotation's forecast: its newest sample, where a constant spin takes it, and where it gets if the spin
// keeps changing too.
type arc struct{ from, drifted, bent Quat }

// spin finds the arc of a rotation. It fits in the tangent space at the newest
// sample, where a constant spin is a straight line whichever part is largest.
func (m *motion) spin(f *field, t *sampleTimes, past []Sample) arc {
	from := f.unpack(f.ints(past[0].Value))
	if m.regime == resting {
		return arc{from, from, from}
	}
	steps := float64(f.hi) * (math.Sqrt2 / 2)
	var mean [maxPast]vector
	for i := 1; i < t.n; i++ {
		mean[i] = from.mul(f.unpack(f.ints(past[i].Value)).inverse()).log(steps * t.inverse[i])
	}
	m.fit(t, &mean, 3)
	noise := float64((m.noise[0] + m.noise[1] + m.noise[2]) * (1.0 / 3))
	m.noise = vector{noise, noise, noise}
	both := vector{m.drift[0] + m.bend[0], m.drift[1] + m.bend[1], m.drift[2] + m.bend[2]}
	return arc{from, exp(m.drift, 1/steps).mul(from), exp(both, 1/steps).mul(from)}
}

// flatten turns an arc into the motion of the three parts that are sent.
func (m *motion) flatten(f *field, way *arc, header int32) {
	from, drifted, bent := way.from.parts(), way.drifted.parts(), way.bent.parts()
	largest, middle := header&largestMask, f.middle(header)
	scale := math.Copysign(middle*math.Sqrt2, from[largest]+drifted[largest])
	for a, part := range others[largest] {
		m.origin[a] = float64(from[part]*scale) + middle
		m.drift[a] = float64((drifted[part] - from[part]) * scale)
		m.bend[a] = float64((bent[part] - drifted[part]) * scale)
	}
}

// largestOdds returns the bounds with which the index of the largest part is
// coded: a part is the likelier, the nearer it comes to the top.
func (way *arc) largestOdds() [5]uint32 {
	const least = certain >> 12
	parts := way.from.times(0.25).plus(way.drifted.times(0.75)).parts()
	top := max(math.Abs(parts[0]), math.Abs(parts[1]), math.Abs(parts[2]), math.Abs(parts[3]))
	var sum [5]float64
	for i, part := range parts {
		gap := top - math.Abs(part)
		k := nearTie*nearTie + float64(gap*gap)
		sum[i+1] = sum[i] + 1/(k*k)
	}
	bounds, per := [5]uint32{4: certain}, (certain-4*least)/sum[4]
	for i := range uint32(4) {
		bounds[i] = uint32(sum[i]*per) + least*i
	}
	return bounds
}
