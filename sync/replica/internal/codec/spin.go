package codec

import "math"

// arc is a rotation's forecast, as the parts of quaternions: its newest sample, and how far its spin and the change
// in its spin take each part.
type arc struct{ from, drift, bend [4]float64 }

// spin finds the arc of a rotation. It fits in the tangent space at the newest sample, where a constant spin is a
// straight line whichever part is largest. The axes are the three parts that the sample holds.
func (m *motion) spin(way *arc, f *field, t *sampleTimes, past []Sample, body *course) {
	newest := past[0].Ints[f.at:]
	f.unpackParts(&way.from, newest)
	if m.regime == resting {
		if body.regime != resting {
			m.regime = lying
		}
		return
	}
	from, largest := &way.from, newest[0]&largestMask
	x, y, z := others[largest][0]&3, others[largest][1]&3, others[largest][2]&3
	steps := float64(f.hi) * (math.Sqrt2 / 2)
	var mean means
	for i := 1; i < t.n; i++ {
		var q [4]float64
		f.unpackParts(&q, past[i].Ints[f.at:])
		cos := float64(from[0]*q[0]) + float64(from[1]*q[1]) + float64(from[2]*q[2]) + float64(from[3]*q[3])
		// This is the angle over its sine, by a polynomial, since math.Acos differs between platforms.
		d := 1 - math.Abs(cos)
		k := float64(steps * t.inverse[i] * (1 + float64(d*(1.0/3+float64(d*(0.128+float64(d*0.09)))))))
		if cos < 0 {
			k = -k
		}
		v := &mean[i]
		v[0] = float64((float64(from[x]*cos) - q[x]) * k)
		v[1] = float64((float64(from[y]*cos) - q[y]) * k)
		v[2] = float64((float64(from[z]*cos) - q[z]) * k)
	}
	if body.regime > lying {
		m.tumble(t, &mean, body, steps)
	} else {
		m.fitParabola(t, &mean, 3)
	}

	// A tangent is at right angles to the sample, which gives its fourth part.
	per, lean := 1/steps, -1/max(from[largest], 0.25)
	drift, bend := &way.drift, &way.bend
	drift[x], drift[y], drift[z] = float64(m.drift[0]*per), float64(m.drift[1]*per), float64(m.drift[2]*per)
	bend[x], bend[y], bend[z] = float64(m.bend[0]*per), float64(m.bend[1]*per), float64(m.bend[2]*per)
	drift[largest] = float64(lean * (float64(drift[x]*from[x]) + float64(drift[y]*from[y]) + float64(drift[z]*from[z])))
	bend[largest] = float64(lean * (float64(bend[x]*from[x]) + float64(bend[y]*from[y]) + float64(bend[z]*from[z])))
	var square float64
	for i := range drift {
		both := drift[i] + bend[i]
		square += float64(both * both)
	}
	// Going round the sphere by that angle takes its cosine, and its sine over itself. These are their series.
	square = min(square, 6)
	fall := float64(square * (1.0/2 - float64(square*(1.0/24-float64(square*(1.0/800))))))
	along := 1 - float64(square*(1.0/6-float64(square*(1.0/120-float64(square*(1.0/5500))))))
	for i := range drift {
		drift[i] = float64(drift[i]*along) - float64(from[i]*fall)
		bend[i] = float64(bend[i] * along)
	}
}

// flatten turns an arc into the motion of the three parts that are sent.
func (m *motion) flatten(f *field, way *arc, header int32) {
	largest, middle := header&largestMask, f.middle(header)
	scale := math.Copysign(middle*math.Sqrt2, way.from[largest]+way.from[largest]+way.drift[largest])
	for a, part := range &others[largest] {
		m.origin[a] = float64(way.from[part&3]*scale) + middle
		m.drift[a] = float64(way.drift[part&3] * scale)
		m.bend[a] = float64(way.bend[part&3] * scale)
	}
}

// codeHeader codes a rotation's grid and which part is largest, and returns them. A part is the likelier, the nearer
// the forecast brings it to the top.
func (way *arc) codeHeader(c *coder, header, newest int32, onCourse bool) int32 {
	const least, clearLead = certain >> 12, 0.25
	// nearTie is the gap between two parts at which the smaller is a quarter as likely to turn out the largest.
	nearTie := 0.12
	if onCourse {
		nearTie = 0.012
	}
	var parts [4]float64
	for i := range parts {
		parts[i] = math.Abs(way.from[i] + way.drift[i])
	}
	// Mostly the largest part stays far ahead, and one symbol says that the header is as it was.
	was := newest & largestMask
	rivals := &others[was]
	lead := parts[was] - clearLead
	if lead > parts[rivals[0]&3] && lead > parts[rivals[1]&3] && lead > parts[rivals[2]&3] && c.flag(header == newest, nearlySure) {
		return newest
	}
	grid := newest & centredGrid
	if c.flag(header&centredGrid != grid, hardlyEver) {
		grid ^= centredGrid
	}
	top := max(parts[0], parts[1], parts[2], parts[3])
	var sum [5]float64
	for i, part := range parts {
		k := float64(nearTie*nearTie) + float64((top-part)*(top-part))
		sum[i+1] = sum[i] + 1/(k*k)
	}
	bounds, per := [5]uint32{4: certain}, (certain-4*least)/sum[4]
	for i := range uint32(4) {
		bounds[i] = uint32(sum[i]*per) + least*i
	}
	return grid | c.pick(header&largestMask, bounds[:])
}
