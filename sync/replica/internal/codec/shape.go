package codec

import (
	"math/bits"
	"slices"

	"github.com/tandem/tandem/internal/wire"
)

// Span is how many ticks before the newest a sample may lie and still be chosen.
const Span = 10

// Shape is the components of one entity, whose values lie end to end in one Value.
type Shape struct {
	starts                  []start // of each component, and then the end
	smooth, plain           []field
	smoothFlows, plainFlows Flow
	// forecast is the smooth fields in the order in which changes are coded. The body comes first, if there is one.
	forecast []field
	body     int // the component that has it, or -1
}

type start struct{ ints, blobs int }

// NewShape returns the shape of an entity with these components, in this order.
func NewShape(layouts []*Layout) *Shape {
	s := &Shape{starts: make([]start, 1, len(layouts)+1), body: -1}
	for i, l := range layouts {
		at := s.starts[i]
		for _, f := range l.fields {
			if f.size == 0 {
				f.at += at.blobs
			} else {
				f.at += at.ints
			}
			if f.Smooth && s.body < 0 && f.form == numbers && f.size > 1 && f.flow == Public {
				s.body = i
				s.forecast = slices.Insert(s.forecast, 0, f)
			} else if f.Smooth {
				s.forecast = append(s.forecast, f)
			}
			if f.Smooth {
				s.smooth = append(s.smooth, f)
				s.smoothFlows |= f.flow
			} else {
				s.plain = append(s.plain, f)
				s.plainFlows |= f.flow
			}
		}
		s.starts = append(s.starts, start{at.ints + l.ints, at.blobs + l.blobs})
	}
	return s
}

// Ints is the length of a Value's Ints.
func (s *Shape) Ints() int { return s.starts[len(s.starts)-1].ints }

// Blobs is the length of a Value's Blobs.
func (s *Shape) Blobs() int { return s.starts[len(s.starts)-1].blobs }

// Smooth reports whether any field is predicted, and so gains from a history.
func (s *Shape) Smooth() bool { return len(s.smooth) > 0 }

// Body returns the index of the component with the field that a Ground applies to, or -1. That field is the first
// vector that is smooth and public.
func (s *Shape) Body() int { return s.body }

// Part returns the value of component i, which shares v's memory.
func (s *Shape) Part(v Value, i int) Value {
	from, to := s.starts[i], s.starts[i+1]
	return Value{v.Ints[from.ints:to.ints:to.ints], v.Blobs[from.blobs:to.blobs:to.blobs]}
}

// Choose picks the baselines to code against, from the samples that the receiver has. Bit i of have, and of the
// result, stands for the sample i ticks before the receiver's newest.
func (s *Shape) Choose(have uint32) uint32 {
	if !s.Smooth() {
		return 1
	}
	return Choose(have)
}

// Choose is Shape.Choose for any shape that is Smooth.
func Choose(have uint32) uint32 {
	const usual = 1 | 1<<1 | 1<<3 | 1<<7
	if have&usual == usual {
		return usual
	}
	chosen := uint32(1)
	// The near samples show a change of course, and the far one evens out rounding.
	for _, age := range [MaxPast - 1]int{1, 3, 7} {
		age = max(age, bits.Len32(chosen))
		older := have & (2<<Span - 1) >> age << age
		chosen |= older & -older
	}
	return chosen
}

// Encode writes the fields of the given flows. past is the chosen samples,
// newest first; with none, the value is written whole. Only the differences
// between ticks matter.
func (s *Shape) Encode(w *wire.BitWriter, flows Flow, now Sample, past []Sample) {
	s.EncodeOver(w, flows, now, past, Ground{})
}

// EncodeOver is Encode, in fewer bits if the ground explains how the shape's body moves.
func (s *Shape) EncodeOver(w *wire.BitWriter, flows Flow, now Sample, past []Sample, ground Ground) {
	if len(past) == 0 {
		s.each(flows, func(f *field) { f.write(w, now.Value) })
		return
	}
	old, changed := past[0].Value, false
	if s.smoothFlows&flows != 0 {
		for i := 0; i < len(s.plain) && !changed; i++ {
			changed = s.plain[i].flow&flows != 0 && !s.plain[i].same(now.Value, old)
		}
		if !s.codeSmooth(&coder{w: w}, flows, &now, past, ground, changed) {
			return
		}
	}
	for i := range s.plain {
		switch f := &s.plain[i]; {
		case f.flow&flows == 0:
		case (!changed || len(s.plain) > 1) && !w.Bool(!f.same(now.Value, old)):
		case f.size == 0:
			f.writeBlob(w, now.Blobs[f.at], old.Blobs[f.at])
		default:
			f.writeChange(w, f.ints(now.Value), f.ints(old))
		}
	}
}

// Decode reads what Encode wrote with the same flows, tick and past, and
// leaves the fields of other flows alone. now must share no memory with past,
// and means nothing if r has failed.
func (s *Shape) Decode(r *wire.BitReader, flows Flow, now *Sample, past []Sample) {
	s.DecodeOver(r, flows, now, past, Ground{})
}

// DecodeOver reads what EncodeOver wrote with the same ground.
func (s *Shape) DecodeOver(r *wire.BitReader, flows Flow, now *Sample, past []Sample, ground Ground) {
	if len(past) == 0 {
		s.each(flows, func(f *field) { f.read(r, now.Value) })
		return
	}
	old, flagged := past[0].Value, s.smoothFlows&flows != 0
	changed := flagged && s.codeSmooth(&coder{r: r}, flows, now, past, ground, false)
	for i := range s.plain {
		switch f := &s.plain[i]; {
		case f.flow&flows == 0:
		case flagged && !changed, (!changed || len(s.plain) > 1) && !r.Bool():
			f.copy(now.Value, old)
		case f.size == 0:
			now.Blobs[f.at] = f.readBlob(r, old.Blobs[f.at])
		default:
			f.readChange(r, f.ints(now.Value), f.ints(old))
		}
	}
}

func (s *Shape) each(flows Flow, visit func(*field)) {
	for _, fields := range [...][]field{s.smooth, s.plain} {
		for i := range fields {
			if fields[i].flow&flows != 0 {
				visit(&fields[i])
			}
		}
	}
}
