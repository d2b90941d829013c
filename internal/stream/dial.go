package stream

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/wire"
)

// A handshake that has lost packets backs off, and a fresh one soon overtakes
// it. So Dial starts another now and then, and lets them race.
const (
	firstRedial   = 400 * time.Millisecond // above nearly every round trip on Earth
	slowestRedial = 1500 * time.Millisecond
	// maxRunners bounds the handshakes in progress. None is given up for a fresh one: a busy
	// node would spend its time on those that nobody waits for. QUIC ends each after 5 s of
	// silence, or 10 s in all.
	maxRunners = 4
)

func (e *endpoint) dial(ctx context.Context, to wire.Addr, expect wire.Identity) (*Conn, error) {
	raw, err := e.race(ctx, to, expect)
	if err != nil {
		return nil, err
	}
	// The handshake has granted the stream, so neither call waits.
	e.socket.hurry(to)
	stream, err := raw.OpenStream()
	if err == nil {
		_, err = stream.Write([]byte(opening))
	}
	if err != nil {
		raw.close()
		e.socket.forget(to)
		return nil, explain(err)
	}
	return e.adopt(raw, stream)
}

// race returns the outcome of the first handshake that gets an answer.
func (e *endpoint) race(ctx context.Context, to wire.Addr, expect wire.Identity) (session, error) {
	type outcome struct {
		raw session
		err error
	}
	outcomes := make(chan outcome)
	var runners guard.Group
	defer runners.Wait()
	racing, finish := context.WithCancel(ctx)
	defer finish()

	var running atomic.Int32
	run := func() {
		defer running.Add(-1)
		raw, err := e.transport.dial(racing, to, expect)
		if errors.Is(err, ErrTimeout) {
			return
		}
		select {
		case outcomes <- outcome{raw, err}:
		case <-racing.Done():
			if err == nil {
				raw.close()
			}
		}
	}

	for pause := firstRedial; e.closing.Err() == nil; pause = min(pause*3/2, slowestRedial) {
		if running.Load() < maxRunners {
			running.Add(1)
			runners.Go(run)
		}
		select {
		case o := <-outcomes:
			return o.raw, o.err
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return session{}, fmt.Errorf("%w: %w", ErrTimeout, ctx.Err())
			}
			return session{}, ctx.Err()
		case <-e.closing.Done():
		case <-time.After(pause):
		}
	}
	return session{}, ErrClosed
}
