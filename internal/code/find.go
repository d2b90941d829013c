package code

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// maxText is a long mail.
const maxText = 16 << 10

// These are the shapes of a code among other words, the surest first. The first of them that a text has
// counts, so "very-well-then" does not rival a code as it was printed.
var shapes = []*regexp.Regexp{
	regexp.MustCompile(`[0-9A-Z]{4}(-[0-9A-Z]{4})+`),
	regexp.MustCompile(`[0-9A-Za-z]{4}(-[0-9A-Za-z]{4})+`),
	regexp.MustCompile(`[0-9A-HJKMNP-TV-Z]{4}( ?[0-9A-HJKMNP-TV-Z]{4})+`),
	regexp.MustCompile(`[0-9\pL][0-9\pL _-]*[0-9\pL]`),
}

var (
	wrapped = regexp.MustCompile(`([0-9A-Za-z]{4}-)\s*\n[\s>]*`) // by a mail program
	escaped = regexp.MustCompile(`(%[0-9A-Fa-f]{2})+`)           // in a link
	dashed  = regexp.MustCompile(`\w+(-\w+){2,}`)
	// A node's address follows the @, up to the first character that none has.
	nodeAfter = regexp.MustCompile(`^( *)@( *)((?:\[[^\]\s]*\]|[\pL\pN._:-])*(?:/[0-9A-Za-z]{40,})?)`)
)

// Find reads the one invitation in a text, as it comes out of a chat, a mail or a link.
func Find(text string) (Invitation, error) {
	if len(text) > maxText {
		return Invitation{}, fmt.Errorf("%w: the text has %d bytes; give only the code", ErrSyntax, len(text))
	}
	text = tidy(text)
	for _, shape := range shapes {
		switch found, err := findShape(text, shape); {
		case err != nil:
			return Invitation{}, err
		case len(found) > 1:
			return Invitation{}, fmt.Errorf("%w: the text has %d different codes; give only one", ErrSyntax, len(found))
		case len(found) == 1:
			return found[0], nil
		}
	}
	// To say what is wrong, take the part that is most like a code.
	likeliest, _, _ := strings.Cut(text, "@")
	_, err := parse(cmp.Or(dashed.FindString(likeliest), likeliest))
	return Invitation{}, cmp.Or(err, ErrSyntax)
}

// tidy undoes what happens to a text on its way.
func tidy(text string) string {
	text = escaped.ReplaceAllStringFunc(text, func(s string) string {
		plain, _ := url.PathUnescape(s) // the pattern has matched
		return plain
	})
	text = strings.Map(func(r rune) rune {
		switch r = narrow(r); {
		case unicode.Is(unicode.Cf, r):
			return -1
		case unicode.IsSpace(r) && r != '\n':
			return ' '
		case isFiller(r) && r != '_' && r != '\n':
			return '-'
		}
		return r
	}, text)
	return wrapped.ReplaceAllString(text, "$1")
}

// findShape returns the different invitations whose codes have a shape.
func findShape(text string, shape *regexp.Regexp) (found []Invitation, err error) {
	done := 0
	for _, at := range shape.FindAllStringIndex(text, -1) {
		before, rest := text[:at[0]], text[at[1]:]
		next, invalid := parse(text[at[0]:at[1]])
		if invalid != nil || at[0] < done || continues(before, true) || continues(rest, false) {
			continue
		}
		// A code that was typed with dashes may go on with spaces.
		if line, _, _ := strings.Cut(text[at[0]:], "@"); next.Secret == nil && strings.TrimSpace(before) == "" {
			if longer, invalid := parse(line); invalid == nil && longer.Secret != nil {
				next, rest = longer, text[at[0]+len(line):]
			}
		}
		if m := nodeAfter.FindStringSubmatch(rest); m != nil {
			next.Node, done = strings.TrimRight(m[3], ".:_-"), len(text)-len(rest)+len(m[0])
			if mention := m[1] != "" && m[2] == "" && !strings.ContainsAny(next.Node, ".:"); mention {
				next.Node = ""
			} else if next.Node == "" {
				return nil, fmt.Errorf("%w: no address follows the @; an invitation reads CODE@HOST:PORT", ErrSyntax)
			}
		}
		found = merge(found, next)
	}
	return found, nil
}

// continues reports whether the text before or after a match makes that part of a longer word or code.
func continues(text string, before bool) bool {
	if before {
		return joinedBefore.MatchString(text[max(0, len(text)-8):])
	}
	return joinedAfter.MatchString(text)
}

var (
	joinedBefore = regexp.MustCompile(`([0-9A-Za-z]|[0-9A-Z]-)$`)
	joinedAfter  = regexp.MustCompile(`^-?[0-9A-Za-z]`)
)

// merge adds an invitation, unless it only repeats or completes one of them, as a link's text and target do.
func merge(found []Invitation, next Invitation) []Invitation {
	i := slices.IndexFunc(found, func(old Invitation) bool {
		return old.Code == next.Code && (old.Secret == nil || next.Secret == nil || *old.Secret == *next.Secret) &&
			(old.Node == "" || next.Node == "" || old.Node == next.Node)
	})
	if i < 0 {
		return append(found, next)
	}
	found[i].Secret, found[i].Node = cmp.Or(found[i].Secret, next.Secret), cmp.Or(found[i].Node, next.Node)
	return found
}
