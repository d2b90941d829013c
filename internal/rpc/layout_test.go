package rpc

import (
	"strings"
	"testing"

	names "github.com/tandem/tandem/internal/fields"
)

func TestALayoutNamesFields(t *testing.T) {
	layout, err := parseLayout("on bool; players [3]struct{x, y int16}\nspeed float32")
	if err != nil {
		t.Fatal(err)
	}
	got, want := make([]byte, 20), make([]byte, 20)
	copy(got[9:], "\x11\x04\x00\x00\x00\x00\xc0\x3f")
	copy(want[9:], "\x10\x04")
	if text := names.List(names.Described(layout, got, want)); text != "players[2].x: 1041 against 1040, speed: 1.5 against 0" {
		t.Errorf("got %s", text)
	}
	if found := names.Described(layout, got[:5], want); found != nil {
		t.Errorf("a short state gave %v", found)
	}
}

var badLayouts = map[string]string{
	"x int":                                 "int is not a number with a size",
	"x":                                     "both a name and a type",
	"x []byte":                              "needs a length",
	"x [0]byte":                             "needs a length",
	"x struct{}":                            "needs a field",
	"x [99999999999999999999]byte":          "64 MiB",
	"x [9000][9000]byte":                    "64 MiB",
	"x, y [40000000]byte":                   "64 MiB",
	"x byte}; {":                            "expected",
	"x " + strings.Repeat("[1]", 20) + "u8": "deep",
	strings.Repeat("x byte;", 3000):         "at most",
}

func TestABadLayoutIsRefused(t *testing.T) {
	for text, want := range badLayouts {
		if _, err := parseLayout(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzLayout(f *testing.F) {
	for text := range badLayouts {
		f.Add(text)
	}
	f.Add("a [2]struct{b, _ bool}")
	f.Fuzz(func(t *testing.T, text string) {
		if layout, err := parseLayout(text); err == nil && layout != nil && layout.DescribeState(nil) != nil {
			t.Error("an empty state was described")
		}
	})
}
