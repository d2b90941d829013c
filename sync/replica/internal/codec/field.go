package codec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
)

const (
	maxLen   = 1 << 16
	maxExact = 1 << 53 // a float64, and so JSON, holds every integer up to here
)

// form is how a field lies in a Value.
type form uint8

const (
	numbers  form = iota // one int for each part, from lo to hi
	wide                 // 64 bits in two ints, the low half first
	rotation             // a header and three parts (rotation.go)
	text                 // a blob of the bytes themselves
	list                 // a blob of items
	ring                 // a blob of a number and items
)

// field is a checked Field with its defaults filled in, and its place.
type field struct {
	Field
	form   form
	flow   Flow
	at     int // in Ints, or in Blobs if size is 0
	size   int // in ints
	lo, hi int64
	width  uint    // bits that hold hi-lo
	scale  float64 // steps a unit
	grids  [2]grid // of a rotation: packed and centred
	item   *field
}

func (f *field) ints(v Value) []int32 { return v.Ints[f.at : f.at+f.size] }

func (f *field) continuous() bool { return f.scale != 0 }

func compileField(spec Field) (field, error) {
	f := field{Field: spec, flow: Public}
	switch {
	case f.Private && f.ToOwner:
		return f, errors.New("it is both private and to the owner; a field flows one way")
	case f.Hidden && (f.Private || f.ToOwner):
		return f, errors.New("it is hidden, and also private or to the owner; a field flows one way")
	case f.Hidden:
		f.flow = Hidden
	case f.Private:
		f.flow = Private
	case f.ToOwner:
		f.flow = ToOwner
	}
	if f.Position && f.flow != Public {
		return f, errors.New("it is a position, which every receiver needs; it cannot be private, hidden or to the owner")
	}
	if f.Position && f.Wrap {
		return f, errors.New("it is a position, and wraps; distances are not measured across the edge")
	}
	if !(f.Tolerance >= 0 && f.Tolerance <= maxExact) {
		return f, fmt.Errorf("its tolerance is %v; give 0 or more", f.Tolerance)
	}
	if spec != spec.relevant() {
		if math.IsNaN(f.Min + f.Max + f.Precision) {
			return f, errors.New("min, max and precision must be finite")
		}
		return f, fmt.Errorf("it has an option that kind %q does not take", f.Kind)
	}
	var err error
	switch f.Kind {
	case KindBool:
		f.size, f.hi = 1, 1
	case KindInt, KindEntity:
		err = f.compileInt()
	case KindFloat:
		err = f.compileFloats(1)
	case KindVec2:
		err = f.compileFloats(2)
	case KindVec3:
		err = f.compileFloats(3)
	case KindRotation:
		f.Bits = cmp.Or(f.Bits, 10)
		if f.Bits < 4 || f.Bits > 16 {
			return f, fmt.Errorf("bits is %d; give 4 to 16", f.Bits)
		}
		f.form, f.size, f.hi = rotation, 4, 1<<f.Bits-1
		f.grids = [2]grid{gridAround(float64(f.hi) / 2), gridAround(float64(f.hi / 2))}
	case KindString, KindBytes:
		err = f.compileBlob(text, 256)
	case KindList:
		err = cmp.Or(f.compileBlob(list, 64), f.compileItem())
	case KindEvents:
		f.item = &field{Field: Field{Kind: KindBytes, MaxLen: maxEvent}, form: text}
		err = f.compileBlob(ring, 16)
	default:
		err = fmt.Errorf("kind %q is unknown; use bool, int, float, vec2, vec3, rotation, string, bytes, entity, list or events", f.Kind)
	}
	f.width = uint(bits.Len64(uint64(f.hi - f.lo)))
	return f, err
}

// relevant returns f without the options that mean nothing for its kind.
func (f Field) relevant() Field {
	kept := Field{Name: f.Name, Kind: f.Kind, Private: f.Private, ToOwner: f.ToOwner, Hidden: f.Hidden}
	switch f.Kind {
	case KindBool, KindEntity:
	case KindInt:
		kept.Min = f.Min
		kept.Max = f.Max
		kept.Smooth = f.Smooth
		kept.Tolerance = f.Tolerance
		kept.Wrap = f.Wrap
	case KindFloat, KindVec2, KindVec3:
		kept.Min = f.Min
		kept.Max = f.Max
		kept.Smooth = f.Smooth
		kept.Precision = f.Precision
		kept.Tolerance = f.Tolerance
		kept.Wrap, kept.Position = f.Wrap, f.Position && f.Kind != KindFloat
	case KindRotation:
		kept.Bits, kept.Smooth, kept.Tolerance = f.Bits, f.Smooth, f.Tolerance
	case KindString, KindBytes, KindEvents:
		kept.MaxLen = f.MaxLen
	case KindList:
		kept.MaxLen, kept.Of = f.MaxLen, f.Of
	default:
		return f
	}
	return kept
}

func (f *field) compileInt() error {
	switch {
	case f.Min == 0 && f.Max == 0:
		f.lo, f.hi = math.MinInt64, math.MaxInt64
	case f.Min >= f.Max || f.Min < -maxExact || f.Max > maxExact || f.Min != math.Trunc(f.Min) || f.Max != math.Trunc(f.Max):
		return fmt.Errorf("its range is %v to %v; give whole numbers within ±2^53, min below max", f.Min, f.Max)
	default:
		f.lo, f.hi = int64(f.Min), int64(f.Max)
	}
	f.size = 1
	if f.lo < math.MinInt32 || f.hi > math.MaxInt32 {
		f.form, f.size = wide, 2
		if f.Smooth || f.Wrap {
			return errors.New("an int that is smooth or wraps needs a min and a max that fit an int32")
		}
	}
	return nil
}

func (f *field) compileFloats(parts int) error {
	if f.Min >= f.Max || f.Precision <= 0 || f.Precision > f.Max-f.Min {
		return fmt.Errorf("its range is %v to %v in steps of %v; give min, a higher max, and a precision above 0 that fits between them",
			f.Min, f.Max, f.Precision)
	}
	f.size, f.scale = parts, 1/f.Precision
	lo, hi := math.RoundToEven(f.Min*f.scale), math.RoundToEven(f.Max*f.scale)
	if fits := lo >= math.MinInt32 && hi <= math.MaxInt32; !fits {
		return fmt.Errorf("%v to %v in steps of %v needs more than 32 bits; narrow the range or coarsen the precision", f.Min, f.Max, f.Precision)
	}
	f.lo, f.hi = int64(lo), int64(hi)
	return nil
}

func (f *field) compileBlob(form form, usual int) error {
	f.form, f.MaxLen = form, cmp.Or(f.MaxLen, usual)
	if f.MaxLen < 1 || f.MaxLen > maxLen {
		return fmt.Errorf("its greatest length is %d; give 1 to %d", f.MaxLen, maxLen)
	}
	return nil
}

func (f *field) compileItem() error {
	switch of := f.Of; {
	case of == nil:
		return errors.New(`a list needs "of", to describe its items`)
	case of.Kind == KindList || of.Kind == KindEvents:
		return fmt.Errorf("a list cannot hold items of kind %q", of.Kind)
	case of.Smooth || of.Position || of.Private || of.ToOwner || of.Hidden:
		return errors.New("a list's items cannot be smooth or a position, or flow otherwise than the list")
	}
	item, err := compileField(*f.Of)
	if err != nil {
		return fmt.Errorf("its items: %w", err)
	}
	item.Name = ""
	f.item, f.Of = &item, &item.Field
	return nil
}

// zero writes the value in range that is nearest to nothing.
func (f *field) zero(v Value) {
	switch nearest := min(max(0, f.lo), f.hi); f.form {
	case numbers:
		for i := range f.size {
			v.Ints[f.at+i] = int32(nearest)
		}
	case wide:
		split(f.ints(v), nearest)
	case rotation:
		f.pack(f.ints(v), Quat{W: 1}, centredGrid)
	default:
		v.Blobs[f.at] = ""
	}
}

func (f *field) copy(dst, src Value) {
	if f.size == 0 {
		dst.Blobs[f.at] = src.Blobs[f.at]
	}
	for i := f.at; i < f.at+f.size; i++ {
		dst.Ints[i] = src.Ints[i]
	}
}

func (f *field) same(a, b Value) bool {
	for i := f.at; i < f.at+f.size; i++ {
		if a.Ints[i] != b.Ints[i] {
			return false
		}
	}
	return f.size > 0 || a.Blobs[f.at] == b.Blobs[f.at]
}

func split(dst []int32, n int64) { dst[0], dst[1] = int32(n), int32(n>>32) }

func join(src []int32) int64 { return int64(src[1])<<32 | int64(uint32(src[0])) }
