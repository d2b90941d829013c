package codec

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
	var t timeline
	var b belief
	t.set(now.Tick, past)
	b.reset()
	// Fields tend to wake together, and to rest together.
	wakeOdds, plainOdds := uint32(evens), uint32(unlikely)
	for i := range s.smooth {
		f := &s.smooth[i]
		if f.flow&flows == 0 {
			continue
		}
		var m motion
		odds := wakeOdds
		if t.n > 1 && !f.same(past[0].Value, past[min(2, t.n-1)].Value) {
			m.gait, odds = broken, nearlySure
		}
		if !c.flag(!f.same(now.Value, past[0].Value), odds) {
			if c.reading() {
				f.copy(now.Value, past[0].Value)
			}
			wakeOdds, plainOdds = unlikely, evens
			continue
		}
		if m.gait == resting {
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
