package delta

import (
	"bytes"
	"testing"

	"github.com/tandem/tandem/internal/wire"
)

func FuzzRead(f *testing.F) {
	for _, input := range [][]byte{nil, {1}, []byte("two groups"), make([]byte, MaxInput)} {
		var w wire.BitWriter
		Write(&w, []byte("old"), input)
		f.Add([]byte("old"), w.Finish())
	}
	f.Fuzz(func(t *testing.T, old, coded []byte) {
		old = old[:min(len(old), MaxInput)]
		after := func(r *wire.BitReader) []byte { return Read(r, append(make([]byte, 0, MaxInput), old...)) }
		read, skipped := wire.ReadBits(coded), wire.ReadBits(coded)
		input := after(&read)
		if Skip(&skipped, len(old), 1); read.Failed() != skipped.Failed() || read.Peek() != skipped.Peek() {
			t.Fatal("Skip and Read end in different places")
		}
		var w wire.BitWriter
		if Write(&w, old, input); w.Len() > Bound(old, input) {
			t.Errorf("%d bits, and the bound is %d", w.Len(), Bound(old, input))
		}
		if again := wire.ReadBits(w.Finish()); !bytes.Equal(after(&again), input) || !again.Done() {
			t.Errorf("%x does not come back as it was", input)
		}
	})
}
