package wire

import (
	"math/rand/v2"
	"testing"
)

func TestBitsRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var w BitWriter
	for range 2000 {
		type field struct {
			kind, value int
			n           uint
		}
		fields := make([]field, rng.IntN(20))
		w.Reset()
		for i := range fields {
			f := field{rng.IntN(3), rng.IntN(1 << rng.IntN(30)), rng.UintN(9)}
			switch f.kind {
			case 0:
				f.n = rng.UintN(33)
				w.Bits(uint32(f.value), f.n)
				f.value &= 1<<f.n - 1
			case 1:
				w.Uint(f.value, f.n)
			case 2:
				f.value *= 1 - 2*rng.IntN(2)
				w.Int(f.value, f.n)
			}
			fields[i] = f
		}
		r := ReadBits(w.Finish())
		read := []func(uint) int{func(n uint) int { return int(r.Bits(n)) }, r.Uint, r.Int}
		for i, f := range fields {
			if got := read[f.kind](f.n); got != f.value {
				t.Fatalf("field %d of %v: got %d", i, fields, got)
			}
		}
		if r.Failed() || !r.Done() {
			t.Fatalf("%v: failed %v, done %v", fields, r.Failed(), r.Done())
		}
		if r.Bits(8); !r.Failed() {
			t.Fatal("read past the end")
		}
	}
}

func FuzzBitReader(f *testing.F) {
	f.Add([]byte{0, 0, 0, 0x40, 0xff, 0xff, 0xff, 0xff}, uint8(0))
	f.Fuzz(func(t *testing.T, b []byte, k uint8) {
		r := ReadBits(b)
		for reads := 0; !r.Failed(); reads++ {
			if v := r.Uint(uint(k % 9)); v < 0 || reads > 8*len(b) {
				t.Fatalf("read %d gave %d", reads, v)
			}
		}
	})
}

func TestAppendAndPeekAtEveryAlignment(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for lead := range uint(33) {
		for n := range 140 {
			var record, w BitWriter
			want := make([]bool, n+64)
			for i := range n {
				want[i] = record.Bool(rng.IntN(2) == 1)
			}
			record.Bits(0xff, 8)
			w.Bits(rng.Uint32(), lead)
			w.Append(record.Finish(), n)
			if w.Len() != int(lead)+n {
				t.Fatalf("%d bits after %d make %d", n, lead, w.Len())
			}
			r := ReadBits(w.Finish())
			r.Bits(lead)
			for i := range n {
				ahead := r.Peek()
				if r.Bool() != want[i] || (ahead&1 == 1) != want[i] || (ahead>>63 == 1) != want[i+63] {
					t.Fatalf("bit %d of %d after %d is wrong", i, n, lead)
				}
			}
		}
	}
}
