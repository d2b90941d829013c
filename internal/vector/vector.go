// Package vector holds tests to the bytes of a released protocol. Only tests import it.
//
// A package keeps its vectors in testdata/wire.vectors. Each is a line that begins with "# " and
// describes it, and then a line for each of its messages: hex, and after a space any text that
// follows those bytes. A blank line parts two vectors.
//
// What a node sends and takes is never changed. What members send each other changes with the version of
// their protocol; `go test PACKAGE -update-vectors` then rewrites what Pin and PinAll have found to differ.
package vector

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"
)

const file = "testdata/wire.vectors"

var update = flag.Bool("update-vectors", false, "rewrite the vectors that differ from what is encoded now")

// Read returns the messages of the vector with this description, and ends the test if it has none.
func Read(t testing.TB, description string) [][]byte {
	t.Helper()
	messages := find(t, description)
	if messages == nil {
		t.Fatalf("%s lacks %q", file, description)
	}
	return messages
}

// Pin checks that a message is encoded as its vector has it, and returns the vector's bytes to be decoded.
func Pin(t testing.TB, description string, encoded []byte) []byte {
	t.Helper()
	return PinAll(t, description, [][]byte{encoded})[0]
}

// PinAll is Pin for a vector of several messages.
func PinAll(t testing.TB, description string, encoded [][]byte) [][]byte {
	t.Helper()
	messages := find(t, description)
	if *update && messages != nil {
		rewrite(t, description, messages, encoded)
		return encoded
	}
	if messages == nil {
		t.Errorf("%s lacks this vector:\n# %s\n%s", file, description, lines(encoded))
		return encoded
	}
	if !slices.EqualFunc(messages, encoded, bytes.Equal) {
		t.Errorf("%s: this is not what released peers send; see docs/protocol.md. Got\n%s\nand want\n%s", description, lines(encoded), lines(messages))
	}
	return messages
}

// JSON pins a value's JSON, and checks that this decodes to the same.
func JSON[T any](t testing.TB, description string, value T) {
	t.Helper()
	var got T
	encoded, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(Pin(t, description, encoded), &got)
	}
	if err != nil || !reflect.DeepEqual(got, value) {
		t.Errorf("%s: decoded as %+v, %v", description, got, err)
	}
}

func rewrite(t testing.TB, description string, old, now [][]byte) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err == nil {
		heading := "# " + description + "\n"
		err = os.WriteFile(file, []byte(strings.Replace(string(text), heading+lines(old), heading+lines(now), 1)), 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func lines(messages [][]byte) string {
	var all []string
	for _, m := range messages {
		all = append(all, Line(m))
	}
	return strings.Join(all, "\n")
}

// Line writes a message as the file has it. JSON at its end stays legible.
func Line(message []byte) string {
	unprintable := func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsPrint(r) }
	if i := bytes.Index(message, []byte(`{"`)); i >= 0 && bytes.HasSuffix(message, []byte("}")) && !bytes.ContainsFunc(message[i:], unprintable) {
		return hex.EncodeToString(message[:i]) + " " + string(message[i:])
	}
	return hex.EncodeToString(message)
}

func find(t testing.TB, description string) (messages [][]byte) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut("\n"+strings.ReplaceAll(string(text), "\r\n", "\n"), "\n# "+description+"\n")
	block, _, _ := strings.Cut(rest, "\n\n")
	for line := range strings.Lines(block) {
		digits, literal, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		message, err := hex.DecodeString(digits)
		if err != nil {
			t.Fatalf("%s, under %q: %v", file, description, err)
		}
		messages = append(messages, append(message, literal...))
	}
	return messages
}
