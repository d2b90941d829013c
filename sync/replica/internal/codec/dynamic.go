package codec

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"unsafe"
)

// cell holds one field of a map in a form that an accessor can use, so that maps get the same checks and arithmetic
// as structs.
type cell struct {
	floats [4]float64
	whole  int64
	text   string
}

func cellAccessor(f *field) accessor {
	var c cell
	switch {
	case f.form == list:
		return accessor{item: new(cellAccessor(f.item))}
	case f.form == text:
		return accessor{offset: unsafe.Offsetof(c.text), size: unsafe.Sizeof(c.text)}
	case f.continuous(), f.form == rotation:
		return accessor{offset: unsafe.Offsetof(c.floats), size: 8}
	}
	return accessor{offset: unsafe.Offsetof(c.whole), size: 8}
}

func (c *cell) at(s *accessor) unsafe.Pointer { return unsafe.Add(unsafe.Pointer(c), s.offset) }

// set reports whether v is of a type that suits f.
func (c *cell) set(f *field, v reflect.Value) (ok bool) {
	switch f.Kind {
	case KindBool:
		ok = v.Kind() == reflect.Bool
		if ok && v.Bool() {
			c.whole = 1
		}
	case KindInt, KindEntity:
		c.whole, ok = asInt(v, f.Kind == KindEntity)
	case KindFloat:
		c.floats[0], ok = asFloat(v)
	case KindString:
		c.text = v.String()
		ok = v.Kind() == reflect.String
	case KindBytes:
		if v.Kind() == reflect.String {
			b, err := base64.StdEncoding.DecodeString(v.String())
			c.text = string(b)
			ok = err == nil
		} else if v.IsValid() && kindOf(v.Type()) == KindBytes {
			c.text = string(v.Bytes())
			ok = true
		}
	default:
		ok = isSequence(v) && v.Len() == f.size
		for i := 0; ok && i < f.size; i++ {
			c.floats[i], ok = asFloat(element(v, i))
		}
	}
	return ok
}

func (c *cell) get(f *field) any {
	switch f.Kind {
	case KindBool:
		return c.whole != 0
	case KindInt:
		return c.whole
	case KindEntity:
		return Entity(c.whole)
	case KindFloat:
		return c.floats[0]
	case KindString:
		return c.text
	case KindBytes:
		return []byte(c.text)
	}
	parts := make([]any, f.size)
	for i := range parts {
		parts[i] = c.floats[i]
	}
	return parts
}

func isSequence(v reflect.Value) bool { return v.Kind() == reflect.Slice || v.Kind() == reflect.Array }

func element(v reflect.Value, i int) reflect.Value {
	v = v.Index(i)
	if v.Kind() == reflect.Interface {
		return v.Elem()
	}
	return v
}

func asFloat(v reflect.Value) (float64, bool) {
	switch {
	case v.CanFloat():
		return v.Float(), true
	case v.CanInt():
		return float64(v.Int()), true
	case v.CanUint():
		return float64(v.Uint()), true
	case v.Kind() == reflect.String:
		x, err := strconv.ParseFloat(v.String(), 64)
		return x, err == nil
	}
	return 0, false
}

func asInt(v reflect.Value, unsigned bool) (int64, bool) {
	switch {
	case v.CanInt():
		return v.Int(), !unsigned || v.Int() >= 0
	case v.CanUint():
		return int64(v.Uint()), unsigned || v.Uint() <= math.MaxInt64
	case v.Kind() == reflect.String && unsigned:
		n, err := strconv.ParseUint(v.String(), 10, 64)
		return int64(n), err == nil
	case v.Kind() == reflect.String:
		n, err := strconv.ParseInt(v.String(), 10, 64)
		return n, err == nil
	}
	x, ok := asFloat(v)
	return int64(x), ok && x == math.Trunc(x) && math.Abs(x) <= maxExact && (!unsigned || x >= 0)
}

func mismatch(f *field, v reflect.Value) error {
	return fmt.Errorf("%.40q is not of kind %q", fmt.Sprint(v), f.Kind)
}

func storeMap(l *Layout, accessors []accessor, dst Value, m map[string]any, flows Flow) error {
	known := 0
	for i := range l.fields {
		f := &l.fields[i]
		v, given := m[f.Name]
		if given {
			known++
		}
		if f.flow&flows == 0 || f.form == ring {
			continue
		}
		if v == nil {
			f.zero(dst)
		} else if err := storeAny(f, &accessors[i], dst, reflect.ValueOf(v)); err != nil {
			return fieldError(ErrValue, l.name, f.Name, err)
		}
	}
	if known == len(m) {
		return nil
	}
	unknown := maps.Clone(m)
	for i := range l.fields {
		delete(unknown, l.fields[i].Name)
	}
	return fmt.Errorf("%w: component %q has no field %q", ErrValue, l.name, slices.Sorted(maps.Keys(unknown))[0])
}

func storeAny(f *field, s *accessor, dst Value, v reflect.Value) error {
	if f.form == list && isSequence(v) {
		return f.storeList(dst, v.Len(), func(blob []byte, i int) ([]byte, error) {
			var c cell
			if !c.set(f.item, element(v, i)) {
				return blob, mismatch(f.item, element(v, i))
			}
			return s.item.appendItem(f.item, blob, c.at(s.item))
		})
	}
	var c cell
	if f.form == list || !c.set(f, v) {
		return mismatch(f, v)
	}
	return s.store(f, dst, c.at(s))
}

func blendMap(l *Layout, accessors []accessor, from, to Value, t float64) map[string]any {
	m := make(map[string]any, len(accessors))
	for i := range accessors {
		var c cell
		switch f, s := &l.fields[i], &accessors[i]; f.form {
		case ring:
		case list:
			blob, items := from.Blobs[f.at], []any{}
			if t >= 1 {
				blob = to.Blobs[f.at]
			}
			for blob != "" {
				s.item.restoreItem(f.item, c.at(s.item), f.item.next(&blob))
				items = append(items, c.get(f.item))
			}
			m[f.Name] = items
		default:
			s.blend(f, c.at(s), from, to, t)
			m[f.Name] = c.get(f)
		}
	}
	return m
}
