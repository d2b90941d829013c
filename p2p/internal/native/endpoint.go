package native

import (
	"errors"
	"log/slog"
	"net/netip"
	"sync/atomic"

	"github.com/tandem/tandem/internal/gateway"
	"github.com/tandem/tandem/internal/lan"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/realtime"
)

// browserLimits let every member of the largest room be a browser that is replacing its channel, behind one router.
var browserLimits = wire.ConnLimits{Conns: 320, PerSource: 320}

// endpoint is everything that one room needs of the operating system. It is the room's driver.Driver, and its
// loop's driver.Resolver and driver.LAN.
type endpoint struct {
	*realtime.Runner
	logger *slog.Logger

	// These are set by Open, and then stay. A datagram may come before there is a gateway.
	socket  *socket.Socket
	gateway atomic.Pointer[gateway.Gateway]

	// These are under the lock.
	node      *rendezvous.Node // if one runs in this process; none starts once Life has ended
	announcer *lan.Announcer   // once the room has been ours to announce
}

// listen opens the main socket, and returns the way out through it.
func (e *endpoint) listen(at netip.AddrPort) (_ wire.Sockets, err error) {
	e.socket, err = socket.Listen(at, e.receive)
	if err != nil {
		return nil, err
	}
	g := gateway.New(gateway.Config{Out: e.socket, Deliver: e.Receive, Limits: browserLimits, Expects: e.expectsBrowser})
	e.gateway.Store(g)
	return withBrowsers{e.socket, g}, nil
}

func (e *endpoint) receive(from wire.Addr, datagram []byte) {
	onMain := from.Socket == 0 && !from.TCP
	if g := e.gateway.Load(); g == nil || !onMain || !g.Receive(from, datagram) {
		e.Receive(from, datagram)
	}
}

func (e *endpoint) expectsBrowser(ip netip.Addr) bool {
	e.Lock()
	defer e.Unlock()
	return e.Loop != nil && e.Loop.Router.ExpectsBrowser(ip)
}

// withBrowsers is a socket on which some addresses are data channels.
type withBrowsers struct {
	*socket.Socket
	gateway *gateway.Gateway
}

func (s withBrowsers) Send(to wire.Addr, datagram []byte) {
	if !s.gateway.Send(to, datagram) {
		s.Socket.Send(to, datagram)
	}
}

// Close implements driver.Driver.
func (e *endpoint) Close() error {
	errs := []error{e.Runner.Close()}
	if e.socket != nil {
		e.gateway.Load().Close()
		errs = append(errs, e.socket.Close())
	}
	if e.node != nil {
		errs = append(errs, e.node.Close())
	}
	return errors.Join(errs...)
}
