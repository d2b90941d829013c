package codec

import (
	"fmt"
	"reflect"
	"unsafe"
)

// Binder moves a component between the game's type and a Value.
type Binder[T any] struct {
	layout    *Layout
	accessors []accessor // one for each field
	isMap     bool
}

// Bind returns the Binder of a layout. T is the struct that the layout was
// made from, or map[string]any. Its error is an ErrSchema.
//
// A map holds each field under its name, as encoding/json would decode it:
// vectors and rotations are arrays (x, y, z, w) and bytes are base64. Store also
// takes Go's own numbers and slices, and a 64-bit number as a decimal string; a
// field that is left out gets its default. Load gives bool, int64, float64,
// Entity, string, []byte and []any.
func Bind[T any](l *Layout) (*Binder[T], error) {
	t := reflect.TypeFor[T]()
	if t == reflect.TypeFor[map[string]any]() {
		b := &Binder[T]{layout: l, isMap: true}
		for i := range l.fields {
			b.accessors = append(b.accessors, cellAccessor(&l.fields[i]))
		}
		return b, nil
	}
	own, accessors, err := inspect(l.name, t)
	if err != nil {
		return nil, err
	}
	if !reflect.DeepEqual(own.Spec(), l.Spec()) {
		return nil, fmt.Errorf("%w: type %v and its tags do not describe component %q", ErrSchema, t, l.name)
	}
	return &Binder[T]{layout: l, accessors: accessors}, nil
}

// Store quantises the fields of the given flows, except event rings. A blob
// that is unchanged keeps dst's string. After an error, which is an ErrValue,
// dst may be half written.
func (b *Binder[T]) Store(dst Value, v *T, flows Flow) error {
	p := unsafe.Pointer(v)
	if b.isMap {
		return storeMap(b.layout, b.accessors, dst, *(*map[string]any)(p), flows)
	}
	for i := range b.accessors {
		f, s := &b.layout.fields[i], &b.accessors[i]
		if f.flow&flows == 0 {
			continue
		}
		if err := s.store(f, dst, unsafe.Add(p, s.offset)); err != nil {
			return fieldError(ErrValue, b.layout.name, f.Name, err)
		}
	}
	return nil
}

// Load fills v from src. Slices and maps are new, and the caller's to keep.
func (b *Binder[T]) Load(v *T, src Value) {
	if b.isMap {
		b.Blend(v, src, src, 0)
		return
	}
	for i := range b.accessors {
		s := &b.accessors[i]
		s.load(&b.layout.fields[i], unsafe.Add(unsafe.Pointer(v), s.offset), src)
	}
}

// Blend fills v with the value at t, which is 0 at from and 1 at to. Floats and
// vectors move in a line, and stay in range; rotations take the shortest arc.
// Other fields are from's until t reaches 1.
func (b *Binder[T]) Blend(v *T, from, to Value, t float64) {
	p := unsafe.Pointer(v)
	if b.isMap {
		*(*map[string]any)(p) = blendMap(b.layout, b.accessors, from, to, t)
		return
	}
	for i := range b.accessors {
		s := &b.accessors[i]
		s.blend(&b.layout.fields[i], unsafe.Add(p, s.offset), from, to, t)
	}
}
