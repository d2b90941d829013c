package code

import (
	"errors"
	"strings"
	"testing"
)

func TestFindReadsWhatComesOutOfAChat(t *testing.T) {
	const id = "/12D3KooWBz3Yk5e8bq1nVwQfJ7h2mXcT9sLpR4uAaGdE6oN8iKyZ"
	for _, want := range []string{example, example[:14], example + "@node.example", example + "@node.example.:7", example + "@[2001:db8::1]:7654" + id, example[:14] + "@10.0.0.2:9"} {
		for _, form := range []string{
			"%s", "`%s`", "```\n%s\n```", `"%s"`, "“%s”", "'%s'", "(%s)", "<%s>", "**%s**", "_%s_", "||%s||", "「%s」", "%s。",
			"Code: %s", "CODE %s", "code=%s", "%s.", "%s!", "%s, see you", "Join me %s ok", "very-well-then: %s", "%s @bob",
			"https://game.example/join/%s", "https://game.example/join/%s/", "https://game.example/j?c=%s&from=mail#top",
			"[%s](https://game.example/%s)", "<mailto:%s|%s>", "peer play %s --name Bo", "Hi,\r\n\r\n> %s\r\n\r\n2026-12-30",
			"%s—see you", "Here it is—%s", "%s...see you", "%s @ 8pm", "%s @ 20:00", "%s @bob.smith", "%s come play", "Call 0800-1234-5678, code %s",
			"https://x.example/123e4567-e89b-12d3-a456-426614174000/%s",
		} {
			text := strings.ReplaceAll(form, "%s", want)
			if got, err := Find(text); err != nil || got.String() != want {
				t.Errorf("%q: got %v, %v", text, got, err)
			}
		}
	}
	for text, want := range map[string]string{
		"Code: k7qx m2pa 9trd 4hwn c8ye.":                           example,
		"it is k7qx-m2pa-9trd-4hwn-c8ye!":                           example,
		"my code is K7QX M2PA 9TRD 4HWN C8YE ok":                    example,
		"use K7QXM2PA9TRD4HWNC8YE now":                              example,
		"K7QX-M2PA-9TRD 4HWN C8YE":                                  example,
		"> K7QX-M2PA-9TRD-\n> 4HWN-C8YE":                            example,
		"Ｋ７ｑｘーＭ２ＰＡ－９ＴＲＤ\u200b–4HWN—C8YE":                            example,
		"Code: K7QX-M2PA-9TRD 4HWN-C8YE":                            example,
		"0800-1234-5678 or k7qx-m2pa-9trd-4hwn-c8ye":                example,
		"K7QX-M2PA-9TRD\n-4HWN-C8YE":                                example,
		"abcd efgh jkmn":                                            "ABCD-EFGH-JKMN",
		example + "@a.example<mailto:" + example + "@a.example>:7":  example + "@a.example:7",
		"k7qx m2pa 9trd @ localhost":                                example[:14] + "@localhost",
		"https://x.example/?c=K7QX-M2PA-9TRD%40node.example%3A7654": example[:14] + "@node.example:7654",
	} {
		if got, err := Find(text); err != nil || got.String() != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestFindSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"not " + example + " but EB6P-X112-RG3Z": "2 different codes",
		example + "@a.example " + example + "@b": "2 different codes",
		"Code: " + example[:19] + ".":            "has 16",
		"Code: " + example[:22]:                  "has 18",
		example + " or mcty-kv19-vdte-xcvh-tg71": "2 different codes",
		example + " or MCTY KV19 VDTE":           "2 different codes",
		"mctykv19vdtexcvhtg71, " + example:       "2 different codes",
		example[:23] + ". Thanks a lot Bo":       "has 19",
		example + "@":                            "follows the @",
		"hello":                                  "has 5",
		strings.Repeat("a", maxText+1):           "only the code",
	} {
		if got, err := Find(text); !errors.Is(err, ErrSyntax) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("Code: `" + example + "@[::1]:7`.")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := Find(text); err != nil && !errors.Is(err, ErrSyntax) || err == nil && got.Code >= 1<<60 {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}
