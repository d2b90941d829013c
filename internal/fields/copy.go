package fields

import (
	"reflect"
	"strings"
)

const (
	// maxCopy is in bytes: twice the largest state that can be sent.
	maxCopy = 128 << 20
	// objectCost is what it takes to remember one reference.
	objectCost = 128
)

// Copy returns a deep copy that is to be read. It leaves out a struct with a lock, and shares with the original
// functions, channels, handles, the keys of maps, and what lies beyond the bounds of size and depth.
// A pointer into the middle of another value gets a value of its own.
func Copy[T any](value T) T {
	copied, _ := copyWith(copier{}, value)
	return copied
}

// Clone is Copy for a value that is to be used, so slices keep their capacity. It is whole if nothing was left out or shared.
func Clone[T any](value T) (cloned T, whole bool) { return copyWith(copier{capacity: true}, value) }

func copyWith[T any](c copier, value T) (copied T, whole bool) {
	c.known, c.copies, c.room, c.whole = treatments{}, map[reference]reflect.Value{}, maxCopy, true
	c.copy(reflect.ValueOf(&copied).Elem(), reflect.ValueOf(&value).Elem(), 0)
	return copied, c.whole
}

type copier struct {
	known  treatments
	copies map[reference]reflect.Value
	room   int
	whole  bool
	// capacity says to copy what lies beyond the length of a slice too.
	capacity bool
}

// copy fills in to, which is zero. Both are addressable.
func (c *copier) copy(to, from reflect.Value, depth int) {
	switch kind, treatment := from.Kind(), c.known.of(from.Type()); {
	case treatment == drawn:
	case treatment == guarded:
		c.whole = false
	case treatment == flat || kind == reflect.String:
		to.Set(from)
	case kind == reflect.Struct:
		for i := range from.NumField() {
			c.copy(field(to, i), field(from, i), depth+1)
		}
	case kind == reflect.Array:
		c.elements(to, from, depth)
	case from.IsZero():
	case kind == reflect.Interface:
		to.Set(c.copyOf(from.Elem(), depth))
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
		to.Set(c.follow(from, depth))
	default:
		to.Set(c.share(from))
	}
}

func (c *copier) copyOf(from reflect.Value, depth int) reflect.Value {
	to := reflect.New(from.Type()).Elem()
	c.copy(to, addressable(from), depth+1)
	return to
}

func (c *copier) elements(to, from reflect.Value, depth int) {
	if c.known.of(from.Type().Elem()) == flat {
		reflect.Copy(to, from)
		return
	}
	for i := range from.Len() {
		c.copy(to.Index(i), from.Index(i), depth+1)
	}
}

func (c *copier) share(from reflect.Value) reflect.Value {
	c.whole = false
	return from
}

// follow returns a reference to the one copy of what from refers to.
func (c *copier) follow(from reflect.Value, depth int) reflect.Value {
	t, key := from.Type(), referenceOf(from)
	if to, ok := c.copies[key]; ok {
		return to
	}
	count := 1
	if t.Kind() == reflect.Slice && c.capacity {
		count = from.Cap()
	} else if t.Kind() != reflect.Pointer {
		count = from.Len()
	}
	cost := objectCost + count*int(t.Elem().Size())
	// Go cannot allocate a type that C has only declared.
	incomplete := t.Elem().Size() == 0 && strings.HasPrefix(t.Elem().Name(), "_Ctype_")
	if cost > c.room || depth > maxDepth || incomplete || c.known.of(t.Elem()) == guarded {
		return c.share(from)
	}
	c.room -= cost
	switch t.Kind() {
	case reflect.Pointer:
		c.copies[key] = reflect.New(t.Elem()).Convert(t)
		c.copy(c.copies[key].Elem(), from.Elem(), depth+1)
	case reflect.Slice:
		c.copies[key] = reflect.MakeSlice(t, from.Len(), count)
		c.elements(c.copies[key].Slice(0, count), from.Slice(0, count), depth)
	default:
		c.copies[key] = reflect.MakeMapWithSize(t, count)
		c.whole = c.whole && (count == 0 || byValue(t.Key()))
		for k, v := range from.Seq2() {
			c.copies[key].SetMapIndex(k, c.copyOf(v, depth))
		}
	}
	return c.copies[key]
}
