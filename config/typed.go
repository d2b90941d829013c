package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// quoteMarks come along from a word processor, or from a shell or env file that does not remove its own.
const quoteMarks = "\"'`“”„‘’‚«»"

// unquote removes the marks round a text, if it has them at both ends and no others.
func unquote(text string) (inner string, quoted bool) {
	first, head := utf8.DecodeRuneInString(text)
	last, tail := utf8.DecodeLastRuneInString(text)
	if len(text) < head+tail || !strings.ContainsRune(quoteMarks, first) || !strings.ContainsRune(quoteMarks, last) {
		return text, false
	}
	inner = text[head : len(text)-tail]
	if strings.ContainsRune(inner, first) {
		return text, false
	}
	return strings.TrimSpace(inner), true
}

// placeholder matches the ways in which shells, templates and manuals stand for a value.
var placeholder = regexp.MustCompile(
	`\$\{[A-Za-z_][^}]*\}|\$\([A-Za-z_][^)]*\)|\{\{.*\}\}|\$([A-Z]+_[A-Z0-9_]+|[a-z]+_[a-z0-9_]+)\b|` +
		`(^|[,\s])(\$(env:)?[A-Z_][A-Z0-9_]+([,/\\\s]|$)|%[A-Za-z_]\w+%|<[A-Za-z][\w -]*>)`)

// plain returns a setting's text as it was meant, or says why that cannot be told.
func plain(text string, isSecret bool) (string, error) {
	text, quoted := unquote(strings.TrimSpace(text))
	switch {
	case placeholder.MatchString(text):
		return "", errors.New("that stands for a value, and nothing here fills it in; give the value itself")
	case quoted && isSecret:
		return "", errors.New("it is inside quotation marks, which would count as part of it; take them away")
	}
	return text, nil
}

// thousands matches a number that is a thousand times larger in much of the world.
var thousands = regexp.MustCompile(`^([1-9]\d{0,2})\.(\d{3})(\D|$)`)

// numeric refuses such a number before parse reads it.
func numeric[T any](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (zero T, err error) {
		if m := thousands.FindStringSubmatch(text); m != nil {
			return zero, fmt.Errorf("the point is ambiguous; write %[1]s%[2]s for thousands, or %[1]s.%[2]s0 for a fraction", m[1], m[2])
		}
		return parse(text)
	}
}
