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
	// maxTextBytes is for all of a line but its states: a hundred times an advance
	// with 16 of the longest inputs.
	maxTextBytes = 1 << 20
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
		// .NET's UTF-8 writers begin with a byte-order mark.
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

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
