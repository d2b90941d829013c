package replica

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// maxShapes bounds the cache, which another peer could otherwise fill with combinations.
const maxShapes = 4096

// components is a set of them, by index in the schema.
type components uint64

func (c components) has(index int) bool { return c>>uint(index)&1 != 0 }

func (c components) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := uint64(c); rest != 0; rest &= rest - 1 {
			if !yield(bits.TrailingZeros64(rest)) {
				return
			}
		}
	}
}

// shape is how the values of a set of components lie end to end.
type shape struct {
	*codec.Shape
	components
	rings []ring
	body  int // the component that has codec.Shape.Body, or -1
	// placedBy is the first component with a position, and placing its layout, or nil.
	placedBy int
	placing  *codec.Layout
}

func (s *shape) part(v codec.Value, component int) codec.Value {
	return s.Part(v, bits.OnesCount64(uint64(s.components)&(1<<uint(component)-1)))
}

func (st *store) shapeOf(set components) *shape {
	if s := st.shapes[set]; s != nil {
		return s
	}
	s := &shape{components: set, body: -1}
	var layouts []*codec.Layout
	for i := range set.all() {
		layouts = append(layouts, st.schema.layouts[i])
		if s.placing == nil && st.schema.layouts[i].HasPosition() {
			s.placedBy, s.placing = i, st.schema.layouts[i]
		}
		for _, field := range st.schema.specs[i].Fields {
			if blob, ok := st.schema.layouts[i].Ring(field.Name); ok {
				s.rings = append(s.rings, ring{i, blob, field.Name})
			}
		}
	}
	s.Shape = codec.NewShape(layouts)
	for place, i := range slices.Collect(set.all()) {
		if place == s.Body() {
			s.body = i
		}
	}
	if len(st.shapes) < maxShapes {
		st.shapes[set] = s
	}
	return s
}

// zero returns a value of a shape's defaults.
func (st *store) zero(s *shape) codec.Value {
	value := codec.Value{Ints: make([]int32, s.Ints()), Blobs: make([]string, s.Blobs())}
	for i := range s.all() {
		st.schema.layouts[i].Zero(s.part(value, i))
	}
	return value
}

// convert returns a value in another shape. Components that it lacks are taken from rest.
func convert(v codec.Value, from, to *shape, rest codec.Value) (value codec.Value) {
	assign(&value, rest)
	for kept := range (from.components & to.components).all() {
		part := to.part(value, kept)
		assign(&part, from.part(v, kept))
	}
	return value
}

// reshape gives an entity other components. Those that it keeps keep their values.
func (st *store) reshape(e *entity, set components) {
	s := st.shapeOf(set)
	e.refit(s, st.zero(s))
}

// refit is reshape, with the values of the new components. They have those all the way back.
func (e *entity) refit(s *shape, value codec.Value) {
	if e.shape != nil {
		for i := range e.shown.count {
			e.shown.at(i).Value = convert(e.shown.at(i).Value, e.shape, s, value)
		}
		value = convert(e.value, e.shape, s, value)
	}
	if len(value.Ints) <= cap(e.value.Ints) {
		value.Ints = append(e.value.Ints[:0], value.Ints...) // where Spawn put them
	}
	e.shape, e.value = s, value
}

// assign copies a value, into dst's own memory if that is large enough.
func assign(dst *codec.Value, src codec.Value) {
	dst.Ints = append(dst.Ints[:0], src.Ints...)
	dst.Blobs = dst.Blobs[:0]
	if len(src.Blobs) > 0 { // copying even no pointers takes a call of the runtime
		dst.Blobs = append(dst.Blobs, src.Blobs...)
	}
}

func size(v codec.Value) int {
	bytes := 4 * len(v.Ints)
	for _, blob := range v.Blobs {
		bytes += len(blob)
	}
	return bytes
}

func equal(a, b codec.Value) bool {
	return slices.Equal(a.Ints, b.Ints) && slices.Equal(a.Blobs, b.Blobs)
}
