package codec

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"unsafe"
)

// rotationField returns a rotation field of so many bits, and room for its value.
func rotationField(t *testing.T, bits int) (*field, Value) {
	t.Helper()
	f, err := compileField(Field{Kind: KindRotation, Bits: bits})
	if err != nil {
		t.Fatal(err)
	}
	return &f, Value{Ints: make([]int32, f.size)}
}

// convertRotation stores a rotation from one Go type, and loads it into another.
func convertRotation[To, From any](t *testing.T, bits int, from From) (to To) {
	t.Helper()
	f, v := rotationField(t, bits)
	in, out := accessorOf(reflect.TypeFor[From]()), accessorOf(reflect.TypeFor[To]())
	if err := in.store(f, v, unsafe.Pointer(&from)); err != nil {
		t.Fatal(err)
	}
	out.load(f, unsafe.Pointer(&to), v)
	return to
}

func TestZeroPartsOfARotationStayZero(t *testing.T) {
	for bits := 4; bits <= 16; bits++ {
		for _, q := range []Quat{{W: 1}, {W: -1}, {}} {
			if got := convertRotation[Quat](t, bits, q); got != (Quat{W: 1}) {
				t.Errorf("at %d bits, %v came back as %v", bits, q, got)
			}
		}
		f, v := rotationField(t, bits)
		f.zero(v)
		if got := f.unpack(v.Ints); got != (Quat{W: 1}) {
			t.Errorf("at %d bits, the default is %v", bits, got)
		}
		for angle := 0.0; angle < math.Pi; angle += 0.1 {
			if got := convertRotation[Quat](t, bits, Quat{Y: math.Sin(angle), W: math.Cos(angle)}); got.X != 0 || got.Z != 0 {
				t.Fatalf("at %d bits, a turn about y came back as %v", bits, got)
			}
		}
	}
}

// One peer may bind a field to PackedQuat, and another to Quat.
func TestPackedQuatMeansWhatItsDocSays(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for bits := 4; bits <= 16; bits++ {
		step := math.Sqrt2 / float64(int(1)<<bits-1)
		part := func(n uint16) float64 { return float64(n)*step - 1/math.Sqrt2 }
		small := func() uint16 { return uint16(1<<bits/4 + rng.IntN(1<<bits/2)) }
		for range 100 {
			p := PackedQuat{3, small(), small(), small()}
			if got := convertRotation[PackedQuat](t, bits, p); got != p {
				t.Fatalf("at %d bits, %v came back as %v", bits, p, got)
			}
			q := convertRotation[Quat](t, bits, p)
			if max(math.Abs(q.X-part(p.A)), math.Abs(q.Y-part(p.B)), math.Abs(q.Z-part(p.C))) > 1e-12 {
				t.Fatalf("at %d bits, %v is read as %v", bits, p, q)
			}
			if got := convertRotation[PackedQuat](t, bits, q); got != p {
				t.Fatalf("at %d bits, %v is read as %v, want %v", bits, q, got, p)
			}
		}
	}
}
