package codec

import (
	"fmt"
	"math"
	"reflect"
	"unsafe"
)

// accessor reads and writes one field of the game's struct. Reflection would make the struct escape to the heap, so
// it works through an offset, which Bind takes from the very type that Store and Load are given.
type accessor struct {
	offset   uintptr
	size     uintptr
	unsigned bool
	packed   bool
	typ      reflect.Type
	item     *accessor
}

func accessorOf(t reflect.Type) accessor {
	return accessor{size: t.Size(), unsigned: reflect.Zero(t).CanUint(), packed: t == reflect.TypeFor[PackedQuat](), typ: t}
}

func (s *accessor) int(p unsafe.Pointer) int64 {
	var n int64
	switch s.size {
	case 1:
		n = int64(*(*int8)(p))
	case 2:
		n = int64(*(*int16)(p))
	case 4:
		n = int64(*(*int32)(p))
	default:
		return *(*int64)(p)
	}
	if s.unsigned {
		n &= 1<<(8*s.size) - 1
	}
	return n
}

func (s *accessor) setInt(p unsafe.Pointer, n int64) {
	switch s.size {
	case 1:
		*(*int8)(p) = int8(n)
	case 2:
		*(*int16)(p) = int16(n)
	case 4:
		*(*int32)(p) = int32(n)
	default:
		*(*int64)(p) = n
	}
}

func (s *accessor) setFloat(p unsafe.Pointer, part int, x float64) {
	if s.size == 4 {
		*(*float32)(p) = float32(x)
	} else {
		*(*float64)(unsafe.Add(p, 8*part)) = x
	}
}

// text returns a view of a string or of bytes, which must not be kept.
func (s *accessor) text(p unsafe.Pointer) string {
	if s.size == unsafe.Sizeof("") {
		return *(*string)(p)
	}
	b := *(*[]byte)(p)
	return unsafe.String(unsafe.SliceData(b), len(b))
}

func (s *accessor) setText(p unsafe.Pointer, text string) {
	switch {
	case s.size == unsafe.Sizeof(""):
		*(*string)(p) = text
	case text == "":
		*(*[]byte)(p) = nil
	default:
		*(*[]byte)(p) = []byte(text)
	}
}

// quantise fills dst from a field that is no blob.
func (s *accessor) quantise(f *field, dst []int32, p unsafe.Pointer) error {
	switch {
	case f.continuous() && s.size == 4:
		x := *(*float32)(p)
		if x == float32(f.Min) || x == float32(f.Max) {
			// The nearest float32 to a bound may lie just outside it.
			return f.round(&dst[0], min(max(float64(x), f.Min), f.Max))
		}
		return f.round(&dst[0], float64(x))
	case f.continuous():
		for i := range dst {
			if err := f.round(&dst[i], *(*float64)(unsafe.Add(p, 8*i))); err != nil {
				return err
			}
		}
	case s.packed:
		q := *(*PackedQuat)(p)
		if q.Largest > 3 || int64(max(q.A, q.B, q.C)) > f.hi {
			return fmt.Errorf("%+v is outside 0 to 3 for Largest, or 0 to %d for the rest", q, f.hi)
		}
		dst[0], dst[1], dst[2], dst[3] = int32(q.Largest), int32(q.A), int32(q.B), int32(q.C)
	case f.form == rotation:
		q := *(*Quat)(p)
		if finite := q.dot(q) <= math.MaxFloat64; !finite {
			return fmt.Errorf("%+v is not a rotation", q)
		}
		q = q.unit()
		f.pack(dst, q, f.gridFor(q))
	default:
		n := s.int(p)
		if period := f.hi - f.lo; f.Wrap && (n >= 0 || !s.unsigned) {
			n = f.lo + ((n%period-f.lo%period)%period+period)%period
		}
		if s.unsigned && n < 0 && f.width < 64 {
			return fmt.Errorf("%d is outside %d to %d", uint64(n), f.lo, f.hi)
		}
		if n < f.lo || n > f.hi {
			return fmt.Errorf("%d is outside %d to %d", n, f.lo, f.hi)
		}
		dst[0] = int32(n)
		if f.form == wide {
			split(dst, n)
		}
	}
	return nil
}

// restore is the inverse of quantise.
func (s *accessor) restore(f *field, p unsafe.Pointer, src []int32) {
	switch {
	case f.continuous():
		for i, n := range src {
			s.setFloat(p, i, f.measure(float64(n)))
		}
	case s.packed:
		*(*PackedQuat)(p) = f.packed(src)
	case f.form == rotation:
		*(*Quat)(p) = f.unpack(src).unit()
	case f.form == wide:
		s.setInt(p, join(src))
	default:
		s.setInt(p, int64(src[0]))
	}
}

func (f *field) round(dst *int32, x float64) error {
	if f.Wrap && math.Abs(x) <= math.MaxFloat64 {
		*dst = f.roundWrapped(x)
		return nil
	}
	if x >= f.Min && x <= f.Max {
		*dst = int32(math.RoundToEven(x * f.scale))
		return nil
	}
	return fmt.Errorf("%v is outside %v to %v", x, f.Min, f.Max)
}

// measure turns steps into the game's units, within the range.
func (f *field) measure(steps float64) float64 {
	x := steps / f.scale
	switch {
	case x < f.Min:
		return f.Min
	case x > f.Max:
		return f.Max
	}
	return x
}

func (f *field) checkLen(n int) error {
	if n > f.MaxLen {
		return fmt.Errorf("its length, %d, is outside 0 to %d", n, f.MaxLen)
	}
	return nil
}

// appendItem adds what p points at to a list's blob.
func (s *accessor) appendItem(f *field, blob []byte, p unsafe.Pointer) ([]byte, error) {
	if f.form == text {
		item := s.text(p)
		return appendText(blob, item), f.checkLen(len(item))
	}
	var ints [4]int32
	err := s.quantise(f, ints[:f.size], p)
	return appendInts(blob, ints[:f.size]), err
}

func (s *accessor) restoreItem(f *field, p unsafe.Pointer, item string) {
	if f.form == text {
		s.setText(p, item[lengthSize:])
		return
	}
	ints := itemInts(item)
	s.restore(f, p, ints[:f.size])
}

// sliceHeader is the layout of every Go slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

func (s *accessor) store(f *field, dst Value, p unsafe.Pointer) error {
	switch f.form {
	case ring:
		return nil
	case text:
		return f.storeText(dst, s.text(p))
	case list:
		items := (*sliceHeader)(p)
		return f.storeList(dst, items.len, func(blob []byte, i int) ([]byte, error) {
			return s.item.appendItem(f.item, blob, unsafe.Add(items.data, uintptr(i)*s.item.size))
		})
	}
	return s.quantise(f, f.ints(dst), p)
}

func (s *accessor) load(f *field, p unsafe.Pointer, src Value) {
	switch f.form {
	case ring:
	case text:
		s.setText(p, src.Blobs[f.at])
	case list:
		// Always a new slice: the game may still hold the old one.
		blob := src.Blobs[f.at]
		var items sliceHeader
		if n := f.item.count(blob); n > 0 {
			items = sliceHeader{reflect.MakeSlice(s.typ, n, n).UnsafePointer(), n, n}
		}
		for i := range uintptr(items.len) {
			s.item.restoreItem(f.item, unsafe.Add(items.data, i*s.item.size), f.item.next(&blob))
		}
		*(*sliceHeader)(p) = items
	default:
		s.restore(f, p, f.ints(src))
	}
}

func (s *accessor) blend(f *field, p unsafe.Pointer, from, to Value, t float64) {
	switch {
	case f.continuous():
		for i := range f.size {
			a := from.Ints[f.at+i]
			steps := float64(a) + f.way(a, to.Ints[f.at+i])*t
			if f.Wrap {
				steps = f.wrapped(steps)
			}
			s.setFloat(p, i, f.measure(steps))
		}
	case f.form == rotation && t != 0 && t != 1 && !f.same(from, to):
		q := slerp(f.unpack(f.ints(from)).unit(), f.unpack(f.ints(to)).unit(), t)
		if s.packed {
			var ints [4]int32
			f.pack(ints[:], q, packedGrid)
			s.restore(f, p, ints[:])
		} else {
			*(*Quat)(p) = q
		}
	case t < 1:
		s.load(f, p, from)
	default:
		s.load(f, p, to)
	}
}
