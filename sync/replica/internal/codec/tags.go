package codec

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// SpecOf describes the struct T, from its fields' types and their tags:
//
//	Position Vec3     `replica:"min=-32,max=32,precision=0.002,smooth"`
//	Facing   Quat     `replica:"bits=9"`
//	Cards    []string `replica:"maxlen=8,itemlen=32,private"`
//	Aim      uint8    `replica:"toowner"`
//	cache    *mesh    `replica:"-"`
//
// Nested structs and arrays are flattened, and their tag holds for each field
// inside that has a use for it. Its error is an ErrSchema.
func SpecOf[T any](name string) (Spec, error) {
	l, _, err := inspect(name, reflect.TypeFor[T]())
	if err != nil {
		return Spec{}, err
	}
	return l.Spec(), nil
}

// inspector flattens a struct into fields and the accessors that hold them.
type inspector struct {
	spec      Spec
	accessors []accessor
}

func inspect(name string, t reflect.Type) (*Layout, []accessor, error) {
	if _, leaf := namedKinds[t]; leaf || t.Kind() != reflect.Struct {
		return nil, nil, fmt.Errorf("%w: component %q is a %v; make it a field of a struct", ErrSchema, name, t)
	}
	in := inspector{spec: Spec{Name: name}}
	if err := in.walk(t, 0, options{}); err != nil {
		return nil, nil, err
	}
	l, err := Compile(in.spec)
	return l, in.accessors, err
}

func (in *inspector) walk(t reflect.Type, offset uintptr, o options) error {
	switch _, leaf := namedKinds[t]; {
	case t.Kind() == reflect.Struct && !leaf:
		return in.walkStruct(t, offset, o)
	case t.Kind() == reflect.Array:
		name := o.Name
		for i := 0; i < t.Len() && len(in.accessors) <= maxFields; i++ {
			o.Name = fmt.Sprintf("%s[%d]", name, i)
			if err := in.walk(t.Elem(), offset+uintptr(i)*t.Elem().Size(), o); err != nil {
				return err
			}
		}
		return nil
	}
	f, s, err := describe(t, o)
	if err != nil {
		return fieldError(ErrSchema, in.spec.Name, o.Name, err)
	}
	s.offset = offset
	in.spec.Fields = append(in.spec.Fields, f)
	in.accessors = append(in.accessors, s)
	return nil
}

func (in *inspector) walkStruct(t reflect.Type, offset uintptr, outer options) error {
	for member := range t.Fields() {
		tag := member.Tag.Get("replica")
		if tag == "-" || member.Name == "_" {
			continue
		}
		o := outer
		o.Name = strings.TrimPrefix(outer.Name+"."+member.Name, ".")
		o.own = Field{}
		err := o.parse(tag)
		if !member.IsExported() && !member.Anonymous {
			err = errors.New(`it is not exported; export it, or tag it replica:"-"`)
		}
		if err != nil {
			return fieldError(ErrSchema, in.spec.Name, o.Name, err)
		}
		if err := in.walk(member.Type, offset+member.Offset, o); err != nil {
			return err
		}
	}
	return nil
}

// options is what the tags on a field and on the structs around it say.
type options struct {
	Field
	own            Field // from the field's own tag, all of which must apply
	hasMin, hasMax bool
	itemLen        int
}

func (o *options) parse(tag string) error {
	for option := range strings.FieldsFuncSeq(tag, func(r rune) bool { return r == ',' || r == ' ' }) {
		if err := errors.Join(o.set(&o.Field, option), o.set(&o.own, option)); err != nil {
			return fmt.Errorf("cannot read %q in its tag; use min=, max=, precision=, tolerance=, bits=, maxlen=, itemlen=, smooth, wrap, position, private, toowner or hidden", option)
		}
	}
	return nil
}

func (o *options) set(f *Field, option string) (err error) {
	switch key, value, _ := strings.Cut(option, "="); {
	case option == "smooth":
		f.Smooth = true
	case option == "wrap":
		f.Wrap = true
	case option == "position":
		f.Position = true
	case option == "private":
		f.Private = true
	case option == "toowner":
		f.ToOwner = true
	case option == "hidden":
		f.Hidden = true
	case key == "min":
		f.Min, err = strconv.ParseFloat(value, 64)
		o.hasMin = true
	case key == "max":
		f.Max, err = strconv.ParseFloat(value, 64)
		o.hasMax = true
	case key == "precision":
		f.Precision, err = strconv.ParseFloat(value, 64)
	case key == "tolerance":
		f.Tolerance, err = strconv.ParseFloat(value, 64)
	case key == "bits":
		f.Bits, err = strconv.Atoi(value)
	case key == "maxlen":
		f.MaxLen, err = strconv.Atoi(value)
	case key == "itemlen":
		o.itemLen, err = strconv.Atoi(value)
	default:
		err = strconv.ErrSyntax
	}
	return err
}

var namedKinds = map[reflect.Type]Kind{
	reflect.TypeFor[Entity]():     KindEntity,
	reflect.TypeFor[Vec2]():       KindVec2,
	reflect.TypeFor[Vec3]():       KindVec3,
	reflect.TypeFor[Quat]():       KindRotation,
	reflect.TypeFor[PackedQuat](): KindRotation,
	reflect.TypeFor[Events]():     KindEvents,
}

func kindOf(t reflect.Type) Kind {
	switch zero := reflect.Zero(t); {
	case namedKinds[t] != "":
		return namedKinds[t]
	case t.Kind() == reflect.Bool:
		return KindBool
	case zero.CanInt(), zero.CanUint() && t.Kind() != reflect.Uintptr:
		return KindInt
	case zero.CanFloat():
		return KindFloat
	case t.Kind() == reflect.String:
		return KindString
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return KindBytes
	case t.Kind() == reflect.Slice:
		return KindList
	}
	return ""
}

// describe makes one field of a type that is not flattened.
func describe(t reflect.Type, o options) (Field, accessor, error) {
	o.Kind = kindOf(t)
	o.own.Kind = o.Kind
	s := accessorOf(t)
	switch {
	case o.Kind == "":
		return Field{}, s, fmt.Errorf(`type %v cannot be replicated here; use another, or tag the field replica:"-"`, t)
	case o.Kind == KindList:
		if kindOf(t.Elem()) == KindList {
			return Field{}, s, errors.New("a list cannot hold lists")
		}
		each := o
		each.MaxLen = o.itemLen
		each.Private = false
		each.ToOwner = false
		each.Hidden = false
		each.Smooth = false
		each.own.MaxLen = o.itemLen
		item, itemAccessor, err := describe(t.Elem(), each)
		if err != nil {
			return Field{}, s, err
		}
		o.Of = &item
		s.item = &itemAccessor
		o.Smooth = o.own.Smooth
		if o.Smooth {
			return o.Field, s, errors.New("a list cannot be smooth; use an array")
		}
	case o.own != o.own.relevant():
		return Field{}, s, fmt.Errorf("its tag has an option that type %v cannot use", t)
	case o.Kind == KindInt:
		if err := o.bound(t); err != nil {
			return Field{}, s, err
		}
	}
	return o.relevant(), s, nil
}

// bound completes an int's range from its type. An int has 64 bits on every
// platform, so that the hash is the same.
func (o *options) bound(t reflect.Type) error {
	lo, hi := -float64(maxExact), float64(maxExact)
	if t.Bits() < 64 && t.Kind() != reflect.Int && t.Kind() != reflect.Uint {
		lo = -math.Ldexp(1, t.Bits()-1)
		hi = -lo - 1
	} else if !o.hasMin && !o.hasMax {
		return nil
	}
	if reflect.Zero(t).CanUint() {
		lo, hi = 0, min(hi-lo, maxExact)
	}
	if !o.hasMin {
		o.Min = lo
	}
	if !o.hasMax {
		o.Max = hi
	}
	if o.Min < lo || o.Max > hi || o.Min >= o.Max {
		return fmt.Errorf("its range is %v to %v; give min below max, both within what a %v holds", o.Min, o.Max, t)
	}
	return nil
}
