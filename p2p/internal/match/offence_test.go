package match

import (
	"bytes"
	"testing"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/roster"
)

// A guest holds a hello for 20 s, and this one takes fifteen times the memory that it took to send.
func TestAHelloForACrowdIsNotKept(t *testing.T) {
	var v void
	_, guest := pair(&v, true)
	guest.Connected(0, 3, identity(3))
	h := guest.hello()
	h.Keys, h.Players = make([]byte, path.KeyShareSize), make([]roster.Profile, 1000)
	if guest.Message(0, 3, guest.encode(message{Hello: &h})); guest.caller(3) != nil || !bytes.Contains(v.last(), []byte("Refusal")) {
		t.Errorf("it was answered %q", v.last())
	}
}
