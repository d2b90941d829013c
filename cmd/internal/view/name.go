package view

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/bidi"
)

// brailleBlank is a symbol to Unicode, and a space to the eye.
const brailleBlank = '\u2800'

// Name makes a player's name fit to show. It drops the controls that could reorder the text around it, and names the
// seat if nothing visible is left.
func Name(given string, seat int) string {
	name := strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			return -1
		}
		return r
	}, given)
	if !strings.ContainsFunc(name, visible) {
		return fmt.Sprint("Player ", seat+1)
	}
	return strings.Join(strings.Fields(name), " ")
}

func visible(r rune) bool {
	return r != brailleBlank && !unicode.In(r, unicode.Z, unicode.Cf, unicode.M, unicode.Other_Default_Ignorable_Code_Point)
}

// Isolate prepares a Name for a sentence. Without the isolates, one that runs from right to left would draw in a
// number that follows it.
func Isolate(name string) string {
	for _, r := range name {
		properties, _ := bidi.LookupRune(r)
		if class := properties.Class(); class == bidi.R || class == bidi.AL || class == bidi.AN {
			return "\u2068" + name + "\u2069"
		}
	}
	return name
}
