package main

import (
	"fmt"
	"os"

	"golang.org/x/term"
)

// statusLine rewrites one line of a terminal. It uses no escape codes, which
// an older Windows console would print.
type statusLine struct{ shown bool }

func (s statusLine) show(text string) {
	if !s.shown {
		return
	}
	// A line that reached the last column would wrap, and scroll.
	width := 79
	if columns, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && columns > 1 {
		width = columns - 1
	}
	fmt.Printf("\r%-*.*s\r", width, width, text)
}
