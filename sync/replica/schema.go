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
