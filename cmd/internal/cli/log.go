package cli

import (
	"io"
	"log/slog"
	"os"
	"sync"
	"time"
)

const (
	// maxBacklog is several thousand lines: a burst that any reader absorbs.
	maxBacklog = 1 << 20
	// flushTimeout is ample for a live reader, and all that an absent one can
	// add to an exit.
	flushTimeout = 500 * time.Millisecond
)

// Logger returns a logger that writes to stderr without ever waiting for it.
// While stderr is too far behind, lines are dropped, and a later line counts
// them. Call flush before exiting; it gives up after half a second.
func Logger(level slog.Level) (logger *slog.Logger, flush func()) {
	b := &backlog{out: os.Stderr}
	return slog.New(b.handler(b, level)), b.flush
}

// JSONLogger is Logger with one JSON object a line.
func JSONLogger(level slog.Level) (logger *slog.Logger, flush func()) {
	b := &backlog{out: os.Stderr, json: true}
	return slog.New(b.handler(b, level)), b.flush
}

func (b *backlog) handler(w io.Writer, level slog.Level) slog.Handler {
	if b.json {
		return slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level})
	}
	return slog.NewTextHandler(w, &slog.HandlerOptions{Level: level})
}

// backlog is a writer that never blocks. It has a goroutine only while there is
// something to write.
type backlog struct {
	out  io.Writer
	json bool

	mu      sync.Mutex
	pending []byte
	dropped int           // lines, all later than those in pending
	drained chan struct{} // closed when the goroutine ends; nil while there is none
}

// Write takes one whole line.
func (b *backlog) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.dropped > 0 || len(b.pending)+len(line) > maxBacklog {
		b.dropped++
	} else {
		b.pending = append(b.pending, line...)
	}
	if b.drained == nil {
		b.drained = make(chan struct{})
		go b.drain()
	}
	return len(line), nil
}

func (b *backlog) drain() {
	for {
		lines, dropped, ok := b.take()
		if !ok {
			return
		}
		_, _ = b.out.Write(lines) // there is nowhere left to report a failure
		if dropped > 0 {
			slog.New(b.handler(b.out, slog.LevelWarn)).Warn("stderr fell behind", "dropped_lines", dropped)
		}
	}
}

// take empties the backlog. If it was empty, the goroutine must end.
func (b *backlog) take() (lines []byte, dropped int, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	lines, dropped = b.pending, b.dropped
	b.pending, b.dropped = nil, 0
	if len(lines) == 0 && dropped == 0 {
		close(b.drained)
		b.drained = nil
		return nil, 0, false
	}
	return lines, dropped, true
}

func (b *backlog) flush() {
	b.mu.Lock()
	drained := b.drained
	b.mu.Unlock()
	if drained == nil {
		return
	}
	select {
	case <-drained:
	case <-time.After(flushTimeout):
	}
}
