package realtime

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wake"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/wall"
)

const (
	// reorderLag covers the extra time for which the emulator holds a reordered datagram.
	reorderLag = 80 * time.Millisecond
	// maxLinger is how long Close waits for the emulator: beyond any playable link.
	maxLinger = 2 * time.Second
)

// Runner is a room's driver.Driver, and its loop's driver.Clock.
type Runner struct {
	*wall.Clock
	// Life ends, under the lock, when Close begins. Close then waits for Tasks.
	Life  context.Context
	Tasks guard.Group
	// Loop is under the lock, and nil until Start.
	Loop *driver.Loop

	end context.CancelFunc

	// These are set by Start, and then stay.
	emulator *socket.Emulator
	lag      time.Duration // the longest that the emulator holds a datagram
	streams  *stream.Async

	// These are under the lock.
	timer   *time.Timer
	armed   time.Duration
	changed chan struct{} // wakes Wait, if that is running
	closed  bool
}

// New returns a Runner whose time begins now.
func New() *Runner {
	r := &Runner{Clock: wall.New(), armed: clock.Never}
	r.Life, r.end = context.WithCancel(context.Background())
	r.timer = time.AfterFunc(clock.Never, func() {
		defer guard.Catch()
		r.Locked(r.tick)
	})
	return r
}

// Start sets the loop going, on a platform to which it adds the clock, the streams and the entropy. If there is a tap,
// the room has an emulator whatever its options say, and the tap is handed that before anything is sent.
func (r *Runner) Start(c driver.Config, p driver.Platform, tap func(*socket.Emulator)) error {
	if c.Emulate != (emulate.Conditions{}) || tap != nil {
		r.emulator = socket.Emulate(p.Sockets, c.Emulate, mathrand.Uint64())
		p.Sockets = r.emulator
		r.lag = min(c.Emulate.Delay+c.Emulate.Jitter+reorderLag, maxLinger)
	}
	if tap != nil {
		tap(r.emulator)
	}
	streams, err := stream.NewStreams(c.Player.Key, r.carry)
	if err != nil {
		return err
	}
	r.streams = &stream.Async{Streams: streams, Locked: r.Locked}
	p.Clock, p.Streams, p.Entropy = r, r.streams, rand.Reader
	r.Lock()
	defer r.Unlock()
	r.Loop = driver.NewLoop(c, p)
	r.streams.Handler = r.Loop
	r.streams.Listen()
	return nil
}

// Unlock also acts on whatever has changed under the lock.
func (r *Runner) Unlock() {
	r.arm()
	if r.changed != nil {
		wake.Signal(r.changed)
	}
	r.Clock.Unlock()
}

func (r *Runner) arm() {
	if r.Loop == nil || r.closed {
		return
	}
	if deadline := r.Loop.Deadline(); deadline < r.armed {
		r.armed = deadline
		r.timer.Reset(deadline - r.Now())
	}
}

// Locked makes a call under the lock.
func (r *Runner) Locked(call func(now time.Duration)) {
	r.Lock()
	defer r.Unlock()
	call(r.Now())
}

func (r *Runner) tick(now time.Duration) {
	if !r.closed {
		r.armed = clock.Never
		r.Loop.Tick(now)
	}
}

// Receive takes a datagram, without the lock.
func (r *Runner) Receive(from wire.Addr, datagram []byte) {
	r.Lock()
	defer r.Unlock()
	if r.Loop != nil {
		r.Loop.Receive(r.Now(), from, datagram)
	}
}

// carry takes a piece of a libp2p packet.
func (r *Runner) carry(to wire.ID, piece []byte) {
	r.Lock()
	defer r.Unlock()
	r.Loop.Router.Send(r.Now(), to, path.Stream, piece)
}

// Wait implements driver.Clock.
func (r *Runner) Wait(ctx context.Context, until time.Duration, done func() bool) {
	changed, expired := make(chan struct{}, 1), time.After(until-r.Now())
	r.changed = changed
	for waiting := true; waiting && !done(); r.Lock() {
		r.arm()
		r.Clock.Unlock() // our own Unlock would wake us
		select {
		case <-changed:
		case <-expired:
			waiting = false
		case <-ctx.Done():
			waiting = false
		}
	}
	r.changed = nil
}

// Close implements driver.Driver. It works inwards, so that goodbyes still find a path. The platform's sockets
// must stay open until it has returned.
func (r *Runner) Close() error {
	err := r.Clock.Close()
	r.Locked(func(now time.Duration) {
		r.end()
		if r.Loop != nil {
			// The emulator drops what it holds when closed, and the relay what comes after our entry has gone.
			r.Loop.Close(now + r.lag)
			r.Wait(context.Background(), clock.Never, r.Loop.Left)
		}
	})
	r.Tasks.Wait()
	if r.streams != nil {
		r.streams.Close()
		r.streams.Wait()
	}
	r.Locked(func(time.Duration) {
		r.closed = true
		r.timer.Stop()
	})
	if r.emulator != nil {
		r.emulator.Close()
	}
	return err
}
