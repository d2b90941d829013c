package report

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tandem/tandem/internal/fields"
	"github.com/tandem/tandem/internal/files"
)

// fixture is never made anew.
const fixture = "testdata/v1.desync"

func TestFormatVersion1IsStillShown(t *testing.T) {
	r, err := Read(files.Disk{}, fixture)
	if err != nil {
		t.Fatal(err)
	}
	const want = `Game "pong/3": peer 2 differed from peer 0, first in state 431.
Bytes that differ: 3, in states of 20 and 21.

offset    peer 2 (outvoted)          peer 0 (right)
00000008  08 09 ff 0b 0c 0d 0e 0f  | 08 09 0a 0b 0c 0d 0e 0f
                ^^                         ^^
00000010  10 11 12 00              | 10 11 12 13 14
                   ^^ ^^                      ^^ ^^

Inputs by seat, up to step 430 (- is none):
     429  0100  -  (empty)
     430  0104  -  0200
`
	if got := r.Diff().String(); got != want {
		t.Errorf("got\n%s", got)
	}
}

// The fixture with fields is never made anew either.
func TestFieldsAreShownAsText(t *testing.T) {
	r, err := Read(files.Disk{}, "testdata/v1-fields.desync")
	if err != nil {
		t.Fatal(err)
	}
	const want = `
The first fields that differ, peer 2 against peer 0:
  players[2].x: 1041 against 1040
  \x1b[2J\nname: \u009b against \u202e

Bytes that differ`
	if got := r.Diff().String(); !strings.Contains(got, want) {
		t.Errorf("got\n%s", got)
	}
}

func TestStatesInJSONNeedNoDescription(t *testing.T) {
	r := Report{Own: []byte(`{"ball":{"x":3}}`), Right: []byte(`{"ball":{"x":4}}`)}
	if got := r.Diff().String(); !strings.Contains(got, "  ball.x: 3 against 4\n") {
		t.Errorf("got\n%s", got)
	}
}

func TestDamageIsRefusedWithItsCause(t *testing.T) {
	whole, err := os.ReadFile(fixture)
	if err != nil {
		t.Fatal(err)
	}
	name := filepath.Join(t.TempDir(), "report")
	refused := func(file []byte, want string) {
		t.Helper()
		if err := os.WriteFile(name, file, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(files.Disk{}, name); !errors.Is(err, ErrBad) || !strings.Contains(err.Error(), want) {
			t.Fatalf("%q: got %v, want %q", file, err, want)
		}
	}
	for i := range whole {
		refused(whole[:i], "damaged")
		file := bytes.Clone(whole)
		switch file[i] ^= 0x10; {
		case i < len(magic):
			refused(file, "not a Tandem desync report")
		case i < len(magic)+2:
			refused(file, "use a newer one")
		default:
			refused(file, "damaged")
		}
	}
}

func TestLargeStatesAreShownInPart(t *testing.T) {
	d := (&Report{Own: make([]byte, 1<<20), Right: bytes.Repeat([]byte{1}, 1<<20)}).Diff()
	if text := d.String(); d.Differing != 1<<20 || len(d.Rows)+d.MoreRows != 1<<20/rowSize || len(text) > 8<<10 || !strings.Contains(text, "more rows") {
		t.Errorf("%d bytes differ, in %d bytes of text", d.Differing, len(text))
	}
}

func FuzzDecode(f *testing.F) {
	whole, err := os.ReadFile(fixture)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(whole, 3)
	f.Fuzz(func(t *testing.T, data []byte, frame int) {
		// No mutation gets past the check, so the data is also tried as content.
		var sound bytes.Buffer
		made := Report{Facts: Facts{Game: string(data), Frame: frame}, Inputs: [][][]byte{bytes.Split(data, []byte{0})}, Own: data, Right: whole}
		made.Fields = []fields.Difference{{Path: string(data), Got: string(data), Want: string(data)}}
		if err := made.encode(&sound); err != nil {
			t.Fatal(err)
		}
		for _, file := range [][]byte{data, sound.Bytes()} {
			if r, err := decode(bytes.NewReader(file)); err == nil && strings.ContainsAny(r.Diff().String(), "\x1b\r\x00") {
				t.Errorf("%q", r.Diff())
			}
		}
	})
}
