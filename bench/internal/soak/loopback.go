package soak

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// callPatience is beyond the limits that Join, Wake and Close have of their own.
const callPatience = time.Minute

// loopback is a real node and real rooms on this machine's sockets, by the wall clock. The rooms have their own
// goroutines. All the games share one, so that they can share a referee.
type loopback struct {
	link   p2p.Conditions
	node   *rendezvous.Node
	began  time.Time
	timers *simnet.Network // has no machines, and is kept in step with the wall clock
	rooms  []*p2p.Room
	hang   error // set if a call has not returned in time

	mu     sync.Mutex
	cables map[netip.AddrPort]*cable // of those that may be sent to; the node's is nil
	down   map[[2]*cable]bool
}

// cable is a machine's place on the network, which it keeps when it joins anew.
type cable struct{ unplugged bool }

func newLoopback(link p2p.Conditions) (*loopback, error) {
	node, err := rendezvous.Listen(rendezvous.NodeConfig{Listen: "127.0.0.1:0"})
	if err != nil {
		return nil, err
	}
	return &loopback{
		link: link, node: node, began: time.Now(), timers: simnet.New(0, emulate.Conditions{}),
		cables: map[netip.AddrPort]*cable{node.Addr(): nil}, down: map[[2]*cable]bool{},
	}, nil
}

// Close closes every room and the node, and fails if any call has hung.
func (l *loopback) Close() error {
	var closings []*p2p.Closing
	for _, room := range l.rooms {
		closings = append(closings, room.BeginClose())
	}
	l.timers = simnet.New(0, emulate.Conditions{}) // the games stop
	l.await(func() bool {
		return !slices.ContainsFunc(closings, func(c *p2p.Closing) bool {
			done, _ := c.Poll() // the others no longer answer
			return !done
		})
	})
	l.KillNode()
	return l.hang
}

func (l *loopback) Now() time.Duration { return time.Since(l.began) }

func (l *loopback) RunUntil(done func() bool, limit time.Duration) bool {
	for end := l.Now() + limit; !l.timers.RunUntil(done, l.Now()-l.timers.Now()); time.Sleep(2 * ms) {
		if l.Now() >= end {
			return false
		}
	}
	return true
}

func (l *loopback) After(d time.Duration, f func()) { l.timers.NewTimer(f).Reset(l.Now() + d) }

// await keeps the games running until a call in the background has returned.
func (l *loopback) await(returned func() bool) {
	if !l.RunUntil(returned, callPatience) {
		l.hang = errors.New("a Join, Wake or Close has not returned")
	}
}

func (l *loopback) Host(m p2ptest.Machine, options p2p.Options, rules p2p.Rules) (peer, error) {
	c := &cable{}
	return l.enter(c, p2p.BeginHost(context.Background(), l.plug(c, m, options), rules))
}

func (l *loopback) Join(m p2ptest.Machine, options p2p.Options, code string) (peer, error) {
	c := &cable{}
	return l.enter(c, p2p.BeginJoin(context.Background(), l.plug(c, m, options), code))
}

func (l *loopback) Wake(p peer) (peer, error) {
	old, _ := p.machine.(*process)
	woken, err := l.enter(old.cable, p.BeginWake(context.Background()))
	old.replaced = err == nil && woken.Room != p.Room
	return woken, err
}

// plug sets the options of a room on a cable. There are no NATs, so a peer that would have had the hardest keeps to the relay.
func (l *loopback) plug(c *cable, m p2ptest.Machine, options p2p.Options) p2p.Options {
	options.Rendezvous, options.Listen = l.node.Addr().String(), "127.0.0.1:0"
	options.NoProbing, options.RelayOnly = true, m.NAT == p2ptest.Symmetric
	options.Network = p2p.Tapped(func(local netip.AddrPort, shape p2p.Shaper) {
		l.mu.Lock()
		l.cables[local] = c
		l.mu.Unlock()
		_ = shape(l.link, func(to netip.AddrPort) bool { return l.passes(c, to) }) // the soak's links are all valid
	})
	return options
}

// passes decides on a datagram as it is sent. The node's own cannot be stopped, so a link to it fails from the peer's end.
func (l *loopback) passes(from *cable, addr netip.AddrPort) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	to, known := l.cables[addr]
	return known && !from.unplugged && !l.down[[2]*cable{from, to}] && (to != nil || !l.down[[2]*cable{nil, from}])
}

func (l *loopback) enter(c *cable, pending *p2p.Pending) (p peer, err error) {
	l.await(func() bool {
		p.Room, err = pending.Poll()
		return p.Room != nil || err != nil
	})
	if p.Room == nil {
		return p, cmp.Or(err, l.hang)
	}
	l.rooms = append(l.rooms, p.Room)
	p.machine = newProcess(l, c, p.Room)
	return p, nil
}

func (l *loopback) Cut(from, to machine, down bool) {
	var link [2]*cable
	for i, end := range []machine{from, to} {
		if p, ok := end.(*process); ok {
			link[i] = p.cable
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down[link] = down
}

func (l *loopback) unplug(c *cable) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.unplugged = true
}

func (l *loopback) KillNode() {
	l.mu.Lock()
	_, alive := l.cables[l.node.Addr()]
	delete(l.cables, l.node.Addr())
	l.mu.Unlock()
	if alive {
		_ = l.node.Close() // it has nothing to save
	}
}
