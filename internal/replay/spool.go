package replay

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/wake"
)

const (
	// flushEvery is half of the one second of play that a crash may lose. The other half is for the disk.
	flushEvery = 500 * time.Millisecond
	// flushAt is how many bytes bring a flush forward, for a simulated match that runs faster than real time.
	flushAt = 256 << 10
	// maxBacklog, in bytes without the states, is 16 s of the largest inputs at the highest
	// tick rate, and hours of usual ones.
	maxBacklog = 16 << 20
	// stepsPerRecord bounds the steps that are lost with a record that was only half written.
	stepsPerRecord = 30
	// closePatience keeps a disk that hangs from holding up the game's exit for good.
	closePatience = 5 * time.Second
)

var errSlowDisk = errors.New("the disk does not keep up")

// Output is what a Recorder needs of a file.
type Output interface {
	io.WriteCloser
	Sync() error
}

// spool takes records at the speed of memory, and writes them on its own goroutine.
type spool struct {
	wake chan struct{} // closed to finish
	done chan struct{}

	mu      sync.Mutex
	filling batch
	err     error // the first; nothing is taken after it
}

// batch is the records between two flushes. Two take turns, so neither is allocated anew.
type batch struct {
	bodies  []byte
	records []queued
	states  int // bytes
}

type queued struct {
	kind  byte
	end   int    // in bodies
	state []byte // the rest of the body
	steps int
}

func newSpool(disk Output) *spool {
	s := &spool{wake: make(chan struct{}, 1), done: make(chan struct{})}
	go func() {
		defer guard.Catch()
		s.run(disk)
	}()
	return s
}

// add queues a record. It keeps the state.
func (s *spool) add(kind byte, body, state []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := &s.filling; s.accepts() {
		b.bodies = append(b.bodies, body...)
		b.states += len(state)
		b.records = append(b.records, queued{kind: kind, end: len(b.bodies), state: state})
		if kind != kindScene || len(b.bodies)+b.states >= flushAt {
			wake.Signal(s.wake)
		}
	}
}

func (s *spool) addStep(frame int, step *pendingStep) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.accepts() {
		return
	}
	b := &s.filling
	if n := len(b.records); n == 0 || b.records[n-1].kind != kindSteps || b.records[n-1].steps == stepsPerRecord {
		b.bodies = appendNumber(b.bodies, frame)
		b.records = append(b.records, queued{kind: kindSteps})
	}
	b.bodies = appendSum(append(b.bodies, step.data...), step.sum, step.saved)
	last := &b.records[len(b.records)-1]
	last.end = len(b.bodies)
	last.steps++
	if last.end >= flushAt {
		wake.Signal(s.wake)
	}
}

func (s *spool) accepts() bool {
	if s.err == nil && (len(s.filling.bodies) > maxBacklog || s.filling.states > 2*maxState) {
		s.err = errSlowDisk
	}
	return s.err == nil
}

// fail stops the spool from taking more, unless err is nil. It returns the first failure.
func (s *spool) fail(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = err
	}
	return s.err
}

func (s *spool) run(disk Output) {
	defer close(s.done)
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	out := framer{w: bufio.NewWriterSize(disk, 64<<10)}
	out.write(binary.BigEndian.AppendUint16([]byte(magic), Version))
	var (
		taken batch
		err   error
	)
	for open := true; open && err == nil; {
		select {
		case _, open = <-s.wake:
		case <-ticker.C:
		}
		s.mu.Lock()
		taken, s.filling = s.filling, batch{bodies: taken.bodies[:0], records: taken.records[:0]}
		s.mu.Unlock()
		if len(taken.records) > 0 {
			err = out.batch(taken)
			if err == nil {
				err = disk.Sync()
			}
			clear(taken.records)
		}
	}
	_ = s.fail(err)
	_ = s.fail(disk.Close())
}

func (s *spool) close() error {
	s.add(kindEnd, nil, nil)
	close(s.wake)
	select {
	case <-s.done:
		return s.fail(nil)
	case <-time.After(closePatience):
		return s.fail(errSlowDisk)
	}
}

// framer puts bodies into records.
type framer struct {
	w       *bufio.Writer // it keeps its first error for Flush
	crc     uint32
	scratch [headSize]byte
}

func (f *framer) write(b []byte) {
	f.crc = crc32.Update(f.crc, castagnoli, b)
	_, _ = f.w.Write(b)
}

func (f *framer) check() { _, _ = f.w.Write(binary.BigEndian.AppendUint32(f.scratch[:0], f.crc)) }

// record writes one whose body is in two parts.
func (f *framer) record(kind byte, body, rest []byte) {
	f.write(binary.BigEndian.AppendUint32(append(f.scratch[:0], kind), uint32(len(body)+len(rest))))
	f.check()
	f.write(body)
	f.write(rest)
	f.check()
}

func (f *framer) batch(b batch) error {
	from := 0
	for _, r := range b.records {
		f.record(r.kind, b.bodies[from:r.end], r.state)
		from = r.end
	}
	return f.w.Flush()
}
