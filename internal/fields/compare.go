package fields

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Most is how many differences are named.
const Most = 32

// NameTag is the key of a struct tag that gives a field another name.
const NameTag = "state"

// Compare returns the first fields in which two values differ, with those that are behind the fewest pointers first.
// Floats are compared by their bits.
func Compare(a, b any) []Difference {
	c := comparison{known: treatments{}, seen: map[[2]reference]bool{}}
	c.queue = []pair{{a: reflect.ValueOf(&a).Elem(), b: reflect.ValueOf(&b).Elem()}}
	for len(c.queue) > 0 {
		next := c.queue[0]
		c.queue = c.queue[1:]
		c.compare(next)
	}
	return c.found
}

type comparison struct {
	known treatments
	seen  map[[2]reference]bool
	queue []pair // behind pointers; it waits, so that a value with several paths is named by a short one
	found []Difference
}

// pair is the same place in both values. They are addressable, and of one type.
type pair struct {
	a, b  reflect.Value
	path  string
	depth int
}

func (p pair) inside(step string, a, b reflect.Value) pair {
	return pair{a, b, shorten(p.path + step), p.depth + 1}
}

func (c *comparison) note(p pair, a, b string) {
	if len(c.found) < Most {
		c.found = append(c.found, Difference{rootless(p.path), a, b}.Printable())
	}
}

func (c *comparison) compare(p pair) {
	switch kind, treatment := p.a.Kind(), c.known.of(p.a.Type()); {
	case len(c.found) == Most || p.depth > maxDepth || treatment == guarded || treatment == drawn:
	case treatment == flat && bytes.Equal(memory(p.a), memory(p.b)):
	case kind == reflect.Struct:
		for i := range p.a.NumField() {
			f := p.a.Type().Field(i)
			c.compare(p.inside("."+cmp.Or(f.Tag.Get(NameTag), f.Name), field(p.a, i), field(p.b, i)))
		}
	case kind == reflect.Array:
		c.elements(p)
	case kind == reflect.Interface:
		c.interfaces(p)
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
		c.references(p)
	case treatment == flat || kind == reflect.String && p.a.String() != p.b.String():
		a, b := tellApart(p.a, p.b)
		c.note(p, a, b)
	}
}

func (c *comparison) interfaces(p pair) {
	switch a, b := p.a.Elem(), p.b.Elem(); {
	case a.IsValid() && b.IsValid() && a.Type() == b.Type():
		c.compare(p.inside("", addressable(a), addressable(b)))
	case a.IsValid() || b.IsValid():
		c.note(p, withType(a), withType(b))
	}
}

func (c *comparison) references(p pair) {
	key := [2]reference{referenceOf(p.a), referenceOf(p.b)}
	if key[0] == key[1] || c.seen[key] {
		return
	}
	c.seen[key] = true
	switch kind := p.a.Kind(); {
	case kind == reflect.Slice:
		c.lengths(p)
		c.elements(p)
	case kind == reflect.Map:
		c.entries(p)
	case p.a.IsNil() || p.b.IsNil():
		c.note(p, presence(!p.a.IsNil()), presence(!p.b.IsNil()))
	default:
		c.queue = append(c.queue, pair{a: p.a.Elem(), b: p.b.Elem(), path: p.path})
	}
}

func (c *comparison) lengths(p pair) {
	if p.a.Len() != p.b.Len() {
		c.note(p, fmt.Sprint("length ", p.a.Len()), strconv.Itoa(p.b.Len()))
	}
}

func (c *comparison) elements(p pair) {
	isFlat := c.known.of(p.a.Type().Elem()) == flat
	for i := 0; i < min(p.a.Len(), p.b.Len()) && len(c.found) < Most; i++ {
		// Most of a large state is equal, and is not worth a path.
		if a, b := p.a.Index(i), p.b.Index(i); !isFlat || !bytes.Equal(memory(a), memory(b)) {
			c.compare(p.inside("["+strconv.Itoa(i)+"]", a, b))
		}
	}
}

func (c *comparison) entries(p pair) {
	if !byValue(p.a.Type().Key()) {
		c.lengths(p)
		return
	}
	both := map[string][2]reflect.Value{}
	for side, m := range []reflect.Value{p.a, p.b} {
		for key, value := range m.Seq2() {
			step := keyStep(m, key)
			values := both[step]
			values[side] = addressable(value)
			both[step] = values
		}
	}
	for _, step := range slices.Sorted(maps.Keys(both)) {
		entry := p.inside(step, both[step][0], both[step][1])
		if entry.a.IsValid() && entry.b.IsValid() {
			c.compare(entry)
		} else {
			c.note(entry, presence(entry.a.IsValid()), presence(entry.b.IsValid()))
		}
	}
}

// byValue reports whether keys of a type mean the same in two games, as addresses do not.
func byValue(key reflect.Type) bool {
	switch key.Kind() {
	case reflect.Struct:
		return !slices.ContainsFunc(slices.Collect(key.Fields()), func(f reflect.StructField) bool { return !byValue(f.Type) })
	case reflect.Array:
		return byValue(key.Elem())
	}
	return key.Kind() <= reflect.Complex128 || key.Kind() == reflect.String
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// keyStep writes the keys of a map[string]any as fields, since that is how JSON and descriptions give a struct.
func keyStep(m, key reflect.Value) string {
	if m.Type() == reflect.TypeFor[map[string]any]() && identifier.MatchString(key.String()) {
		return "." + key.String()
	}
	return "[" + keyText(key) + "]"
}

func keyText(key reflect.Value) string {
	var parts []string
	switch key.Kind() {
	case reflect.Struct:
		for _, f := range key.Fields() {
			parts = append(parts, keyText(f))
		}
	case reflect.Array:
		for _, element := range key.Seq2() {
			parts = append(parts, keyText(element))
		}
	default:
		return plain(key)
	}
	return "{" + strings.Join(parts, " ") + "}"
}
