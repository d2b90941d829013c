package match

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

// amended returns a message with some of its JSON replaced, as a later release might send it.
func amended(t *testing.T, message []byte, old, with string) []byte {
	t.Helper()
	if !bytes.Contains(message, []byte(old)) {
		t.Fatalf("%q lacks %s", message, old)
	}
	return bytes.Replace(message, []byte(old), []byte(with), 1)
}

func (v *void) last() []byte { return v.posted[len(v.posted)-1] }

func TestPeersThatShareAVersionPlay(t *testing.T) {
	var v void
	host, joiner := pair(&v, false)
	host.Message(0, 2, amended(t, v.last(), `"Protocols":[1]`, `"Protocols":[1,2],"Region":{"Near":"eu"}`))
	joiner.Message(0, 1, amended(t, v.last(), `"Welcome":{`, `"Motto":[1],"Welcome":{"Protocol":1,`))
	if seated, err := joiner.Seated(); !seated {
		t.Fatal(err)
	}
	// A later member may say more than we know of, and is none the worse for it.
	for _, body := range []string{`{"Cheer":{"Volume":3}}`, `{"Pulse":{"Active":true,"Battery":40}}`} {
		if host.Message(0, 2, joiner.envelope(formJSON, []byte(body))); host.malformed > 0 {
			t.Fatalf("%s is taken for malformed", body)
		}
	}
	if host.Message(0, 2, joiner.envelope(formChunk+1, nil)); host.other(2) == nil || host.other(2).shunned() {
		t.Error("an unknown form is held against its sender")
	}
}

func TestAJoinerOfLaterVersionsIsToldOurs(t *testing.T) {
	for _, hello := range []string{`{"Hello":{"Protocols":[2,3],"Game":"g"}}`, `{"Hello":{"Game":{"Name":"g"},"Protocols":[2,3]}}`} {
		var v void
		host, joiner := pair(&v, false)
		if host.Message(0, 2, joiner.envelope(formJSON, []byte(hello))); !bytes.Contains(v.last(), []byte(`{"Refusal":{"Protocols":[1],`)) {
			t.Errorf("%s was answered by %q", hello, v.last())
		}
	}
}

func TestALaterRoomsRefusalIsExplainedAtOnce(t *testing.T) {
	const both = "the room speaks versions 2, 3 of the Tandem protocol, and this peer version 1"
	for refusal, want := range map[string]struct {
		cause error
		text  string
	}{
		`{"Protocols":[2,3],"Game":"g"}`:                                   {ErrMismatch, both},
		`{"Game":{"Name":"g"},"Protocols":[2,3]}`:                          {ErrMismatch, both},
		`{"Protocols":[1,2],"Game":"g","Players":2,"Free":1,"Rank":"low"}`: {ErrRefused, "refused"},
	} {
		host, joiner := pair(&void{}, false)
		joiner.Message(0, 1, host.envelope(formJSON, []byte(`{"Refusal":`+refusal+`}`)))
		if _, err := joiner.Seated(); !errors.Is(err, want.cause) || !strings.Contains(err.Error(), want.text) {
			t.Errorf("%s: %v", refusal, err)
		}
	}
}
