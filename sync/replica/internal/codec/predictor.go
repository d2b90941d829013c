package codec

// outcome is how the last field of a record turned out.
type outcome uint8

const (
	noField outcome = iota
	keptCourse
	leftCourse
	outcomes
)

// predictor is what the fields of a record so far say about the next, since a collision changes both a body's position
// and its rotation.
type predictor struct {
	times sampleTimes
	body  course
	last  outcome
	// After a field that has left its course, these are its models, and for each its weight and how far its variance
	// is stretched.
	models          *[modelCount]model
	weight, stretch [modelCount]float64
}

// code codes the numbers of a field. vertical is the axis along which it falls, or -1.
func (p *predictor) code(c *coder, f *field, ints []int32, m *motion, vertical int) {
	if odds := courseOdds[m.regime][p.last]; odds != 0 && codeOnCourse(c, f, ints, m, odds) {
		p.last, p.models = keptCourse, nil
		return
	}
	p.codeOffCourse(c, f, ints, m, vertical)
	p.last = leftCourse
}

// codeOnCourse codes whether a field is about where its motion leads, and if so its numbers. That is the usual case,
// and takes just one curve for each.
func codeOnCourse(c *coder, f *field, ints []int32, m *motion, odds uint32) bool {
	s := &freeCourse
	if m.regime > lying {
		s = &groundCourse
	}
	var curves [3]curve
	var miss float64
	for a, n := range ints {
		v := &curves[a]
		v.centre = m.origin[a] + m.drift[a] + m.bend[a]
		off := float64(n) - v.centre
		if s.holdsStill && m.drift[a] == 0 && m.bend[a] == 0 {
			if int64(n) != f.nearest(v.centre) {
				miss = s.limit
			}
			continue
		}
		v.variance, v.weight = s.least+float64(s.noise*m.noise[a])+m.shake[a], mass/2
		miss += off * off / (v.variance + s.slack)
	}
	if !c.flag(miss < s.limit, odds) {
		return false
	}
	for a, n := range ints {
		if curves[a].weight != 0 {
			n, _ = forecast(curves[a:a+1]).code(c, f, n)
		}
		switch {
		case !c.reading():
		case curves[a].weight == 0:
			ints[a] = int32(f.nearest(curves[a].centre))
		default:
			ints[a] = n
		}
	}
	return true
}

// codeOffCourse codes the numbers of a field by a mixture of models, and learns from each by Bayes' rule.
func (p *predictor) codeOffCourse(c *coder, f *field, ints []int32, m *motion, vertical int) {
	p.weigh(m.regime)
	strike, speed := p.strike(f, m.regime), m.drift.square()
	for j := range ints {
		// The vertical axis goes first, since it best tells a strike from a bounce.
		a := j + max(vertical, 0)
		if a >= len(ints) {
			a -= len(ints)
		}
		drift, bend := m.drift[a], m.bend[a]
		var curves [modelCount]curve
		var own [modelCount]float64 // each model's variance, before it is stretched
		scale := mass / 2 / (p.weight[0] + p.weight[1] + p.weight[2] + p.weight[3])
		for k := range curves {
			s := &p.models[k]
			centre, axis, struck := m.origin[a]+float64(s.drift*drift)+float64(s.bend*bend), s.axis, s.strike
			if a == vertical {
				axis, struck = s.up.axis, s.up.strike
			}
			if a == vertical && s.up.lift != 0 {
				centre = p.body.above(m.origin[a]+float64(s.up.drift*drift)+float64(s.up.fall*p.body.fall)) - float64(s.up.lift*strike)
			}
			own[k] = leastVariance + float64(s.noise*m.noise[a]) + float64(s.shake*m.shake[a]) + float64(axis*drift*drift) +
				float64(s.speed*speed) + float64(s.curve*bend*bend) + float64(struck*strike*strike)
			if drift == 0 && m.regime != resting && s.still != 0 {
				own[k] *= s.still
			}
			v := &curves[k]
			v.centre, v.variance, v.weight = centre, float64(own[k]*p.stretch[k]), float64(p.weight[k]*scale)
		}
		n, odds := forecast(curves[:]).code(c, f, ints[a])
		if c.reading() {
			ints[a] = n
		}
		p.learn(&curves, &own, n, odds)
	}
}

// weigh gives the models their weights for a field.
func (p *predictor) weigh(r regime) {
	models := &freeModels
	if r >= lying {
		models, r = &groundModels, 0
	}
	for k := range models {
		if p.models != models {
			p.weight[k] = 1
			p.stretch[k] = 1
		}
		p.weight[k] = float64((p.weight[k] + fieldFloor) * models[k].odds[r])
	}
	p.models = models
}

// strike returns how far a typical collision would have moved a field, in steps. For a body it has the sign of the pull.
func (p *predictor) strike(f *field, r regime) float64 {
	ticks, speed := p.times.ahead, 1.0
	if r == resting || r == lying {
		ticks = min(ticks, longestStart)
	}
	switch {
	case f.form == rotation && r >= lying:
		speed = float64(f.hi) * groundSpin
	case f.form == rotation:
		speed = float64(f.hi) * freeSpin
	case r >= lying:
		speed = p.body.pull
	}
	return float64(ticks * speed)
}

// learn updates the models from a number, to which their curves together gave these odds.
func (p *predictor) learn(curves *[modelCount]curve, own *[modelCount]float64, n int32, odds uint32) {
	per := 1 / float64(odds)
	for k := range curves {
		s, off := &p.models[k], float64(n)-curves[k].centre
		p.weight[k] = float64(curves[k].share*per) + numberFloor
		miss := missToVariance*off*off/own[k] + leastStretch
		if limit := float64(s.growth * p.stretch[k]); miss > limit {
			miss = limit
		}
		p.stretch[k] += float64(s.learn * (miss - p.stretch[k]))
	}
}
