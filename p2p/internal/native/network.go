package native

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/wake"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/realtime"
)

// Network is the real one.
type Network struct {
	driver.IsNetwork
	// Tap, if it is set, gives the room an emulator whatever its options say. It is handed that, and the
	// address of the main socket, before the room sends anything.
	Tap func(e *socket.Emulator, local netip.AddrPort)
}

// Open implements driver.Network.
func (n Network) Open(ctx context.Context, c driver.Config) (driver.Driver, *driver.Loop, error) {
	if err := checkNode(c); err != nil {
		return nil, nil, err
	}
	c.EnsureKey(rand.Reader)
	e := &endpoint{Runner: realtime.New(), logger: c.Player.Logger}
	p, listen, err := e.findNode(ctx, c)
	if err == nil {
		err = e.start(ctx, n, c, p, listen)
	}
	if err != nil {
		return nil, nil, errors.Join(err, e.Close())
	}
	return e, e.Loop, nil
}

// checkNode fails if the options name no node, and one inside this process would not do.
func checkNode(c driver.Config) error {
	switch {
	case c.Rendezvous != "":
	case c.Purpose == driver.Joining:
		return fmt.Errorf("%w options: there is no node to ask for %v; set the rendezvous address, or give an invitation CODE@HOST:PORT",
			lockstep.ErrInvalid, c.Room)
	case c.Purpose == driver.Visiting:
		return fmt.Errorf("%w options: there is no node to ask; set the rendezvous address", lockstep.ErrInvalid)
	case c.RelayOnly:
		return fmt.Errorf("%w options: relay-only needs a rendezvous address; without one the node would run on this machine, and the invitation would give its address away",
			lockstep.ErrInvalid)
	}
	return nil
}

// findNode starts the node or looks it up, and likewise the STUN servers. It returns the platform's
// addresses, and the one to listen on.
func (e *endpoint) findNode(ctx context.Context, c driver.Config) (p driver.Platform, listen netip.AddrPort, err error) {
	listen, err = parseListen(c.Listen)
	if err != nil {
		return p, listen, err
	}
	stun, err := stunServers(c)
	if err != nil {
		return p, listen, err
	}
	p.Embedded = c.Rendezvous == ""
	if p.Embedded {
		p.Nodes, err = e.embedNode(listen)
	} else {
		p.Nodes, err = parseNodes(c.Rendezvous)
	}
	if err != nil {
		return p, listen, err
	}
	if p.Embedded || c.Purpose == driver.Visiting { // the port is the node's, or is kept for a room
		listen = netip.AddrPortFrom(listen.Addr(), 0)
	}
	patience, cancel := context.WithTimeout(ctx, driver.SilenceLimit)
	defer cancel()
	p.First, p.FirstAddrs, err = resolveFirst(patience, p.Nodes)
	if err != nil {
		return p, listen, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", control.ErrUnreachable, err))
	}
	p.STUN = resolveSTUN(patience, stun, e.logger)
	return p, listen, nil
}

func (e *endpoint) embedNode(listen netip.AddrPort) ([]signalling.Address, error) {
	ip := listen.Addr()
	if anywhere(listen) {
		ip = lanAddr(socket.Adapters())
	}
	if err := e.startNode(listen); err != nil {
		return nil, err
	}
	return []signalling.Address{{Host: ip.String(), Port: e.node.Addr().Port()}}, nil
}

// start opens the sockets and libp2p, and sets the loop going.
func (e *endpoint) start(ctx context.Context, n Network, c driver.Config, p driver.Platform, listen netip.AddrPort) (err error) {
	if node := p.FirstAddrs[0].Addr(); anywhere(listen) && node.IsLoopback() {
		listen = netip.AddrPortFrom(node, listen.Port())
	}
	p.FirstAddrs = reachable(p.FirstAddrs, listen)
	p.Sockets, err = e.listen(listen)
	if err != nil {
		return err
	}
	e.socket.FollowNAT64(ctx)
	p.FirstAddrs = e.plain(p.FirstAddrs)
	p.STUN = e.plain(p.STUN)
	node := p.FirstAddrs[0].Addr()
	reopened := make(chan struct{}, 1)
	p.Resolver = e
	p.LAN = e
	p.Local = socket.LocalAddrs(e.socket, node)
	p.Reopen = func() {
		e.socket.Reopen()
		wake.Signal(reopened)
	}
	var tap func(*socket.Emulator)
	if n.Tap != nil {
		tap = func(emulator *socket.Emulator) { n.Tap(emulator, e.socket.LocalAddr()) }
	}
	if err := e.Start(c, p, tap); err != nil {
		return err
	}
	moved := make(chan struct{}, 1)
	if anywhere(listen) {
		e.Tasks.Go(func() { e.followLocal(node, p.Local, reopened, moved) })
	}
	if mapsPort(c, node) {
		e.Tasks.Go(func() { e.mapPort(moved) })
	}
	return nil
}
