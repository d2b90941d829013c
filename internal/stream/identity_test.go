package stream

import (
	"errors"
	"strings"
	"testing"

	"github.com/tandem/tandem/internal/wire"
)

func TestIdentityIsAPeerID(t *testing.T) {
	id := wire.IdentityOf(keyOf(1))
	if id.String() != peerID(id).String() {
		t.Errorf("we write %v, and libp2p %v", id, peerID(id))
	}
	if got, err := wire.ParseIdentity(id.String()); got != id || err != nil || !strings.HasPrefix(id.String(), "12D3KooW") {
		t.Fatalf("%v came back as %v, %v", id, got, err)
	}
}

func FuzzParseIdentity(f *testing.F) {
	f.Add(wire.IdentityOf(keyOf(1)).String())
	f.Add(wire.IdentityOf(keyOf(1)).String()[:51])
	f.Add("")
	f.Fuzz(func(t *testing.T, s string) {
		id, err := wire.ParseIdentity(s)
		if err != nil && !errors.Is(err, wire.ErrBadIdentity) || must(wire.ParseIdentity(id.String())) != id {
			t.Fatalf("got %v, %v", id, err)
		}
	})
}
