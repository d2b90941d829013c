package pads

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes  = 64 << 20 // 17 hours of two gamepads at 60 Hz
	maxInputBytes = 256      // the most that a match carries
	maxLineBytes  = 64 << 10 // 16 of the longest inputs take an eighth of it
)

// ErrFormat means that a file is not a recording.
var ErrFormat = errors.New("not a pad recording")

// Read loads a recording. It accepts what editors and shells make of one: a
// byte-order mark, UTF-16, any line ending, blank lines, tabs and upper case.
func Read(file string) (Recording, error) {
	f, err := os.Open(file)
	if err != nil {
		return Recording{}, fmt.Errorf("reading inputs: %w", err)
	}
	defer f.Close()
	r, err := parse(f, maxFileBytes)
	if err != nil {
		return Recording{}, fmt.Errorf("reading inputs from %q: %w", file, err)
	}
	return r, nil
}

func parse(source io.Reader, maxBytes int64) (Recording, error) {
	limited := &io.LimitedReader{R: source, N: maxBytes + 1}
	lines := bufio.NewScanner(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	lines.Split(splitLines)

	var r Recording
	line := 1
	for ; lines.Scan(); line++ {
		if limited.N == 0 {
			return Recording{}, fmt.Errorf("%w: it is larger than %d MiB; keep only its first lines", ErrFormat, maxBytes>>20)
		}
		if err := r.addFrame(bytes.Fields(lines.Bytes())); err != nil {
			return Recording{}, fmt.Errorf("%w: line %d: %w", ErrFormat, line, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return Recording{}, fmt.Errorf("%w: line %d is longer than %d KiB; give each frame a line of its own", ErrFormat, line, maxLineBytes>>10)
	case err != nil:
		return Recording{}, err
	case r.Frames() == 0:
		return Recording{}, fmt.Errorf("%w: it has no frames; write one line a frame, such as \"00004f00 00000000\"", ErrFormat)
	}
	return r, nil
}

func (r *Recording) addFrame(words [][]byte) error {
	if len(words) == 0 {
		return nil
	}
	if r.columns == 0 {
		r.columns = len(words)
	}
	var input [maxInputBytes]byte
	for _, word := range words {
		if len(word) > 2*maxInputBytes {
			return fmt.Errorf("%.16q… is longer than an input's %d bytes; put a space between players", word, maxInputBytes)
		}
		n, err := hex.Decode(input[:], word)
		if err != nil {
			return fmt.Errorf("%.40q is not an input; write two hex digits a byte, such as 00004f00, with a space between players", word)
		}
		r.add(input[:n])
	}
	if len(words) != r.columns {
		return fmt.Errorf("the first frame has %d players and this one %d; give every line one word a player", r.columns, len(words))
	}
	return nil
}

// splitLines is bufio.ScanLines, except that a lone CR ends a line too.
// Otherwise such a file would pass for a single frame of many players.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}
