package codec

import "math"

const (
	// A meeting with the ground scatters a body. These are the variance of its place along the ground and above it, in
	// pulls squared, and of its rotation, for each of a course's jolts.
	scatter, bounceScatter, spinScatter = 0.013, 0.0001, 1.4e-6
	// settled narrows the variance of the height of a body that should be on the ground.
	settled = 0.003
	// longestFall is the most ticks ahead that a body is followed to the ground.
	longestFall = 40
)

// course is what the ground does to a body between its newest sample and now. The body's rotations share it.
type course struct {
	regime regime // resting if no Ground explains the body
	since  int    // the oldest sample after which nothing disturbed it
	// worth scales each mean velocity to the present one, for a body that has been slowing on the ground.
	worth [MaxPast]float64
	// travel is for how many ticks' worth of its velocity it moves along the ground.
	travel float64
	// jolts sums the squares of each impact's speed times the ticks that follow it, over the square of the pull.
	jolts float64

	axis        int
	pull, level float64
	fall        float64 // the displacement that the pull alone would give
}

// follow finds the motion of a body over the ground. It reports false if the samples show that the ground does not
// explain it, as for one that hovers or is under power.
func (b *course) follow(m *motion, f *field, t *sampleTimes, mean *means, g Ground) bool {
	axis := int(g.axis)
	if axis >= f.size {
		return false
	}
	b.axis, b.pull, b.level = axis, float64(float64(g.pull)*pullUnit), float64(g.level)
	if m.regime == resting {
		m.regime = lying
		b.regime = lying
		return true
	}
	// Heights and speeds are upward, in units of the pull.
	height := (b.level - m.origin[axis]) / b.pull
	hovers := height > 0 && mean[1][axis] == 0 && mean[t.n-1][axis] == 0
	if height < 0 || hovers || t.ahead > longestFall {
		return false
	}
	rebound, slip := float64(float64(g.rebound)*shareUnit), 0.5+float64(float64(g.slip)*(shareUnit/2))
	b.worth, b.since = [MaxPast]float64{1, 1, 1, 1}, 1
	var speed float64
	switch {
	case height > 0:
		now := *mean // the velocity at the newest sample, as each older one gives it
		for i := 1; i < t.n; i++ {
			now[i][axis] += float64(b.pull * (t.age[i] - 1) * 0.5)
		}
		b.since = now.onLine(t, t.n-1)
		if b.since == 1 && mean.onParabola(t, f.size) {
			return false
		}
		b.regime = launched + regime(b.since-1)
		speed = -now[b.since][axis] / b.pull
	case mean[1][axis] == 0:
		b.regime = sliding
		b.slide(t, mean, slip)
	default:
		impact := b.impact(t, mean)
		b.regime = landing
		b.jolts = float64(impact * t.ahead * impact * t.ahead)
		speed = float64(impact * rebound)
		b.slide(t, mean, slip)
	}
	height = b.bounce(height, speed, t.ahead, rebound, slip)
	if b.jolts > 0 && b.regime != sliding {
		b.regime = landing
	}

	square := float64(b.pull * b.pull)
	b.carry(m, t, mean, b.since, float64(scatter*square))
	b.fall = float64(b.pull * t.ahead * (t.ahead + 1) * 0.5)
	m.drift[axis] = float64(-speed * t.ahead * b.pull)
	m.bend[axis] = b.level - float64(height*b.pull) - m.origin[axis] - m.drift[axis]
	m.shake[axis] = float64(bounceScatter * square * b.jolts)
	if height == 0 {
		m.noise[axis] = float64(m.noise[axis] * settled)
		m.shake[axis] = float64(m.shake[axis] * settled)
	}
	return true
}

// impact returns the speed of a body that has landed in its newest sample. The ground cut its last step short, so
// the steps before are the better guide.
func (b *course) impact(t *sampleTimes, mean *means) float64 {
	speed := mean[1][b.axis] / b.pull
	if t.n < 3 {
		return speed
	}
	before := (float64(mean[2][b.axis]*t.age[2]) - float64(mean[1][b.axis]*t.age[1])) / (t.age[2] - t.age[1])
	return max(speed, before/b.pull+float64((t.age[2]+t.age[1]-1)*0.5))
}

// bounce takes a body on for some ticks, and returns its height.
func (b *course) bounce(height, speed, ticks, rebound, slip float64) float64 {
	kept := 1.0 // of its speed along the ground
	for left := ticks - 1; left >= 0; left-- {
		speed--
		height += speed
		b.travel += kept
		if height < 0 {
			b.jolts += float64(speed * left * speed * left)
			height, speed, kept = 0, float64(-speed*rebound), float64(kept*slip)
		}
	}
	return height
}

// slide finds for how long a body on the ground has been there, and how much it has slowed since each sample.
func (b *course) slide(t *sampleTimes, mean *means, slip float64) {
	if t.n > 2 && mean[1][b.axis] == 0 && mean[2][b.axis] == 0 {
		b.since = 2
	}
	gain := 1 / slip
	speed := 1.0
	sum := 0.0
	age := 0.0
	for i := 1; i <= b.since; i++ {
		for ; age < min(t.age[i], Span); age++ {
			speed = float64(speed * gain)
			sum += speed
		}
		b.worth[i] = age / sum
	}
}

// carry moves a field on at the velocity that it has had since a sample. scatter is the variance for each jolt.
func (b *course) carry(m *motion, t *sampleTimes, mean *means, since int, scatter float64) {
	m.regime = b.regime
	reach := float64(b.worth[since] * b.travel)
	noise := 1 + float64(reach*t.inverse[since])
	for a := range m.drift {
		m.drift[a] = float64(mean[since][a] * reach)
		m.noise[a] = float64(noise * noise)
		m.shake[a] = float64(scatter * b.jolts)
	}
}

// tumble finds the motion of a rotation of a body over the ground, which slows and scatters it as it does the body.
func (m *motion) tumble(t *sampleTimes, mean *means, body *course, steps float64) {
	since := body.since
	if body.regime != sliding {
		since = mean.onLine(t, since)
	}
	body.carry(m, t, mean, since, float64(spinScatter*steps*steps))
}

// above returns the nearest place to x that is not under the ground.
func (b *course) above(x float64) float64 {
	if math.Signbit(x-b.level) == math.Signbit(b.pull) {
		return b.level
	}
	return x
}
