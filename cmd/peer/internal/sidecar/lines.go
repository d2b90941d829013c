package sidecar

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/tandem/tandem/internal/rpc"
)

// pieceBytes is what a pipe holds, and all the memory kept from line to line.
const pieceBytes = 64 << 10

var errLineTooLong = errors.New("the line is too long")

type lineReader struct {
	in    *bufio.Reader
	limit int // bytes in a line
}

func newLineReader(in io.Reader) lineReader {
	return lineReader{bufio.NewReaderSize(in, pieceBytes), rpc.MaxLineBytes}
}

// next returns a line that is not blank, valid until the next call. After
// errLineTooLong it carries on with the following line.
func (r lineReader) next() ([]byte, error) {
	for {
		line, err := r.in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			line, err = r.finish(line)
		}
		line = trimLine(line)
		if len(line) > 0 {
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
