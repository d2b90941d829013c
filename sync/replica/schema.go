package replica

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// MaxComponents is the most that a schema holds.
const MaxComponents = 64

var (
	// ErrSchema means that a component cannot be registered as it is.
	ErrSchema = codec.ErrSchema
	// ErrValue means that a value is NaN, out of its range or too long. Nothing has changed.
	ErrValue = codec.ErrValue
	// ErrMismatch means that two peers have different schemas.
	ErrMismatch = errors.New("the schemas differ")
)

// Schema lists a game's components. Every peer must register the same ones in the same
// order, before it makes a World. The zero value is empty, which will do for messages.
type Schema struct {
	layouts []*codec.Layout
	specs   []Spec
}

// Register adds a component whose values are the struct T. Tags say how its fields are sent:
//
//	type Body struct {
//		Position replica.Vec3 `replica:"min=-512,max=512,precision=0.001,smooth"`
//		Facing   replica.Quat `replica:"bits=10,smooth"`
//		Health   uint8
//		Ammo     uint8 `replica:"private"` // only for the entity's controller
//		Aim      int16 `replica:"toowner"` // only from it
//	}
func Register[T any](s *Schema, name string) (*Component[T], error) {
	spec, err := codec.SpecOf[T](name)
	if err != nil {
		return nil, err
	}
	return register[T](s, spec)
}

// Define is Register for a component that is given as data. Its values are maps from the
// names of its fields to what encoding/json would give.
func Define(s *Schema, spec Spec) (*Component[map[string]any], error) {
	return register[map[string]any](s, spec)
}

func register[T any](s *Schema, spec Spec) (*Component[T], error) {
	switch {
	case len(s.layouts) == MaxComponents:
		return nil, fmt.Errorf("%w: %q is one more than the %d components that a schema holds", ErrSchema, spec.Name, MaxComponents)
	case slices.ContainsFunc(s.specs, func(other Spec) bool { return other.Name == spec.Name }):
		return nil, fmt.Errorf("%w: there is a component %q already", ErrSchema, spec.Name)
	}
	layout, err := codec.Compile(spec)
	if err != nil {
		return nil, err
	}
	binder, err := codec.Bind[T](layout)
	if err != nil {
		return nil, err
	}
	s.layouts, s.specs = append(s.layouts, layout), append(s.specs, layout.Spec())
	return &Component[T]{schema: s, index: len(s.layouts) - 1, layout: layout, binder: binder}, nil
}

// Specs returns the schema as data.
func (s *Schema) Specs() []Spec { return slices.Clone(s.specs) }

// Fingerprint is what peers exchange to compare their schemas.
type Fingerprint []ComponentHash

// ComponentHash is one component's part of a Fingerprint.
type ComponentHash struct {
	Name string
	Hash uint64
}

// Fingerprint returns the schema's. A nil schema has that of an empty one.
func (s *Schema) Fingerprint() (f Fingerprint) {
	if s == nil {
		return nil
	}
	for i, layout := range s.layouts {
		f = append(f, ComponentHash{s.specs[i].Name, layout.Hash()})
	}
	return f
}

// Compare returns nil, or an error that wraps ErrMismatch and names the first component that
// differs between our fingerprint and another peer's.
func (f Fingerprint) Compare(theirs Fingerprint) error {
	for i := range max(len(f), len(theirs)) {
		switch {
		case i >= len(theirs):
			return fmt.Errorf("%w: the other peer lacks the component %.64q", ErrMismatch, f[i].Name)
		case i >= len(f):
			return fmt.Errorf("%w: this peer lacks the component %.64q", ErrMismatch, theirs[i].Name)
		case f[i].Name != theirs[i].Name:
			return fmt.Errorf("%w: this peer has the component %.64q where the other has %.64q", ErrMismatch, f[i].Name, theirs[i].Name)
		case f[i].Hash != theirs[i].Hash:
			return fmt.Errorf("%w: the fields of the component %.64q are not the other peer's", ErrMismatch, f[i].Name)
		}
	}
	return nil
}

// The definitions stand in the comments, because go doc does not follow an alias.
type (
	// Entity is a uint64 that names one entity, the same on every peer. No two ever share a name. The
	// zero value is none. A field of this type refers to another entity.
	Entity = codec.Entity
	// Vec2 is a field of two floats that share a range and a precision:
	//
	//	struct{ X, Y float64 }
	Vec2 = codec.Vec2
	// Vec3 is a field of three floats that share a range and a precision:
	//
	//	struct{ X, Y, Z float64 }
	Vec3 = codec.Vec3
	// Quat is a rotation. It is normalised when it is set, and the zero value is no rotation.
	//
	//	struct{ X, Y, Z, W float64 }
	Quat = codec.Quat
	// PackedQuat is a rotation that the game has quantised itself, and that arrives exactly:
	//
	//	Largest uint8  // the index, among x, y, z and w, of the part that is left out and is positive
	//	A, B, C uint16 // the others in order, from -1/√2 at 0 to 1/√2 at the most that the field's bits hold
	PackedQuat = codec.PackedQuat
	// Events is an empty struct that declares a field to be a ring of recent events; see Component.Emit.
	Events = codec.Events
	// Spec is a component as data, for Define. Its JSON has the keys name and fields.
	//
	//	Name   string
	//	Fields []Field
	Spec = codec.Spec
	// Field is one field of a Spec. Its JSON has the same names in snake case.
	//
	//	Name      string
	//	Kind      FieldKind
	//	Min, Max  float64 // of a number, or each part of a vector; an int without them has 64 bits
	//	Precision float64 // the step to which a float or a vector is rounded
	//	Tolerance float64 // how far a prediction may be out, in each part or in radians
	//	Bits      int     // for each of a rotation's three parts: 4 to 16, by default 10
	//	MaxLen    int     // of a string or bytes (by default 256), a list (64) or a ring (16)
	//	Smooth    bool    // it is worth predicting from how it has moved
	//	Wrap      bool    // its Max is its Min, as for an angle
	//	Position  bool    // it is where its entity is, for interest by distance
	//	Private   bool    // it goes only to the entity's controller
	//	ToOwner   bool    // it comes from the controller
	//	Hidden    bool    // it goes only to the next owner
	//	Of        *Field  // the items of a list
	Field = codec.Field
	// FieldKind is a string that names the type of a Field.
	FieldKind = codec.Kind
)

// The kinds of Field.
const (
	KindBool     = codec.KindBool     // "bool"
	KindInt      = codec.KindInt      // "int"
	KindFloat    = codec.KindFloat    // "float"
	KindVec2     = codec.KindVec2     // "vec2"
	KindVec3     = codec.KindVec3     // "vec3"
	KindRotation = codec.KindRotation // "rotation"
	KindString   = codec.KindString   // "string"
	KindBytes    = codec.KindBytes    // "bytes"
	KindEntity   = codec.KindEntity   // "entity"
	KindList     = codec.KindList     // "list"
	KindEvents   = codec.KindEvents   // "events"
)
