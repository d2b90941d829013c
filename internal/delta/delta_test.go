package delta

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/tandem/tandem/internal/wire"
)

// successor changes a few bytes of an input, and now and then its size.
func successor(rng *rand.Rand, old []byte) []byte {
	input := bytes.Clone(old)
	if rng.IntN(8) == 0 {
		input = make([]byte, rng.IntN(1+MaxInput>>rng.IntN(8)))
		copy(input, old)
	}
	for n := rng.IntN(12) - 3; n > 0 && len(input) > 0; n-- {
		input[rng.IntN(len(input))] = byte(rng.Uint32())
	}
	return input
}

func TestAShortCodeIsWhatWriteWrites(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var old []byte
	var written, coded wire.BitWriter
	changed := 0
	for range 20_000 {
		input := successor(rng, old)
		if code := Short(old, input); code != 0 {
			written.Reset()
			coded.Reset()
			Write(&written, old, input)
			coded.Bits(code.Bits())
			if written.Len() != coded.Len() || !bytes.Equal(written.Finish(), coded.Finish()) {
				t.Fatalf("%x after %x has the code %b", input, old, code)
			}
			if code != unchanged {
				changed++
			}
		}
		old = input
	}
	if changed < 1000 {
		t.Fatalf("only %d changes had a code", changed)
	}
}

func TestReadingGoesOnAfterASkip(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		var w wire.BitWriter
		inputs := [][]byte{make([]byte, rng.IntN(20))}
		for i := range 10 {
			inputs = append(inputs, successor(rng, inputs[i]))
			Write(&w, inputs[i], inputs[i+1])
		}
		r, skipped := wire.ReadBits(w.Finish()), rng.IntN(len(inputs))
		Skip(&r, len(inputs[0]), skipped)
		got := append(make([]byte, 0, MaxInput), inputs[skipped]...)
		for _, want := range inputs[skipped+1:] {
			if got = Read(&r, got); !bytes.Equal(got, want) {
				t.Fatalf("after skipping %d, read %x in place of %x", skipped, got, want)
			}
		}
		if r.Failed() || !r.Done() {
			t.Fatalf("after skipping %d, the reader is not at the end", skipped)
		}
	}
}
