package link

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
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
		j := newJoiner(1)
		for _, piece := range vector.PinAll(t, description, piecesOf(packet, 0x0102)) {
			got = j.add(got, wire.Addr{}, piece)
		}
		if !bytes.Equal(got, packet) {
			t.Errorf("%s: joined as %q", description, got)
		}
	}
}

func TestTCPVector(t *testing.T) {
	p := newPipe()
	p.send([]byte("abc"))
	p.send([]byte("de"))
	var stream []byte
	for p.queue.Len() > 0 {
		_, frame := p.pop()
		stream = append(stream, frame...)
	}
	var got string
	readFrames(timeless{bytes.NewReader(vector.Pin(t, "TCP: the datagrams abc and de", stream))}, func(b []byte) { got += string(b) + ";" })
	if got != "abc;de;" {
		t.Errorf("read as %q", got)
	}
}

func TestStreamVector(t *testing.T) {
	p, ctx := newPair(t, emulate.Conditions{}, 1), within(t, time.Minute)
	raw := must(p.a.race(ctx, addrOf(2), Identity{}))
	defer raw.Close()
	stream := must(raw.OpenStream(ctx))
	must(stream.Write(vector.Read(t, "stream: the dialler's opening, and the message abc")[0]))
	conn := must(p.b.Accept(ctx))
	if got := must(conn.Read()); string(got) != "abc" || conn.Write([]byte("de")) != nil {
		t.Fatalf("read as %q", got)
	}
	answer := make([]byte, lengthSize+2)
	must(io.ReadFull(stream, answer))
	vector.Pin(t, "stream: the answer de", answer)
}

// The fixture is never made anew. Players' identities and nodes' keys are both in this form.
func TestAKeyFileOfVersion1StillOpens(t *testing.T) {
	file := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(file, must(os.ReadFile("testdata/v1.pem")), 0o600); err != nil {
		t.Fatal(err)
	}
	if key := must(LoadKey(file)); !key.Equal(keyOf(1)) || IdentityOf(key).String() != "12D3KooWK99VoVxNE7XzyBwXEzW7xhK7Gpv85r9F3V3fyKSUKPH5" {
		t.Errorf("it is the key of %v", IdentityOf(key))
	}
}
