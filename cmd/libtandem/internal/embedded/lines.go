package embedded

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandem/tandem/internal/wake"
)

// lines is a writer whose lines wait to be taken.
type lines struct {
	arrived chan struct{}

	mu          sync.Mutex
	partial     []byte
	whole       [][]byte
	bytes       int
	interrupted bool
}

func (l *lines) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	text, ends := bytes.CutSuffix(b, []byte("\n"))
	l.partial = append(l.partial, text...)
	if ends {
		l.whole = append(l.whole, l.partial)
		l.bytes += len(l.partial)
		l.partial = nil
		wake.Signal(l.arrived)
	}
	return len(b), nil
}

func (l *lines) unread() (count, bytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.whole), l.bytes
}

// interrupt keeps take from waiting, now and later.
func (l *lines) interrupt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.interrupted = true
	wake.Signal(l.arrived)
}

func (l *lines) take(patience time.Duration) []byte {
	var expired <-chan time.Time
	for {
		if line, worthWaiting := l.next(); !worthWaiting || patience <= 0 {
			return line
		}
		if expired == nil {
			expired = time.After(patience)
		}
		select {
		case <-l.arrived:
		case <-expired:
			return nil
		}
	}
}

func (l *lines) next() (line []byte, worthWaiting bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.whole) == 0 {
		return nil, !l.interrupted
	}
	line = l.whole[0]
	l.whole[0] = nil
	l.whole, l.bytes = l.whole[1:], l.bytes-len(line)
	return line, false
}

// maxLogLines is more than any frame logs.
const maxLogLines = 1024

// Log holds a peer's log until the game's thread takes it. A callback from a thread of ours would crash LuaJIT, and an editor that
// has reloaded its scripts. If it is full, lines are dropped, and a later one counts them.
type Log struct {
	lines   lines
	dropped atomic.Int64
}

// Write takes one whole line.
func (l *Log) Write(line []byte) (int, error) {
	if count, _ := l.lines.unread(); count >= maxLogLines {
		l.dropped.Add(1)
		return len(line), nil
	}
	return l.lines.Write(line)
}

// Waiting reports whether Next has a line.
func (l *Log) Waiting() bool {
	count, _ := l.lines.unread()
	return count > 0
}

// Next returns nil after the last.
func (l *Log) Next() []byte {
	line, _ := l.lines.next()
	if line == nil && l.dropped.Load() > 0 {
		return fmt.Appendf(nil, `level=WARN msg="the log was not read in time" dropped_lines=%d`, l.dropped.Swap(0))
	}
	return line
}
