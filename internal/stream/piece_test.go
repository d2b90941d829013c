package stream

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem/tandem/internal/wire"
)

func piecesOf(packet []byte, number uint16) (pieces [][]byte) {
	cut(nil, packet, number, func(piece []byte) { pieces = append(pieces, slices.Clone(piece)) })
	return pieces
}

func TestPiecesJoinInEitherOrder(t *testing.T) {
	j, random := newReassembler(4), rand.NewChaCha8([32]byte{})
	for size := 1; size <= maxPacket; size++ {
		packet := make([]byte, size)
		_, _ = random.Read(packet)
		pieces := piecesOf(packet, uint16(size))
		if size%3 == 0 {
			slices.Reverse(pieces)
		}
		var got []byte
		for _, piece := range pieces {
			got = j.add(got, addrOf(1), piece)
		}
		if !bytes.Equal(got, packet) {
			t.Fatalf("%d bytes came back as %d", size, len(got))
		}
	}
}

func TestOnlyTheOtherHalfCompletesAPacket(t *testing.T) {
	packet := make([]byte, 1280)
	one, two := piecesOf(packet, 1), piecesOf(packet, 2)
	for name, next := range map[string]struct {
		from  wire.ID
		piece []byte
	}{"the same half": {1, one[0]}, "another's": {2, one[1]}, "another packet's": {1, two[1]}} {
		j := newReassembler(1)
		j.add(nil, addrOf(1), one[0])
		if j.add(nil, addrOf(next.from), next.piece) != nil {
			t.Errorf("%s completed it", name)
		}
	}
}

func FuzzReassembler(f *testing.F) {
	halves := piecesOf(make([]byte, maxPacket), 1)
	f.Add(halves[0], halves[1])
	f.Add(append(halves[0], 0), halves[1])
	f.Add([]byte{}, []byte{pieceFirst, 0})
	f.Fuzz(func(t *testing.T, a, b []byte) {
		j := newReassembler(1)
		for _, piece := range [][]byte{a, b, a} {
			if got := j.add(nil, addrOf(1), piece); len(got) > maxPacket || len(j.slots[0].bytes) > maxHalf {
				t.Fatalf("a packet of %d bytes, and %d kept", len(got), len(j.slots[0].bytes))
			}
		}
	})
}
