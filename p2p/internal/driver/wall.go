package driver

import (
	"context"
	"sync"
	"time"
)

// Wall is the Driver of a match that needs only the wall clock.
type Wall struct {
	sync.Mutex
	origin  time.Time
	timer   *time.Timer // belongs to the one goroutine that sleeps
	closed  chan struct{}
	restore func() // the system's clock
}

// NewWall returns a driver whose time begins now.
func NewWall() *Wall {
	return &Wall{origin: time.Now(), timer: time.NewTimer(0), closed: make(chan struct{}), restore: sharpenClock()}
}

// Now implements Driver.
func (w *Wall) Now() time.Duration { return time.Since(w.origin) }

// SleepUntil implements Driver.
func (w *Wall) SleepUntil(ctx context.Context, t time.Duration) error {
	w.timer.Reset(t - w.Now())
	select {
	case <-w.timer.C:
	case <-w.closed:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Repeat implements Driver.
func (w *Wall) Repeat(turn func() time.Duration) {
	go func() {
		for wait := turn(); wait >= 0; wait = turn() {
			time.Sleep(wait)
		}
	}()
}

// Await implements Driver.
func (w *Wall) Await(done <-chan struct{}) bool {
	<-done
	return true
}

// Concurrent implements Driver.
func (w *Wall) Concurrent() bool { return true }

// Close implements Driver. It may be called once.
func (w *Wall) Close() error {
	close(w.closed)
	w.restore()
	return nil
}
