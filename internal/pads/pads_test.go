package pads

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const sample = "00004f00 0000000a\n0001c9e1 ff\n"

func readText(t *testing.T, text string) (Recording, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "match.txt")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(file)
}

func TestReadAcceptsWhatEditorsSave(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain":            sample,
		"byte-order mark":  "\ufeff" + sample,
		"UTF-16":           utf16,
		"CRLF":             strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(sample, "\n", "\r"),
		"blank lines":      "\n" + strings.ReplaceAll(sample, "\n", "\n \n"),
		"upper case":       strings.ToUpper(sample),
		"tabs":             strings.ReplaceAll(sample, " ", "\t "),
		"no final newline": strings.TrimSpace(sample),
	} {
		r, err := readText(t, text)
		var got []string
		for frame := range r.Frames() {
			got = append(got, hex.EncodeToString(r.Input(0, frame)), hex.EncodeToString(r.Input(1, frame)))
		}
		if err != nil || !reflect.DeepEqual(got, strings.Fields(sample)) {
			t.Errorf("%s: read %q, %v", name, got, err)
		}
	}
}

func TestReadNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"\n\n":                      "no frames",
		"00 00\r\n\r\n0g 00\r\n":    `line 3: "0g" is not an input`,
		"000 00\n":                  `line 1: "000" is not an input`,
		"00 00\n00\n":               "line 2: the first frame has 2 players and this one 1",
		strings.Repeat("00", 257):   "longer than an input's 256 bytes",
		strings.Repeat("00 ", 1e05): "line 1 is longer than 64 KiB",
	} {
		_, err := readText(t, text)
		if !errors.Is(err, ErrFormat) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "match.txt") {
			t.Errorf("%.20q: got %v, want the file and %q", text, err, want)
		}
	}
	if _, err := Read(filepath.Join(t.TempDir(), "absent")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	if _, err := parse(strings.NewReader(strings.Repeat(sample, 1e05)), 1<<20); err == nil || !strings.Contains(err.Error(), "larger than 1 MiB") {
		t.Errorf("a file over the limit: %v", err)
	}
}

func TestInputWrapsAndServesFurtherPlayers(t *testing.T) {
	r := Generate(1, 1000)
	streams := map[string]bool{}
	for player := range 16 {
		var stream []byte
		for frame := range r.Frames() {
			stream = append(stream, r.Input(player, frame)...)
			if !bytes.Equal(r.Input(player, frame), r.Input(player, frame+3000)) {
				t.Fatalf("player %d, frame %d differs on a later lap", player, frame)
			}
		}
		streams[string(stream)] = true
	}
	if len(streams) != 16 {
		t.Errorf("16 players have %d different streams", len(streams))
	}
	if n := testing.AllocsPerRun(100, func() { r.Input(7, 12345) }); n != 0 {
		t.Errorf("Input allocates %v times", n)
	}
	if input := (Recording{}).Input(0, 0); input != nil {
		t.Errorf("an empty recording gave %x", input)
	}
}

func TestGenerateChangesAsOftenAsPeopleDo(t *testing.T) {
	const frames = 12000
	r := Generate(7, frames)
	if r.Frames() != frames || !reflect.DeepEqual(r, Generate(7, frames)) || reflect.DeepEqual(r, Generate(8, frames)) {
		t.Fatal("the length and the seed do not decide the recording")
	}
	for player := range 2 {
		changes := 0
		for frame := range frames {
			if !bytes.Equal(r.Input(player, frame), r.Input(player, frame+1)) {
				changes++
			}
		}
		if percent := 100 * changes / frames; percent < 32 || percent > 38 {
			t.Errorf("player %d changes on %d%% of frames", player, percent)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte("\xff\xfe0\x000\x00\r\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := parse(bytes.NewReader(data), 1<<20)
		if err == nil && len(r.Input(15, r.Frames()-1)) == 0 {
			t.Error("an accepted recording lacks an input")
		}
	})
}
