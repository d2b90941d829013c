package tunnel

import (
	"slices"
	"testing"
	"time"
)

// FuzzAssembler takes four bytes for each piece: its serial number, index and count, and how far it is from full.
func FuzzAssembler(f *testing.F) {
	f.Add([]byte{1, 1, 2, 9, 1, 0, 2, 0, 2, 0, 1, 255, 3, maxPieces - 1, maxPieces, 200})
	f.Fuzz(func(t *testing.T, script []byte) {
		var a assembler
		var now time.Time
		a.add(now, script)
		for step := range slices.Chunk(script[:len(script)/4*4], 4) {
			piece := make([]byte, headerSize+max(0, pieceSize-5*int(step[3])))
			copy(piece[headerSize-3:], step[:3])
			now = now.Add(piecePatience / 50)
			_, datagram, _ := a.add(now, piece)
			held := 0
			for _, p := range a.partials {
				held += len(p.pieces)
			}
			if len(datagram) > maxSize || held != a.awaited || held > maxAwaited {
				t.Fatalf("a datagram of %d bytes; %d pieces are awaited, and %d counted", len(datagram), held, a.awaited)
			}
		}
	})
}
