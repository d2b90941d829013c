package handoff

import (
	"bytes"
	"testing"

	"github.com/tandem/tandem/authority"
)

// FuzzNotesAndPackets plays a match for each input, and so tries few. This tries the decoder alone.
func FuzzDecode(f *testing.F) {
	ownership := authority.Ownership{Token: authority.Token{Epoch: authority.Epoch{Generation: 1, Handoffs: 2}, First: 3}, Terms: 5}
	for k := range kinds {
		n := note{kind: k, number: 4, recovery: 6, group: 1<<32 | 2, ownership: ownership, snapshot: []byte("abc"), controllers: map[int][]byte{4: {1}}}
		f.Add(n.encode())
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		n, ok := decode(b)
		if !ok {
			return
		}
		encoded := n.encode()
		if again, ok := decode(encoded); !ok || !bytes.Equal(again.encode(), encoded) {
			t.Errorf("%+v came back as %+v, %v", n, again, ok)
		}
	})
}
