package stream

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/vector"
	"github.com/tandem/tandem/internal/wire"
)

func TestPieceVectors(t *testing.T) {
	for description, packet := range map[string][]byte{
		"piece: the packet abc":                       []byte("abc"),
		"pieces: 570 times ab, as packet number 0102": bytes.Repeat([]byte("ab"), 570),
	} {
		var got []byte
		j := newReassembler(1)
		for _, piece := range vector.PinAll(t, description, piecesOf(packet, 0x0102)) {
			got = j.add(got, wire.Addr{}, piece)
		}
		if !bytes.Equal(got, packet) {
			t.Errorf("%s: joined as %q", description, got)
		}
	}
}

func TestStreamVector(t *testing.T) {
	p, ctx := newPair(t, emulate.Conditions{}, 1), within(t, time.Minute)
	raw := must(p.a.race(ctx, addrOf(2), wire.Identity{}))
	defer raw.close()
	stream := must(raw.OpenStream())
	must(stream.Write(vector.Read(t, "stream: the dialler's opening, and the message abc")[0]))
	conn := must(p.b.Accept(ctx))
	if got := must(conn.Read()); string(got) != "abc" || conn.Write([]byte("de")) != nil {
		t.Fatalf("read as %q", got)
	}
	answer := make([]byte, lengthSize+2)
	must(io.ReadFull(stream, answer))
	vector.Pin(t, "stream: the answer de", answer)
}
