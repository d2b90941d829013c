package sidecar

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// One goroutine reads a call and writes its answer, which is quickest. If the game stops reading, that
// goroutine stops too, and would never see the calls end. So while a write is stuck, another reads ahead.

const (
	// lookEvery is how often a write is looked at.
	lookEvery = 100 * time.Millisecond
	// maxAhead is the most bytes of calls that wait. Beyond that the game's own writes do.
	maxAhead = 16 << 20
	// Once the calls have ended, the game has exitPatience to take each piece of its answers, and
	// maxLastAnswers for all of them.
	exitPatience, maxLastAnswers = 3 * time.Second, 30 * time.Second
)

// output shows whether the game is taking its answers.
type output struct {
	io.Writer
	// moves counts the beginnings and the ends of writes, so it is odd during one.
	moves atomic.Uint64
}

func (o *output) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var wrote int
		o.moves.Add(1)
		wrote, err = o.Writer.Write(p[n:min(n+pieceBytes, len(p))])
		o.moves.Add(1)
		n += wrote
	}
	return n, err
}

// input is the game's calls, which can be read ahead of the goroutine that answers them.
type input struct {
	from io.Reader

	mu      sync.Mutex
	changed sync.Cond
	reading bool // some goroutine is inside from.Read
	ahead   bytes.Buffer
	err     error
}

func newInput(from io.Reader) *input {
	in := &input{from: from}
	in.changed.L = &in.mu
	return in
}

func (in *input) Read(p []byte) (int, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.reading && in.ahead.Len() == 0 {
		in.changed.Wait()
	}
	if in.ahead.Len() > 0 {
		return in.ahead.Read(p)
	}
	if in.err != nil {
		return 0, in.err
	}
	in.ahead = bytes.Buffer{}
	return in.fetch(p), nil
}

// fetch, with the lock, reads once without it.
func (in *input) fetch(p []byte) int {
	in.reading = true
	in.mu.Unlock()
	n, err := in.from.Read(p)
	in.mu.Lock()
	in.reading, in.err = false, err
	in.changed.Broadcast()
	return n
}

// readAhead reads for as long as a write is stuck, unless another goroutine is reading.
func (in *input) readAhead(stuck func() bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	piece := make([]byte, pieceBytes)
	for !in.reading && in.err == nil && in.ahead.Len() < maxAhead && stuck() {
		n := in.fetch(piece)
		in.ahead.Write(piece[:n])
	}
}

func (in *input) ended() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return errors.Is(in.err, io.EOF)
}

// awaitDesertion returns when the context ends, or when the calls have and the game takes no more answers.
func awaitDesertion(ctx context.Context, in *input, out *output) {
	looks := time.NewTicker(lookEvery)
	defer looks.Stop()
	var ended, stuck time.Duration
	for last := out.moves.Load(); ended < maxLastAnswers && (ended == 0 || stuck < exitPatience); {
		select {
		case <-ctx.Done():
			return
		case <-looks.C:
		}
		moves := out.moves.Load()
		if moves == last && moves%2 == 1 {
			stuck += lookEvery
			go in.readAhead(func() bool { return out.moves.Load() == moves })
		} else {
			stuck = 0
		}
		if in.ended() {
			ended += lookEvery
		}
		last = moves
	}
}
