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

// Shift moves dst's motion by the share k of the way that leads from one value to another.
func (s *Shape) Shift(dst, from, to Value, k float64) {
	s.each(Public, func(f *field) {
		switch {
		case !f.moves() || f.same(from, to):
		case f.form == rotation:
			turn := f.unpack(f.ints(to)).unit().mul(f.unpack(f.ints(from)).unit().inverse())
			f.pack(f.ints(dst), slerp(Quat{W: 1}, turn, k).mul(f.unpack(f.ints(dst))).unit())
		default:
			for i := f.at; i < f.at+f.size; i++ {
				step := math.Round(k * (float64(to.Ints[i]) - float64(from.Ints[i])))
				dst.Ints[i] = int32(min(max(int64(dst.Ints[i])+int64(step), f.lo), f.hi))
			}
		}
	})
}

// Merge lays a taker's work over the giver's last value, which is in dst. The taker began from
// base, had reached guess by the tick of dst, and is now at mine. A field that both have changed
// is the giver's, unless it is motion or the taker had foreseen it.
func (l *Layout) Merge(dst, base, guess, mine Value) {
	for i := range l.fields {
		if f := &l.fields[i]; !f.same(mine, base) && (f.moves() || f.same(dst, base) || f.same(dst, guess)) {
			f.copy(dst, mine)
		}
	}
}
