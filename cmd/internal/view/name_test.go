package view

import (
	"strings"
	"testing"
	"unicode"
)

func TestNames(t *testing.T) {
	for given, want := range map[string]string{
		"": "Player 3", " \t\u00a0\u3000": "Player 3", "\u200b\ufe0f\u2800\u3164": "Player 3", "\u202e\u2066": "Player 3",
		" Ada \n L ": "Ada L", "\u2069\u202eBo\x1b": "Bo", "👩\u200d🚀": "👩\u200d🚀", "سلام\u2069": "\u2068سلام\u2069",
	} {
		if got := Isolate(Name(given, 2)); got != want {
			t.Errorf("%+q shows as %+q, not %+q", given, got, want)
		}
	}
}

func FuzzName(f *testing.F) {
	f.Add(" Ada\u202e\tL \x1b[0m\xff")
	f.Add("\u2800")
	f.Fuzz(func(t *testing.T, given string) {
		name := Name(given, 0)
		reorders := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
		if strings.ContainsFunc(name, reorders) || !strings.ContainsFunc(name, visible) || !strings.Contains(Isolate(name), name) {
			t.Errorf("%q is shown as %q", given, name)
		}
	})
}
