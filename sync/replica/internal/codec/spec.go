package codec

import "errors"

var (
	// ErrSchema means that a component's description cannot be used.
	ErrSchema = errors.New("bad schema")
	// ErrValue means that a value does not fit its field.
	ErrValue = errors.New("bad value")
)

// Entity is a reference to an entity. Zero is none.
type Entity uint64

// Vec2 is a field of two floats that share a range and a precision.
type Vec2 struct{ X, Y float64 }

// Vec3 is a field of three floats that share a range and a precision.
type Vec3 struct{ X, Y, Z float64 }

// Quat is a rotation. It is normalised when stored, and zero means no rotation.
type Quat struct{ X, Y, Z, W float64 }

// PackedQuat is a rotation that the game has quantised, and passes exactly.
// Largest is the index, among x, y, z and w, of the part that is left out and
// taken as positive. A, B and C are the others in order, with -1/√2 at 0 and
// 1/√2 at the highest number that the field's bits hold.
type PackedQuat struct {
	Largest uint8
	A, B, C uint16
}

// Events declares an event ring in a component's struct. It holds nothing:
// the items are in the Value.
type Events struct{}

// Kind is the type of a field.
type Kind string

// The kinds of field.
const (
	KindBool     Kind = "bool"
	KindInt      Kind = "int"
	KindFloat    Kind = "float"
	KindVec2     Kind = "vec2"
	KindVec3     Kind = "vec3"
	KindRotation Kind = "rotation"
	KindString   Kind = "string"
	KindBytes    Kind = "bytes"
	KindEntity   Kind = "entity"
	KindList     Kind = "list"
	KindEvents   Kind = "events"
)

// Field describes one field of a component.
type Field struct {
	Name string `json:"name,omitempty"`
	Kind Kind   `json:"kind"`
	// Min and Max bound a number, or each part of a vector. An int without
	// them has 64 bits.
	Min float64 `json:"min,omitempty"`
	Max float64 `json:"max,omitempty"`
	// Precision is the step to whose multiples a float or a vector is rounded.
	Precision float64 `json:"precision,omitempty"`
	// Tolerance is how far a prediction may be out before it is corrected: in each part of a
	// number or a vector, or in radians.
	Tolerance float64 `json:"tolerance,omitempty"`
	// Bits is the width of each of a rotation's three parts: 4 to 16, default 10.
	Bits int `json:"bits,omitempty"`
	// MaxLen bounds the bytes of a string or of bytes (default 256), or the
	// items of a list (64) or an event ring (16).
	MaxLen int `json:"max_len,omitempty"`
	// Smooth says that a number, vector or rotation is worth predicting from
	// how it has been moving.
	Smooth bool `json:"smooth,omitempty"`
	// Wrap says that the Max of a number, or of each part of a vector, is its Min, as for an angle. Any finite value is
	// then brought into the range, and blending takes the shorter way.
	Wrap bool `json:"wrap,omitempty"`
	// Position says that a vector is where its entity is, for interest by distance.
	Position bool `json:"position,omitempty"`
	// Private sends the field from the owner to one peer only.
	Private bool `json:"private,omitempty"`
	// ToOwner sends the field to the owner instead of from it.
	ToOwner bool `json:"to_owner,omitempty"`
	// Hidden sends the field to nobody but the next owner.
	Hidden bool `json:"hidden,omitempty"`
	// Of describes the items of a list.
	Of *Field `json:"of,omitempty"`
}

// Spec describes a component.
type Spec struct {
	Name   string  `json:"name"`
	Fields []Field `json:"fields"`
}

// Flow is a set of the ways in which fields travel.
type Flow uint8

// Each field has exactly one of these.
const (
	Public  Flow = 1 << iota // from the owner to all
	Private                  // from the owner to one peer
	ToOwner
	Hidden // from one owner to the next
)

// Every flow together.
const Every = Public | Private | ToOwner | Hidden

// Value is a quantised component, or the components of a Shape end to end.
type Value struct {
	Ints  []int32
	Blobs []string
}

// Sample is a value at a tick.
type Sample struct {
	Tick int
	Value
}
