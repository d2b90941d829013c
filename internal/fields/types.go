package fields

import (
	"reflect"
	"strings"
	"unsafe"
)

const (
	// maxDepth keeps a long chain of references from overflowing the stack.
	maxDepth = 10_000

	p2pPackage = "github.com/tandem/tandem/p2p"
)

// treatment is how the values of one type are walked.
type treatment int

const (
	walked  treatment = iota // part by part
	flat                     // it refers to nothing, so its bytes are all there is to it
	guarded                  // other goroutines may use it, so it is not read
	drawn                    // p2p.Effects or p2p.Blend, which are never part of a state
)

// treatments remembers each type's.
type treatments map[reflect.Type]treatment

func (known treatments) of(t reflect.Type) treatment {
	found, ok := known[t]
	if !ok {
		found = known.find(t)
		known[t] = found
	}
	return found
}

func (known treatments) find(t reflect.Type) treatment {
	switch kind := t.Kind(); {
	case t.PkgPath() == "sync" || t.PkgPath() == "sync/atomic":
		return guarded
	case t.PkgPath() == p2pPackage && (t.Name() == "Blend" || strings.HasPrefix(t.Name(), "Effects[")):
		return drawn
	case kind == reflect.Struct:
		return known.ofStruct(t)
	case kind == reflect.Array && known.of(t.Elem()) == flat:
		return flat
	case kind <= reflect.Complex128 && kind != reflect.Uintptr: // which may be a handle of C's
		return flat
	}
	return walked
}

func (known treatments) ofStruct(t reflect.Type) treatment {
	found := flat
	for field := range t.Fields() {
		switch strings.TrimPrefix(field.Type.String(), "*") {
		case "sync.Mutex", "sync.RWMutex":
			return guarded
		}
		if known.of(field.Type) != flat {
			found = walked
		}
	}
	return found
}

// reference tells apart what pointers, slices and maps refer to.
type reference struct {
	at     unsafe.Pointer
	length int
	of     reflect.Type
}

func referenceOf(v reflect.Value) reference {
	r := reference{at: v.UnsafePointer(), of: v.Type()}
	if v.Kind() == reflect.Slice {
		r.length = v.Len()
	}
	return r
}

// field returns a field of an addressable struct, without the limits that reflect puts on an unexported one.
func field(v reflect.Value, i int) reflect.Value {
	f := v.Field(i)
	return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
}

// addressable returns a shallow copy, for a value out of a map or an interface.
func addressable(v reflect.Value) reflect.Value {
	held := reflect.New(v.Type()).Elem()
	held.Set(v)
	return held
}

// memory returns the bytes of an addressable value.
func memory(v reflect.Value) []byte {
	return unsafe.Slice((*byte)(v.Addr().UnsafePointer()), v.Type().Size())
}
