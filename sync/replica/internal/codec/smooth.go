package codec

import "slices"

// The odds that a field has changed.
const (
	evens      = certain / 2
	likely     = certain / 8 * 7
	unlikely   = certain / 8
	seldom     = certain / 16
	nearlySure = certain / 128 * 127
	// A rotation changes its grid when a PackedQuat replaces the default or a Quat, and otherwise next to never.
	hardlyEver = certain >> 12
)

// codeSmooth codes the smooth fields against past, and then whether any plain
// field has changed, which it returns. A reader ignores plainChanged.
func (s *Shape) codeSmooth(c *coder, flows Flow, now *Sample, past []Sample, ground Ground, plainChanged bool) bool {
	var p predictor
	p.times.set(now.Tick, past)
	// Fields tend to start moving together and to stop together, so each sets the odds for the next.
	wakeOdds, plainOdds := uint32(evens), uint32(seldom)
	for i := range s.forecast {
		f := &s.forecast[i]
		if f.flow&flows == 0 {
			continue
		}
		var m motion
		odds, ints, newest := wakeOdds, now.Ints[f.at:][:f.size], past[0].Ints[f.at:][:f.size]
		if p.times.n > 1 && !slices.Equal(newest, past[min(2, p.times.n-1)].Ints[f.at:][:f.size]) {
			m.regime = irregular
			odds = nearlySure
		}
		if !c.flag(!slices.Equal(ints, newest), odds) {
			if c.reading() {
				copy(ints, newest)
			}
			wakeOdds, plainOdds = unlikely, evens
			continue
		}
		if m.regime == resting {
			wakeOdds, plainOdds = likely, likely
		}
		if f.form == rotation {
			p.codeRotation(c, f, ints, &m, past)
		} else if i == 0 && s.body >= 0 {
			p.codeNumbers(c, f, ints, &m, past, ground)
		} else {
			p.codeNumbers(c, f, ints, &m, past, Ground{})
		}
	}
	if p.body.regime == sliding { // it may have come to rest, which games tend to note
		plainOdds = max(plainOdds, certain/4)
	}
	plainChanged = s.plainFlows&flows != 0 && c.flag(plainChanged, plainOdds)
	c.close()
	return plainChanged
}

// codeNumbers codes a number or a vector that has changed.
func (p *predictor) codeNumbers(c *coder, f *field, ints []int32, m *motion, past []Sample, ground Ground) {
	var mean means
	m.measure(f, &p.times, past, &mean)
	if ground.Known() && p.body.follow(m, f, &p.times, &mean, ground) {
		p.code(c, f, ints, m, p.body.axis)
		return
	}
	if m.regime != resting {
		m.fitParabola(&p.times, &mean, f.size)
	}
	p.code(c, f, ints, m, -1)
}

// codeRotation codes a rotation that has changed.
func (p *predictor) codeRotation(c *coder, f *field, ints []int32, m *motion, past []Sample) {
	var way arc
	m.spin(&way, f, &p.times, past, &p.body)
	header := way.codeHeader(c, ints[0], past[0].Ints[f.at], p.last == keptCourse)
	if c.reading() {
		ints[0] = header
	}
	m.flatten(f, &way, header)
	p.code(c, f, ints[1:], m, -1)
}
