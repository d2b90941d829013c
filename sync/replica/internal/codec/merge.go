package codec

import "math"

// moves reports whether a field is motion: everyone sees it, and it can be blended.
func (f *field) moves() bool { return f.flow == Public && (f.continuous() || f.form == rotation) }

// Copy copies the fields of the given flows.
func (s *Shape) Copy(dst, src Value, flows Flow) {
	s.each(flows, func(f *field) { f.copy(dst, src) })
}

// CopyMotion copies the public floats, vectors and rotations.
func (s *Shape) CopyMotion(dst, src Value) {
	s.each(Public, func(f *field) {
		if f.moves() {
			f.copy(dst, src)
		}
	})
}

// Shift adds k times the difference between from and to onto dst's public floats, vectors and rotations.
func (s *Shape) Shift(dst, from, to Value, k float64) {
	s.each(Public, func(f *field) {
		switch {
		case !f.moves() || f.same(from, to):
		case f.form == rotation:
			turn := f.unpack(f.ints(to)).unit().mul(f.unpack(f.ints(from)).unit().inverse())
			f.pack(f.ints(dst), slerp(Quat{W: 1}, turn, k).mul(f.unpack(f.ints(dst))).unit(), dst.Ints[f.at]&centredGrid)
		default:
			for i := f.at; i < f.at+f.size; i++ {
				steps := float64(dst.Ints[i]) + math.Round(k*f.way(from.Ints[i], to.Ints[i]))
				if f.Wrap {
					steps = f.wrapped(steps)
				}
				dst.Ints[i] = int32(min(max(int64(steps), f.lo), f.hi))
			}
		}
	})
}

// Merge is the three-way merge of a handoff. dst is the giver's last value. The taker began from base, had reached
// guess by the tick of dst, and is at mine. A field that both have changed keeps the giver's value, unless it is
// motion or the taker's guess of it was right.
func (l *Layout) Merge(dst, base, guess, mine Value) {
	for i := range l.fields {
		if f := &l.fields[i]; !f.same(mine, base) && (f.moves() || f.same(dst, base) || f.same(dst, guess)) {
			f.copy(dst, mine)
		}
	}
}

// Restore copies what a simulation writes of the given flows, which is all but the event rings.
func (s *Shape) Restore(dst, src Value, flows Flow) {
	s.each(flows, func(f *field) {
		if f.form != ring {
			f.copy(dst, src)
		}
	})
}

// Agree reports whether the fields that Restore copies are within their tolerances in two values.
func (s *Shape) Agree(a, b Value, flows Flow) bool {
	agree := true
	s.each(flows, func(f *field) { agree = agree && (f.form == ring || f.same(a, b) || f.near(a, b)) })
	return agree
}

func (f *field) near(a, b Value) bool {
	switch f.form {
	case rotation:
		return f.Tolerance > 0 && math.Abs(f.unpack(f.ints(a)).unit().dot(f.unpack(f.ints(b)).unit())) >= math.Cos(min(f.Tolerance, math.Pi)/2)
	case wide:
		return f.Tolerance > 0 && math.Abs(float64(join(f.ints(a)))-float64(join(f.ints(b)))) <= f.Tolerance
	case numbers:
		steps := f.Tolerance
		if f.continuous() {
			steps = steps*f.scale + 1e-6
		}
		for i := f.at; i < f.at+f.size; i++ {
			if math.Abs(f.way(a.Ints[i], b.Ints[i])) > steps {
				return false
			}
		}
		return true
	}
	return false
}

// Redo makes in dst the change that led from one value to another. It leaves the event rings alone.
func (l *Layout) Redo(dst, from, to Value) {
	for i := range l.fields {
		if f := &l.fields[i]; f.form != ring && !f.same(from, to) {
			f.copy(dst, to)
		}
	}
}

// Rebase is Redo, but for the fields in which dst differs from the first value: those stay as they are.
func (l *Layout) Rebase(dst, from, to Value) {
	for i := range l.fields {
		if f := &l.fields[i]; f.form != ring && f.same(dst, from) {
			f.copy(dst, to)
		}
	}
}

// Mix is Binder.Blend, rounded to a Value. dst must share no memory with the others.
func (s *Shape) Mix(dst, from, to Value, t float64) {
	s.each(Every, func(f *field) {
		switch {
		case f.continuous():
			for i := f.at; i < f.at+f.size; i++ {
				steps := float64(from.Ints[i]) + math.Round(t*f.way(from.Ints[i], to.Ints[i]))
				if f.Wrap {
					steps = f.wrapped(steps)
				}
				dst.Ints[i] = int32(min(max(int64(steps), f.lo), f.hi))
			}
		case f.form == rotation && t != 0 && t != 1 && !f.same(from, to):
			f.pack(f.ints(dst), slerp(f.unpack(f.ints(from)).unit(), f.unpack(f.ints(to)).unit(), t), from.Ints[f.at]&centredGrid)
		case t < 1:
			f.copy(dst, from)
		default:
			f.copy(dst, to)
		}
	})
}
