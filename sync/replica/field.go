package replica

import "github.com/tandem/tandem/sync/replica/internal/codec"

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
