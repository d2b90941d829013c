package codec

import (
	"encoding/json"
	"fmt"

	"github.com/cespare/xxhash/v2"
)

// maxFields bounds a component, with its arrays and nested structs flattened.
const maxFields = 1024

// Layout is a compiled Spec.
type Layout struct {
	name        string
	fields      []field
	ints, blobs int
	flows       Flow
	hash        uint64
	position    *field // nil if it has none
}

// Compile checks a Spec and lays its fields out. Its error is an ErrSchema.
func Compile(spec Spec) (*Layout, error) {
	if spec.Name == "" {
		return nil, fmt.Errorf("%w: a component needs a name", ErrSchema)
	}
	if len(spec.Fields) > maxFields {
		return nil, fmt.Errorf("%w: component %q has more than %d fields; use a list", ErrSchema, spec.Name, maxFields)
	}
	l := &Layout{name: spec.Name}
	taken := map[string]bool{"": true}
	for _, given := range spec.Fields {
		f, err := compileField(given)
		if err != nil {
			return nil, fieldError(ErrSchema, l.name, f.Name, err)
		}
		if taken[f.Name] {
			return nil, fmt.Errorf("%w: component %q, field %q: each field needs a name of its own", ErrSchema, l.name, f.Name)
		}
		taken[f.Name] = true
		if f.size == 0 {
			f.at = l.blobs
			l.blobs++
		} else {
			f.at = l.ints
			l.ints += f.size
		}
		if f.Position && l.position != nil {
			return nil, fmt.Errorf("%w: component %q, field %q: %q is its position already", ErrSchema, l.name, f.Name, l.position.Name)
		} else if f.Position {
			l.position = &f
		}
		l.flows |= f.flow
		l.fields = append(l.fields, f)
	}
	canonical, err := json.Marshal(l.Spec())
	if err != nil {
		return nil, fmt.Errorf("%w: component %q: %w", ErrSchema, l.name, err)
	}
	l.hash = xxhash.Sum64(canonical)
	return l, nil
}

func fieldError(class error, component, field string, cause error) error {
	return fmt.Errorf("%w: component %q, field %q: %w", class, component, field, cause)
}

// Spec returns a copy of what was compiled, with the defaults filled in.
func (l *Layout) Spec() Spec {
	spec := Spec{Name: l.name, Fields: make([]Field, len(l.fields))}
	for i, f := range l.fields {
		spec.Fields[i] = f.Field
		if f.Of != nil {
			spec.Fields[i].Of = new(*f.Of)
		}
	}
	return spec
}

// Hash is equal for two layouts whose Specs are.
func (l *Layout) Hash() uint64 { return l.hash }

// Ints is the length of a Value's Ints.
func (l *Layout) Ints() int { return l.ints }

// Blobs is the length of a Value's Blobs.
func (l *Layout) Blobs() int { return l.blobs }

// Flows returns the flows of the layout's fields.
func (l *Layout) Flows() Flow { return l.flows }

// HasPosition reports whether one of its fields is a position.
func (l *Layout) HasPosition() bool { return l.position != nil }

// Position returns the value of the field that is tagged position.
func (l *Layout) Position(v Value) Vec3 {
	var parts [3]float64
	for i, steps := range l.position.ints(v) {
		parts[i] = float64(steps) * l.position.Precision
	}
	return Vec3{parts[0], parts[1], parts[2]}
}

// Zero gives every field its default: zero, or the nearest value in range.
func (l *Layout) Zero(dst Value) {
	for i := range l.fields {
		l.fields[i].zero(dst)
	}
}

// Copy copies the fields of the given flows.
func (l *Layout) Copy(dst, src Value, flows Flow) {
	if l.flows&^flows == 0 {
		copy(dst.Ints[:l.ints], src.Ints)
		if l.blobs > 0 {
			copy(dst.Blobs[:l.blobs], src.Blobs)
		}
		return
	}
	for i := range l.fields {
		if f := &l.fields[i]; f.flow&flows != 0 {
			f.copy(dst, src)
		}
	}
}

// Differ returns the flows in which a and b differ.
func (l *Layout) Differ(a, b Value) Flow {
	var flows Flow
	for i := range l.fields {
		if f := &l.fields[i]; f.flow&flows == 0 && !f.same(a, b) {
			flows |= f.flow
		}
	}
	return flows
}
