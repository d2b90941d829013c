package fields

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// maxText bounds a path or a value, in bytes before escaping.
const maxText = 160

// Difference is a field with another value in each of two states.
type Difference struct {
	// Path is as in Go, such as players[2].x.
	Path string `json:"path"`
	// Got is the value in the state that is in doubt, and Want that in the one that it is held against.
	Got  string `json:"got"`
	Want string `json:"want"`
}

// String gives "players[2].x: 1041 against 1040".
func (d Difference) String() string { return d.Path + ": " + d.Got + " against " + d.Want }

// Printable returns d with long texts shortened, and with an escape for each character that a terminal might act on.
func (d Difference) Printable() Difference {
	return Difference{printable(d.Path), printable(d.Got), printable(d.Want)}
}

// List joins the first three, for a message of one line.
func List(found []Difference) string {
	var texts []string
	for _, d := range found[:min(len(found), 3)] {
		texts = append(texts, d.String())
	}
	if len(found) > len(texts) {
		texts = append(texts, "and more")
	}
	return strings.Join(texts, ", ")
}

func printable(text string) string {
	var b strings.Builder
	for _, r := range shorten(text) {
		if strconv.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

// shorten cuts out the middle, since the end of a path says the most.
func shorten(text string) string {
	const gap = "..."
	if len(text) <= maxText {
		return text
	}
	return text[:maxText/2-len(gap)] + gap + text[len(text)-maxText/2:]
}

func rootless(path string) string { return cmp.Or(strings.TrimPrefix(path, "."), "the state") }

func presence(present bool) string {
	if present {
		return "present"
	}
	return "absent"
}

// tellApart writes two numbers or strings in the friendliest way that shows them to differ.
func tellApart(a, b reflect.Value) (x, y string) {
	x, y = friendly(a), friendly(b)
	if x == y {
		x, y = plain(a), plain(b)
	}
	if x == y { // two kinds of NaN
		x = fmt.Sprintf("%s (bytes %x)", x, memory(a))
		y = fmt.Sprintf("%s (bytes %x)", y, memory(b))
	}
	return x, y
}

func friendly(v reflect.Value) string {
	if named, ok := v.Interface().(fmt.Stringer); ok {
		return fmt.Sprint(named) // which survives a panic
	}
	return plain(v)
}

// plain writes a number or a string without its methods, and anything else as its type.
func plain(v reflect.Value) string {
	switch {
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits())
	case v.CanComplex():
		return fmt.Sprint(v.Complex())
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool())
	case v.Kind() == reflect.String:
		return strconv.Quote(v.String())
	}
	return v.Type().String()
}

// withType writes what an interface holds.
func withType(v reflect.Value) string {
	switch {
	case !v.IsValid():
		return "nil"
	case v.Kind() <= reflect.Complex128 || v.Kind() == reflect.String:
		return v.Type().String() + "(" + friendly(v) + ")"
	}
	return v.Type().String()
}
