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
	// checkEvery is how often watchStreams looks for a stuck write.
	checkEvery = 100 * time.Millisecond
	// maxAhead is the most bytes of calls that wait. Beyond that, the game's own writes block.
	maxAhead = 16 << 20
	// Once the calls have ended, the game has exitPatience to take each piece of its answers, and
	// maxLastAnswers for all of them.
	exitPatience, maxLastAnswers = 3 * time.Second, 30 * time.Second
)

// output shows whether the game is taking its answers.
type output struct {
	io.Writer
	// edges counts the beginnings and the ends of writes, so it is odd during one.
	edges atomic.Uint64
}

func (o *output) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var wrote int
		o.edges.Add(1)
		wrote, err = o.Writer.Write(p[n:min(n+pieceBytes, len(p))])
		o.edges.Add(1)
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

// fetch reads once. It is called with the lock, and lets go of that while it reads.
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

// watchStreams starts to read ahead whenever a write is stuck. It returns when the context ends, or when
// the calls have ended and the game reads no more answers.
func watchStreams(ctx context.Context, in *input, out *output) {
	checks := time.NewTicker(checkEvery)
	defer checks.Stop()
	var ended, stuck time.Duration
	for last := out.edges.Load(); ended < maxLastAnswers && (ended == 0 || stuck < exitPatience); {
		select {
		case <-ctx.Done():
			return
		case <-checks.C:
		}
		edges := out.edges.Load()
		if edges == last && edges%2 == 1 {
			stuck += checkEvery
			go in.readAhead(func() bool { return out.edges.Load() == edges })
		} else {
			stuck = 0
		}
		if in.ended() {
			ended += checkEvery
		}
		last = edges
	}
}
