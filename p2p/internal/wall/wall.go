package wall

import (
	"context"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/guard"
)

// Clock is the whole driver.Driver of a room without a network, and part of any other in real time.
type Clock struct {
	sync.Mutex
	origin  time.Time
	timer   *time.Timer // belongs to the one goroutine that sleeps
	closed  chan struct{}
	restore func() // the system's clock
}

// New returns a clock whose time begins now.
func New() *Clock {
	return &Clock{origin: time.Now(), timer: time.NewTimer(0), closed: make(chan struct{}), restore: sharpenClock()}
}

// Now implements driver.Driver.
func (w *Clock) Now() time.Duration { return time.Since(w.origin) }

// SleepUntil implements driver.Driver.
func (w *Clock) SleepUntil(ctx context.Context, t time.Duration) error {
	w.timer.Reset(t - w.Now())
	select {
	case <-w.timer.C:
	case <-w.closed:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Repeat implements driver.Driver.
func (w *Clock) Repeat(turn func() time.Duration) {
	go func() {
		defer guard.Catch()
		for wait := turn(); wait >= 0; wait = turn() {
			time.Sleep(wait)
		}
	}()
}

// Await implements driver.Driver.
func (w *Clock) Await(done <-chan struct{}) bool {
	<-done
	return true
}

// Concurrent implements driver.Driver.
func (w *Clock) Concurrent() bool { return true }

// Close implements driver.Driver. It may be called once.
func (w *Clock) Close() error {
	close(w.closed)
	w.restore()
	return nil
}
