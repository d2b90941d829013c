package code

import (
	"errors"
	"strings"
	"testing"
)

func TestOfTakesTheFirst60BitsOfTheHash(t *testing.T) {
	// head -c 32 /dev/zero | sha256sum
	if got := Of(make([]byte, 32)); got != 0x66687aadf862bd7 {
		t.Fatalf("got %#x", uint64(got))
	}
}

func TestParseReadsWhatPeopleType(t *testing.T) {
	const want = "K7QX-M201-9TR1"
	for _, typed := range []string{
		want, "k7qxm2019tr1", " k7qx m2oi 9trl\r\n", "K7QX–M2OI—9TRL", "K7QX\u2212M201\u00a09TR1",
		"\ufeffK7QX\u200b-M201\u00ad9TR1", "Ｋ７ｑｘーＭ２０１－９ＴＲ１", "K7QX_M20ı_9TRİ",
	} {
		if c, err := Parse(typed); err != nil || c.String() != want {
			t.Errorf("%q: got %v, %v", typed, c, err)
		}
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for typed, want := range map[string]string{
		"":                   "has 0",
		"K7QX-M2PA-9TR":      "has 11",
		"K7QX-M2PA-9TRDD":    "has 13",
		"K7QX-u2PA-9TRD":     "character 5 is 'u'",
		"K7QX-M2PA-9TR\x1b":  `character 12 is '\x1b'`,
		"K7QX-M2PA-9TR\xff":  "character 12",
		"K7QX-M2PA-9TRD@a:1": "character 13 is '@'",
	} {
		if _, err := Parse(typed); !errors.Is(err, ErrSyntax) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", typed, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(example[:14], uint64(1<<60-1))
	f.Fuzz(func(t *testing.T, s string, n uint64) {
		if c, err := Parse(s); c >= 1<<60 || err != nil && !errors.Is(err, ErrSyntax) {
			t.Fatalf("got %#x, %v", uint64(c), err)
		}
		want := Code(n % (1 << 60))
		if c, err := Parse(want.String()); c != want || err != nil {
			t.Fatalf("%v came back as %v, %v", want, c, err)
		}
	})
}
