package wire

import "testing"

func TestVersionsAreNamedBriefly(t *testing.T) {
	for want, v := range map[string]Versions{
		"no version": nil, "version 1": {1}, "versions 2, 3": {2, 3}, "versions 0, 0, 0, 0, 0, 0, 0, 0, …": make(Versions, 999),
	} {
		if v.String() != want || v.Shares(Versions{3, 4}) != (len(v) == 2) {
			t.Errorf("%q for %q", v, want)
		}
	}
}
