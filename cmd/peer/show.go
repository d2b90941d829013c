package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"
)

// show prints what was found in a file. The file may come from anyone, so the JSON escapes
// every character that is not printable, as the text does.
func show(stdout io.Writer, found fmt.Stringer, asJSON bool) error {
	if !asJSON {
		_, err := fmt.Fprint(stdout, found)
		return err
	}
	text, err := json.Marshal(found)
	if err != nil {
		return err
	}
	var b strings.Builder
	for _, r := range string(text) {
		if strconv.IsPrint(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	_, err = fmt.Fprintln(stdout, b.String())
	return err
}
