package tunnel

import (
	"testing"
	"time"

	"github.com/tandem/tandem/internal/vector"
)

func TestPieceVector(t *testing.T) {
	piece := vector.Pin(t, "piece: the datagram abc, number 2 of flow 1", piecesOf(label{1, 2}, []byte("abc"))[0])
	if flow, datagram, _ := new(assembler).add(time.Time{}, piece); flow != 1 || string(datagram) != "abc" {
		t.Errorf("%q of flow %d", datagram, flow)
	}
	// Both ends must cut at the same size.
	if pieceSize != 1090 {
		t.Errorf("a full piece has %d bytes", pieceSize)
	}
}
