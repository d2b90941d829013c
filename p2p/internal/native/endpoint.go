package native

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/lan"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wake"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/wall"
)

const (
	never = time.Duration(math.MaxInt64)
	// reorderLag covers the extra time for which the emulator holds a reordered datagram.
	reorderLag = 80 * time.Millisecond
	// maxLinger is how long Close waits for the emulator: beyond any playable link.
	maxLinger = 2 * time.Second
)

// endpoint is everything that one room needs of the real world. It is the room's driver.Driver, and its
// loop's driver.Clock, driver.Resolver and driver.LAN.
type endpoint struct {
	*wall.Clock
	logger *slog.Logger
	ctx    context.Context // ends with Close
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	// These are set by Open, and then stay.
	socket   *socket.Socket
	emulator *socket.Emulator
	lag      time.Duration // the longest that the emulator holds a datagram
	streams  *stream.Async

	// These are under the lock.
	loop      *driver.Loop
	node      *rendezvous.Node // if one runs in this process; none starts once ctx has ended
	announcer *lan.Announcer   // once the room has been ours to announce
	timer     *time.Timer
	armed     time.Duration
	changed   chan struct{} // wakes Wait, if that is running
	closed    bool
}

func newEndpoint(logger *slog.Logger) *endpoint {
	e := &endpoint{Clock: wall.New(), logger: logger, armed: never}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.timer = time.AfterFunc(never, func() { e.locked(e.tick) })
	return e
}

// Unlock also acts on whatever has changed under the lock.
func (e *endpoint) Unlock() {
	e.arm()
	if e.changed != nil {
		wake.Signal(e.changed)
	}
	e.Clock.Unlock()
}

func (e *endpoint) arm() {
	if e.loop == nil || e.closed {
		return
	}
	if deadline := e.loop.Deadline(); deadline < e.armed {
		e.armed = deadline
		e.timer.Reset(deadline - e.Now())
	}
}

func (e *endpoint) locked(call func(now time.Duration)) {
	e.Lock()
	defer e.Unlock()
	call(e.Now())
}

func (e *endpoint) tick(now time.Duration) {
	if !e.closed {
		e.armed = never
		e.loop.Tick(now)
	}
}

func (e *endpoint) receive(from wire.Addr, datagram []byte) {
	e.Lock()
	defer e.Unlock()
	if e.loop != nil {
		e.loop.Receive(e.Now(), from, datagram)
	}
}

// carry takes a piece of a libp2p packet.
func (e *endpoint) carry(to wire.ID, piece []byte) {
	e.Lock()
	defer e.Unlock()
	e.loop.Router.Send(e.Now(), to, path.Stream, piece)
}

// Wait implements driver.Clock.
func (e *endpoint) Wait(ctx context.Context, until time.Duration, done func() bool) {
	changed, expired := make(chan struct{}, 1), time.After(until-e.Now())
	e.changed = changed
	for waiting := true; waiting && !done(); e.Lock() {
		e.arm()
		e.Clock.Unlock() // our own Unlock would wake us
		select {
		case <-changed:
		case <-expired:
			waiting = false
		case <-ctx.Done():
			waiting = false
		}
	}
	e.changed = nil
}

// Close implements driver.Driver. It works inwards, so that goodbyes still find a path and a socket.
func (e *endpoint) Close() error {
	errs := []error{e.Clock.Close()}
	e.locked(func(now time.Duration) {
		e.cancel()
		if e.loop != nil {
			// The emulator drops what it holds when closed, and the relay what comes after our entry has gone.
			e.loop.Close(now + e.lag)
			e.Wait(context.Background(), never, e.loop.Left)
		}
	})
	e.tasks.Wait()
	if e.streams != nil {
		e.streams.Close()
		e.streams.Wait()
	}
	e.locked(func(time.Duration) {
		e.closed = true
		e.timer.Stop()
	})
	if e.emulator != nil {
		e.emulator.Close()
	}
	if e.socket != nil {
		errs = append(errs, e.socket.Close())
	}
	if e.node != nil {
		errs = append(errs, e.node.Close())
	}
	return errors.Join(errs...)
}
