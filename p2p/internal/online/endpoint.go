package online

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wake"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match"
)

const (
	never = time.Duration(math.MaxInt64)
	// reorderLag covers the extra time for which the emulator holds a reordered datagram.
	reorderLag = 80 * time.Millisecond
	// maxLinger is how long Close waits for the emulator: beyond any playable link.
	maxLinger = 2 * time.Second
)

// endpoint is everything that one room needs of the real world. It is the room's
// driver.Driver.
type endpoint struct {
	*driver.Wall
	player match.Player
	self   wire.ID
	ctx    context.Context // ends with Close
	cancel context.CancelFunc
	tasks  sync.WaitGroup
	relist chan struct{} // wakes keepListed

	// These are set while the room is entered, and then stay.
	given    []rendezvous.Address
	node     *rendezvous.Node // if it runs in this process
	socket   *socket.Socket
	emulator *socket.Emulator
	lag      time.Duration // the longest that the emulator holds a datagram
	streams  *stream.Streams
	client   *rendezvous.Client

	// These are under the lock.
	router        *path.Router
	match         *match.Match
	conns         map[wire.ID]*conn
	timer         *time.Timer
	armed         time.Duration
	changed       chan struct{}                     // wakes await, if that is running
	nodes         [path.MaxNodes]rendezvous.Address // by the router's numbers
	renew, turned func()                            // of the client, once there is one
	turns         int                               // of the router, as last noticed
	tried         int                               // the node that tryAnother chose last
	revision      int                               // of the listing, as last noticed
	admission     admission
	closed        bool
}

func newEndpoint(player match.Player) *endpoint {
	e := &endpoint{Wall: driver.NewWall(), player: player, conns: map[wire.ID]*conn{}, armed: never, relist: make(chan struct{}, 1)}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.timer = time.AfterFunc(never, e.tick)
	for e.self == wire.Node {
		e.self = wire.ID(random())
	}
	return e
}

func random() uint64 {
	var b [8]byte
	_, _ = rand.Read(b[:]) // it never fails
	return binary.LittleEndian.Uint64(b[:])
}

func (e *endpoint) network() match.Network {
	return match.Network{Self: e.self, Router: e.router, Streams: (*connections)(e), Entropy: rand.Reader}
}

// run, under the lock, starts feeding a match, in place of any that was turned away.
func (e *endpoint) run(m *match.Match) {
	if e.match == nil {
		e.tasks.Go(e.accept)
	}
	e.hangUp()
	e.match = m
}

// hangUp, under the lock, closes every connection to a member.
func (e *endpoint) hangUp() {
	for id := range e.conns {
		(*connections)(e).Hangup(id)
	}
}

// Unlock also acts on whatever changed under the lock.
func (e *endpoint) Unlock() {
	if e.router != nil && !e.closed {
		deadline := e.router.Deadline()
		if e.match != nil {
			deadline = min(deadline, e.match.Deadline())
		}
		if deadline < e.armed {
			e.armed = deadline
			e.timer.Reset(deadline - e.Now())
		}
	}
	if e.match != nil && e.match.ListingRevision() != e.revision {
		e.revision = e.match.ListingRevision()
		wake.Signal(e.relist)
	}
	if e.changed != nil {
		wake.Signal(e.changed)
	}
	e.Wall.Unlock()
}

func (e *endpoint) tick() {
	e.Lock()
	defer e.Unlock()
	if e.closed {
		return
	}
	e.armed = never
	now := e.Now()
	e.router.Tick(now)
	if e.match != nil {
		e.match.Tick(now)
	}
	node := e.router.Node(now)
	switch e.tellRationing(node.Rationed); {
	case e.renew == nil:
	case node.Turns != e.turns:
		e.turns = node.Turns
		e.turned()
	case node.Rejected:
		e.renew()
	}
}

func (e *endpoint) receive(from wire.Addr, datagram []byte) {
	e.Lock()
	defer e.Unlock()
	if e.router == nil {
		return
	}
	now := e.Now()
	switch d, ok := e.router.Receive(now, from, datagram); {
	case !ok:
	case d.Channel == path.Stream:
		e.streams.Deliver(d.From, d.Payload)
	case e.match != nil:
		e.match.Deliver(now, d)
	}
}

// carry takes a piece of a libp2p packet.
func (e *endpoint) carry(to wire.ID, piece []byte) {
	e.Lock()
	defer e.Unlock()
	e.router.Send(e.Now(), to, path.Stream, piece)
}

// await waits until a condition, which it checks under the lock, holds or fails.
// One goroutine may wait at a time.
func (e *endpoint) await(ctx context.Context, holds func() (bool, error)) error {
	changed := make(chan struct{}, 1)
	defer func() {
		e.Lock()
		e.changed = nil
		e.Unlock()
	}()
	for {
		e.Lock()
		e.changed = changed
		done, err := holds()
		e.Wall.Unlock()
		if done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Close implements driver.Driver. It works inwards, so that goodbyes still find
// a path and a socket.
func (e *endpoint) Close() error {
	errs := []error{e.Wall.Close()}
	e.Lock()
	e.cancel()
	e.hangUp()
	e.Unlock()
	// The emulator drops what it holds when closed, and the relay what comes after
	// our entry has gone.
	sent := time.After(min(e.lag, maxLinger))
	e.tasks.Wait()
	<-sent
	if e.client != nil {
		e.client.Close()
	}
	if e.streams != nil {
		e.streams.Close()
	}
	e.Lock()
	e.closed = true
	e.timer.Stop()
	if e.admission.expiry != nil {
		e.admission.expiry.Stop()
	}
	e.Unlock()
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
