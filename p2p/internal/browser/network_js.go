package browser

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"syscall/js"
	"time"

	"github.com/tandem/tandem/internal/rtc"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/realtime"
)

const (
	// tcpAfter gives UDP a start, of the six round trips that a channel takes to open.
	tcpAfter = 400 * time.Millisecond
	// reachPatience allows for those round trips on a slow and lossy link.
	reachPatience = 6 * time.Second
)

// ErrNoNode is the answer to whatever a native peer would do on its LAN.
var ErrNoNode = fmt.Errorf("%w options: a browser needs a node; set the rendezvous address, or give an invitation CODE@HOST:PORT", lockstep.ErrInvalid)

// Network is a page's.
type Network struct {
	driver.IsNetwork
	// Tap is as in package native. A page has no local address.
	Tap func(e *socket.Emulator, local netip.AddrPort)
}

// endpoint is everything that one room needs of a page. It is the room's driver.Driver, and its loop's driver.Resolver.
type endpoint struct {
	*realtime.Runner
	names   names
	sockets *sockets
	events  listeners
	timer   *hiddenTimer
	reached wire.Addr // the first to which a channel has opened; under the lock
}

// Open implements driver.Network.
func (n Network) Open(ctx context.Context, c driver.Config) (driver.Driver, *driver.Loop, error) {
	if c.Rendezvous == "" {
		return nil, nil, ErrNoNode
	}
	nodes, err := signalling.ParseAddresses(c.Rendezvous)
	if err != nil {
		return nil, nil, fmt.Errorf("%w rendezvous address: %w", lockstep.ErrInvalid, err)
	}
	if global.Get("RTCPeerConnection").Type() != js.TypeFunction {
		return nil, nil, fmt.Errorf("%w: WebRTC is turned off in this browser, or this is a worker and not a page", control.ErrUnreachable)
	}
	c.EnsureKey(rand.Reader)
	e := &endpoint{Runner: realtime.New(), timer: startHiddenTimer(c.Player.Logger)}
	e.sockets = newSockets(e, &e.names, c.Player.Logger)
	p := driver.Platform{Sockets: e.sockets, Pairer: e.sockets, Resolver: e, Nodes: nodes}
	var tap func(*socket.Emulator)
	if n.Tap != nil {
		tap = func(emulator *socket.Emulator) { n.Tap(emulator, netip.AddrPort{}) }
	}
	err = e.reach(ctx, &p)
	if err == nil {
		err = e.Start(c, p, tap)
	}
	if err != nil {
		return nil, nil, errors.Join(err, e.Close())
	}
	e.events.add(global, "pagehide", func(js.Value) { e.Locked(e.sayGoodbye) })
	// An entry that stayed would hold the room's code for seconds. With a handler of its own, it ends only once the
	// goodbye has gone to the relay.
	e.events.add(global, "pagehide", func(js.Value) { e.Locked(func(time.Duration) { e.Loop.GiveUpEntry() }) })
	return e, e.Loop, nil
}

// reach waits for a channel to any of the nodes, which then comes first. The loop's patience with it begins only then.
func (e *endpoint) reach(ctx context.Context, p *driver.Platform) error {
	byAddr := map[netip.AddrPort]signalling.Address{}
	for _, node := range p.Nodes {
		addr, _ := e.names.addr(node) // there are too few to fail
		byAddr[addr] = node
	}
	e.Lock()
	defer e.Unlock()
	reached := func() bool { return e.reached.AddrPort.IsValid() }
	for round := 1; !reached() && ctx.Err() == nil && e.Now() < reachPatience; round++ {
		for addr := range byAddr {
			e.sockets.dial(wire.Addr{AddrPort: addr})
			if round > 1 {
				e.sockets.dial(wire.Addr{AddrPort: addr, TCP: true})
			}
		}
		e.Wait(ctx, e.Now()+tcpAfter, reached)
	}
	if !reached() {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w from the node at %v, by UDP or TCP; check the address and the network, and that the node is of a release that takes browsers. Firefox needs its IP address, and not localhost or 127.0.0.1",
			control.ErrUnreachable, p.Nodes[0]))
	}
	p.Began = e.Now()
	p.First = byAddr[e.reached.AddrPort]
	p.FirstAddrs = []netip.AddrPort{e.reached.AddrPort}
	return nil
}

func (e *endpoint) opened(to wire.Addr) {
	e.Locked(func(now time.Duration) {
		e.reached = cmp.Or(e.reached, to)
		if e.Loop != nil {
			e.Loop.Router.Opened(now, to)
		}
	})
}

func (e *endpoint) described(to wire.Addr, ours rtc.Description) {
	e.Locked(func(now time.Duration) {
		if e.Loop != nil {
			e.Loop.Router.Described(now, to, ours)
		}
	})
}

// stunServers is our node, which tells a channel to a member its public port.
func (e *endpoint) stunServers(to wire.Addr) (servers []any) {
	e.Locked(func(now time.Duration) {
		if e.Loop == nil || to.TCP {
			return
		}
		if node, _ := e.Loop.Router.NodeAddr(now); node != to.AddrPort {
			servers = []any{map[string]any{"urls": "stun:" + net.JoinHostPort(e.names.host(node.Addr()), strconv.Itoa(int(node.Port())))}}
		}
	})
	return servers
}

// Resolve implements driver.Resolver.
func (e *endpoint) Resolve(node signalling.Address, done func(time.Duration, []netip.AddrPort, error)) {
	if e.Life.Err() != nil {
		return
	}
	e.Tasks.Go(func() {
		e.Locked(func(now time.Duration) {
			if addr, ok := e.names.addr(node); ok {
				done(now, []netip.AddrPort{addr}, nil)
			} else {
				done(now, nil, fmt.Errorf("the cluster has more than %d names", maxNames))
			}
		})
	})
}

// sayGoodbye is for a page that is going. Go runs until it is idle before the event's handler returns, so the message is
// sent, once.
func (e *endpoint) sayGoodbye(now time.Duration) {
	if m := e.Loop.Match; m != nil {
		m.Leave(now)
	}
}

// Close implements driver.Driver.
func (e *endpoint) Close() error {
	err := e.Runner.Close()
	e.events.remove()
	e.sockets.close()
	e.timer.stop()
	return err
}
