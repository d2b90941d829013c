package stream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/quic-go/quic-go"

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
	stream, err := raw.OpenStream(ctx)
	if err == nil {
		_, err = stream.Write([]byte(opening))
	}
	if err != nil {
		_ = raw.Close()
		e.socket.forget(to)
		return nil, explain(err)
	}
	return e.adopt(raw, stream)
}

// race returns the outcome of the first handshake that gets an answer.
func (e *endpoint) race(ctx context.Context, to wire.Addr, expect wire.Identity) (transport.CapableConn, error) {
	type outcome struct {
		raw transport.CapableConn
		err error
	}
	outcomes := make(chan outcome)
	var runners sync.WaitGroup
	defer runners.Wait()
	racing, finish := context.WithCancel(ctx)
	defer finish()

	var running atomic.Int32
	run := func() {
		defer running.Add(-1)
		raw, err := e.handshake(racing, to, expect)
		if errors.Is(err, ErrTimeout) {
			return
		}
		select {
		case outcomes <- outcome{raw, err}:
		case <-racing.Done():
			if err == nil {
				_ = raw.Close()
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
				return nil, fmt.Errorf("%w: %w", ErrTimeout, ctx.Err())
			}
			return nil, ctx.Err()
		case <-e.closing.Done():
		case <-time.After(pause):
		}
	}
	return nil, ErrClosed
}

func (e *endpoint) handshake(ctx context.Context, to wire.Addr, expect wire.Identity) (transport.CapableConn, error) {
	addr, err := quicreuse.ToQuicMultiaddr(toUDP(to), quic.Version1)
	if err != nil {
		return nil, err
	}
	var id peer.ID // empty accepts any key
	if expect != (wire.Identity{}) {
		id = peerID(expect)
	}
	raw, err := e.stack.Dial(ctx, addr, id)
	if err == nil {
		return raw, nil
	}
	if wrong, ok := errors.AsType[sec.ErrPeerIDMismatch](err); ok {
		return nil, fmt.Errorf("%w: expected %v, and %v answered", wire.ErrWrongIdentity, expect, wrong.Actual)
	}
	if ctx.Err() != nil {
		return nil, ErrTimeout
	}
	return nil, explain(err)
}
