package native

import (
	"fmt"
	"net"
	"net/netip"

	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/socket"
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
	if e.ctx.Err() != nil {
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
