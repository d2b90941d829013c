package transfer

import (
	"bytes"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/tandem/tandem/p2p/internal/match/control"
)

func TestAChunkThatNoDonorSendsIsRefused(t *testing.T) {
	gigabyte, _ := (&zstd.Header{SingleSegment: true, HasFCS: true, FrameContentSize: 1 << 30}).AppendTo([]byte{literal})
	for name, chunk := range map[string][]byte{
		"empty":                   {},
		"of an unknown kind":      {2, 0, 0},
		"a block that we lack":    {reference, 0, 2},
		"a block beyond the end":  {reference, 0, 1},
		"bytes beyond the end":    zstd.EncodeTo([]byte{literal}, make([]byte, 9)),
		"no bytes":                zstd.EncodeTo([]byte{literal}, nil),
		"a huge window":           {literal, 0x28, 0xb5, 0x2f, 0xfd, 0, 20 << 3, 11, 0, 0, 0},
		"declared to be gigantic": append(gigabyte, 11, 0, 0, 0),
	} {
		if plain, err := unpack(chunk, [][]byte{{1}, make([]byte, 9)}, make([]byte, 0, 8)); err == nil {
			t.Errorf("%s: gave %v", name, plain)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add([]byte{reference, 0, 0})
	f.Add(zstd.EncodeTo([]byte{literal}, []byte("abc")))
	f.Fuzz(func(t *testing.T, chunk []byte) {
		if plain, err := unpack(chunk, [][]byte{{1}}, make([]byte, 0, 8)); err == nil && (len(plain) == 0 || len(plain) > 8) {
			t.Errorf("gave %d bytes", len(plain))
		}
	})
}

// Whatever a receiver says of its base, the donor's chunks cover the state.
func FuzzBase(f *testing.F) {
	state := bytes.Repeat([]byte("a state "), 1000)
	b := newBase(state)
	b.cut()
	f.Add(b.Least, b.Digests)
	f.Add(-1, []byte("12345678"))
	f.Fuzz(func(t *testing.T, least int, digests []byte) {
		p := packer{state: state, known: newKnown(control.Base{Least: least, Digests: digests})}
		for range len(state)/leastBlock + 1 {
			if p.cut < len(state) {
				p.next()
			}
		}
		if p.packed != len(state) {
			t.Errorf("%d bytes were packed", p.packed)
		}
	})
}
