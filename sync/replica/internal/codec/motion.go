package codec

import "math"

// MaxPast is the most samples that a prediction uses.
const MaxPast = 4

type vector [3]float64

func (v *vector) square() float64 {
	return float64(v[0]*v[0]) + float64(v[1]*v[1]) + float64(v[2]*v[2])
}

// sampleTimes is when the past samples lie, in ticks.
type sampleTimes struct {
	n       int
	ahead   float64          // from the newest to now
	age     [MaxPast]float64 // before the newest
	inverse [MaxPast]float64 // of age
}

func (t *sampleTimes) set(now int, past []Sample) {
	t.n, t.ahead = 1, float64(min(max(now-past[0].Tick, 1), 1<<16))
	for ; t.n < min(len(past), MaxPast); t.n++ {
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

	// These are for a body that a Ground explains, and for its rotations.
	lying    // it was at rest
	launched // only its last two samples agree
	airborne // three do
	flying   // all do
	landing  // it meets the ground before now
	sliding
	regimes
)

const (
	// tolerance is by how many steps an axis may miss a parabola and still count as steady.
	tolerance = 1.16
	// straight is the most that the square of a sample's distance from a line may be, for it to lie on that.
	straight = 1.8
	// An acceleration of more than suspect times what a step of rounding gives may be a collision, so older samples are ignored.
	suspect = 2
	// An acceleration whose square is credible times that of such a step is halved, and a smaller one is shrunk further.
	credible = 2.4
	// slopeNoise is how much the acceleration's rounding error counts beside the velocity's.
	slopeNoise = 1.55
	// stillNoise stands for the noise of an axis that has not moved.
	stillNoise = 4
)

// means is the mean velocity since each sample but the newest, in steps a tick.
type means [MaxPast]vector

// motion is how far a field moves from its newest sample until now if nothing disturbs it, in quantisation steps.
type motion struct {
	regime regime
	origin vector
	drift  vector // from its velocity
	bend   vector // from its acceleration, and from the ground
	noise  vector // the variance that the samples' rounding leaves in the sum, up to a factor
	shake  vector // the variance that meeting the ground adds
}

// onParabola reports whether there are four samples, and they lie on a parabola. If so the mean velocity is linear
// in a sample's age, and its slope is half the acceleration.
func (mean *means) onParabola(t *sampleTimes, axes int) bool {
	if t.n < MaxPast {
		return false
	}
	near, far, misfit := t.age[2]-t.age[1], t.age[3]-t.age[1], 0.0
	for a := range axes {
		misfit += math.Abs(float64(far*(mean[2][a]-mean[1][a])) - float64(near*(mean[3][a]-mean[1][a])))
	}
	return misfit*t.age[2] <= tolerance*float64(axes)*far
}

// fitParabola estimates motion of which nothing else is known.
func (m *motion) fitParabola(t *sampleTimes, mean *means, axes int) {
	m.regime = irregular
	last := min(t.n-1, 2)
	if mean.onParabola(t, axes) {
		m.regime = steady
		last = 3
	}
	var per float64 // turns the last two means into a slope
	if last > 1 {
		per = 1 / (t.age[last] - t.age[last-1])
	}
	slopeError := float64(per * t.inverse[last-1])
	doubt := float64(credible*slopeError*slopeError) + 1e-12
	for a := range axes {
		if mean[1][a] == 0 && mean[last-1][a] == 0 && mean[last][a] == 0 {
			m.noise[a] = stillNoise
			continue
		}
		slope, since := float64((mean[last-1][a]-mean[last][a])*per), last
		if m.regime == irregular && math.Abs(slope) > suspect*slopeError {
			since = 1
		}
		// A slope that rounding alone could explain is shrunk towards none.
		square := float64(slope * slope)
		trust := square / (square + doubt)
		slope = float64(slope * trust)
		m.drift[a] = float64((mean[since][a] + float64(slope*t.age[since])) * t.ahead)
		m.bend[a] = float64(slope * t.ahead * t.ahead)
		noise := 1 + float64(t.ahead*t.inverse[since]) + float64(slopeNoise*trust*slopeError*t.ahead*(t.ahead+t.age[since]))
		m.noise[a] = float64(noise * noise)
	}
}

// onLine returns the oldest sample, up to the given one, since which the velocity has been constant.
func (mean *means) onLine(t *sampleTimes, oldest int) (since int) {
	for since = 1; since < oldest; since++ {
		near, far := &mean[since], &mean[since+1]
		miss := vector{far[0] - near[0], far[1] - near[1], far[2] - near[2]}
		if miss.square()*t.age[since]*t.age[since] > straight {
			break
		}
	}
	return since
}

// measure finds the newest sample of a number or a vector, and unless it rests, its mean velocities.
func (m *motion) measure(f *field, t *sampleTimes, past []Sample, mean *means) {
	at, axes := f.at, min(f.size, len(m.origin))
	for a, n := range past[0].Ints[at:][:axes] {
		m.origin[a] = float64(n)
	}
	if m.regime == resting {
		return
	}
	for i := 1; i < t.n; i++ {
		v, per := &mean[i], t.inverse[i]
		for a, n := range past[i].Ints[at:][:axes] {
			v[a] = float64((m.origin[a] - float64(n)) * per)
		}
	}
}
