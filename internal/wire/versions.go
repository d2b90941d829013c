package wire

import (
	"slices"
	"strconv"
	"strings"
)

// Versions are those of a protocol that one side speaks.
type Versions []int

// Shares reports whether the two sides have any in common.
func (v Versions) Shares(other Versions) bool {
	return slices.ContainsFunc(v, func(n int) bool { return slices.Contains(other, n) })
}

// String is for an error's text, as in "version 1" or "versions 2, 3". The list may be a stranger's,
// so it names only the first few.
func (v Versions) String() string {
	const most = 8
	switch len(v) {
	case 0:
		return "no version"
	case 1:
		return "version " + strconv.Itoa(v[0])
	}
	var words []string
	for _, n := range v[:min(len(v), most)] {
		words = append(words, strconv.Itoa(n))
	}
	if len(v) > most {
		words = append(words, "…")
	}
	return "versions " + strings.Join(words, ", ")
}
