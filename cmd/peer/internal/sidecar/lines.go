package sidecar

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const (
	// maxLineBytes holds a state of three times the largest that can be sent, so that
	// p2p gets to refuse one that is too large, and tells both games why.
	maxLineBytes = 256 << 20
	// maxTextBytes is for all of a line but its states: the longest message in base64, or
	// the values of some thousands of entities.
	maxTextBytes = 2 << 20
	// pieceBytes is what a pipe holds, and all the memory kept from line to line.
	pieceBytes = 64 << 10
)

var errLineTooLong = refuse(lineTooLong,
	"the line was skipped: it has over %d MiB, or over %d MiB apart from states; send one message a line, and states of at most 64 MiB",
	maxLineBytes>>20, maxTextBytes>>20)

type lineReader struct {
	in    *bufio.Reader
	limit int // bytes in a line
}

func newLineReader(in io.Reader) lineReader {
	return lineReader{bufio.NewReaderSize(in, pieceBytes), maxLineBytes}
}

// next returns a line that is not blank, valid until the next call. After
// errLineTooLong it carries on with the following line.
func (r lineReader) next() ([]byte, error) {
	for {
		line, err := r.in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			line, err = r.finish(line)
		}
		if line = trimLine(line); len(line) > 0 {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// trimLine also drops the byte-order mark with which .NET's UTF-8 writers begin.
func trimLine(line []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))) }

// finish reads the rest of a line that began with a full piece.
func (r lineReader) finish(piece []byte) ([]byte, error) {
	var pieces [][]byte
	size, err := len(piece), bufio.ErrBufferFull
	for ; errors.Is(err, bufio.ErrBufferFull); size += len(piece) {
		if size <= r.limit {
			pieces = append(pieces, bytes.Clone(piece))
		}
		piece, err = r.in.ReadSlice('\n')
	}
	if size > r.limit {
		return nil, errLineTooLong
	}
	return bytes.Join(append(pieces, piece), nil), err
}
