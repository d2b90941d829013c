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

// shapes are those of a code among other words, the surest first.
var shapes = []*regexp.Regexp{
	regexp.MustCompile(`[0-9A-Z]{4}(-[0-9A-Z]{4})+`),
	regexp.MustCompile(`[0-9A-Za-z]{4}(-[0-9A-Za-z]{4})+`),
	regexp.MustCompile(`[0-9A-HJKMNP-TV-Z]{4}([ -]?[0-9A-HJKMNP-TV-Z]{4})+`),
	regexp.MustCompile(`[0-9a-hjkmnp-tv-z]{4}([ -]?[0-9a-hjkmnp-tv-z]{4})+`),
	regexp.MustCompile(`[0-9\pL][0-9\pL _-]*[0-9\pL]`),
}

var (
	wrapped = regexp.MustCompile(`([0-9A-Za-z]{4}-)\s*\n[\s>]*|\s*\n[\s>]*(-[0-9A-Z]{4})`)        // by a mail program
	mailto  = regexp.MustCompile(`<mailto:[^|>]*\|([^>]*)>|(\w)<mailto:[^|>]*>|\(mailto:[^)]*\)`) // which takes CODE@HOST for an address
	escaped = regexp.MustCompile(`(%[0-9A-Fa-f]{2})+`)                                            // in a link
	emDash  = regexp.MustCompile(`—(\pL?\p{Ll}|I\b)`)                                             // before a word
	dashed  = regexp.MustCompile(`\w+(-\w+){2,}`)
	// mixed tells most codes from words and from telephone numbers. So does being in capitals, with dashes.
	mixed = regexp.MustCompile(`\d.*\pL|\pL.*\d|^[A-Z]{4}(-[A-Z]{4})+$`)
	// nodeAfter matches an @ and an address: a host, perhaps a port, and perhaps an identity.
	nodeAfter = regexp.MustCompile(
		`^( *)@( *)((?:\[[^\]\s]*\]|[[:xdigit:]]*:[[:xdigit:]]*:[[:xdigit:]:]*|[\pL\pN_-]+(?:\.[\pL\pN_-]+)*)?(?:\.?:\w+)?(?:/[0-9A-Za-z]{40,})?)`)
	// An @ after a space more often brings a mention or a time of day. spacedNode matches what is neither.
	spacedNode = regexp.MustCompile(`:\d{3}|^ *localhost|^ +.*\.`)
)

// Find reads the one invitation in a text, as it comes out of a chat, a mail or a link.
func Find(text string) (Invitation, error) {
	if len(text) > maxText {
		return Invitation{}, fmt.Errorf("%w: the text has %d bytes; give only the code", ErrSyntax, len(text))
	}
	text = tidy(text)
	beforeNode, _, _ := strings.Cut(text, "@")
	likeliest := dashed.FindString(beforeNode)
	_, whatIsWrong := parse(cmp.Or(likeliest, beforeNode))

	found, err := findShapes(text, shapes[:len(shapes)-1], mixed.MatchString)
	// Failing that, any run of the right length will do, unless the text has a code with a slip in it.
	for i := 0; i < len(shapes) && found == nil && err == nil; i++ {
		if i < 2 || whatIsWrong == nil || !mixed.MatchString(likeliest) {
			found, err = findShapes(text, shapes[i:i+1], func(string) bool { return true })
		}
	}
	switch {
	case err != nil:
		return Invitation{}, err
	case len(found) > 1:
		return Invitation{}, fmt.Errorf("%w: the text has %d different codes; give only one", ErrSyntax, len(found))
	case len(found) == 1:
		return found[0], nil
	}
	return Invitation{}, cmp.Or(whatIsWrong, ErrSyntax)
}

// tidy undoes what happens to a text on its way.
func tidy(text string) string {
	text = escaped.ReplaceAllStringFunc(text, func(s string) string {
		plain, _ := url.PathUnescape(s) // the pattern has matched
		return plain
	})
	text = emDash.ReplaceAllString(text, " $1")
	text = strings.Map(func(r rune) rune {
		r = narrow(r)
		switch {
		case unicode.Is(unicode.Cf, r):
			return -1
		case unicode.IsSpace(r) && r != '\n':
			return ' '
		case isFiller(r) && r != '_' && r != '\n':
			return '-'
		}
		return r
	}, text)
	return wrapped.ReplaceAllString(mailto.ReplaceAllString(text, "$1$2"), "$1$2")
}

// findShapes returns the different invitations whose codes have one of these shapes, and pass a test.
func findShapes(text string, shapes []*regexp.Regexp, passes func(code string) bool) (found []Invitation, err error) {
	var taken [][2]int // the parts of the text that those fill
	for _, shape := range shapes {
		for _, at := range shape.FindAllStringIndex(text, -1) {
			start, end := at[0], at[1]
			next, invalid := parse(text[start:end])
			overlaps := slices.ContainsFunc(taken, func(t [2]int) bool { return start != t[0] && start < t[1] && t[0] < end })
			if invalid != nil || overlaps || !passes(text[start:end]) || continues(text[:start], true) || continues(text[end:], false) {
				continue
			}
			if m := nodeAfter.FindStringSubmatch(text[end:]); m != nil && (m[1] == "" || spacedNode.MatchString(m[2]+m[3])) {
				next.Node = strings.TrimRight(m[3], "_-")
				end += len(m[0])
				if next.Node == "" {
					return nil, fmt.Errorf("%w: no address follows the @; an invitation reads CODE@HOST:PORT", ErrSyntax)
				}
			}
			found = merge(found, next)
			taken = append(taken, [2]int{start, end})
		}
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
	found[i].Secret = cmp.Or(found[i].Secret, next.Secret)
	found[i].Node = cmp.Or(found[i].Node, next.Node)
	return found
}
