package config

import (
	"math"
	"strings"

	"github.com/agnivade/levenshtein"
)

var separators = strings.NewReplacer("-", "", "_", "", ".", "", " ", "")

// fold makes the spellings of a key equal: log-level, LOG_LEVEL, logLevel.
func fold(key string) string { return separators.Replace(strings.ToLower(key)) }

// nearest returns the choices that are the fewest edits from word. A key also
// matches without its section, since leaving that out is a common slip.
func nearest(word string, choices []string) (closest []string) {
	word, least := fold(word), math.MaxInt
	for _, choice := range choices {
		short := choice[strings.LastIndex(choice, ".")+1:]
		d := min(levenshtein.ComputeDistance(word, fold(choice)), levenshtein.ComputeDistance(word, fold(short)))
		if d < least {
			least, closest = d, nil
		}
		if d == least {
			closest = append(closest, choice)
		}
	}
	return closest
}
