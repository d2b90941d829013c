package native

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"

	"github.com/tandem/tandem/internal/lan"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

// startNode runs a node inside this process, until Close.
func (e *endpoint) startNode(listen netip.AddrPort) (err error) {
	address := listen.String()
	if anywhere(listen) {
		address = fmt.Sprintf(":%d", listen.Port())
	}
	e.node, err = rendezvous.Listen(rendezvous.NodeConfig{Listen: address, Embedded: true, Logger: e.logger})
	return err
}

// ServeNode implements driver.LAN.
func (e *endpoint) ServeNode(last netip.Addr) (netip.AddrPort, error) {
	if e.Life.Err() != nil {
		return netip.AddrPort{}, net.ErrClosed
	}
	own := socket.LocalAddrs(e.socket, last)
	if len(own) == 0 {
		return netip.AddrPort{}, fmt.Errorf("this machine is off the network of %v", last)
	}
	if e.node == nil {
		if err := e.startNode(netip.AddrPortFrom(e.socket.LocalAddr().Addr(), 0)); err != nil {
			return netip.AddrPort{}, err
		}
	}
	return netip.AddrPortFrom(own[0].Addr(), e.node.Addr().Port()), nil
}

// Announce implements driver.LAN.
func (e *endpoint) Announce(game string, node netip.AddrPort, room *signalling.Listed) {
	if room == nil {
		if e.announcer != nil {
			e.announcer.Set(nil)
		}
		return
	}
	if e.Life.Err() != nil {
		return
	}
	if e.announcer == nil {
		announcer := lan.NewAnnouncer()
		e.announcer = announcer
		e.Tasks.Go(func() { announcer.Run(e.Life, e.logger) })
	}
	e.announcer.Set(&lan.Room{Listed: *room, Game: game, Node: node})
}

// SearchLAN lists the public rooms whose nodes run inside their members, on the network of the address to listen on.
func SearchLAN(ctx context.Context, c driver.Config, q signalling.Query) (rooms []lan.Room, more bool, err error) {
	if c.RelayOnly {
		return nil, false, fmt.Errorf("%w options: relay-only needs a rendezvous address; a search of the LAN would give this machine's away", lockstep.ErrInvalid)
	}
	listen, err := parseListen(c.Listen)
	if err != nil {
		return nil, false, err
	}
	rooms, more, err = lan.Search(ctx, listen.Addr(), c.Player.Game, q)
	if err != nil {
		err = cmp.Or(ctx.Err(), fmt.Errorf("%w from the LAN, which cannot be asked by mDNS: %w", control.ErrUnreachable, err))
	}
	return rooms, more, err
}
