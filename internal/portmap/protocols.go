package portmap

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/libp2p/go-netroute"
)

var errNoAnswer = errors.New("no answer")

// gateway is a router that has answered in one of the protocols. Each request to it has requestTimeout.
// One that may make a mapping is seen through even if ctx ends, or it could overtake the removal.
type gateway interface {
	// forward makes or renews the mapping, and says how long it will last.
	forward(ctx context.Context, port uint16) (netip.AddrPort, time.Duration, error)
	// remove also follows a forward that has failed, since only its answer may have been lost.
	remove(ctx context.Context, port uint16) error
}

// protocol is one way to ask a router.
type protocol struct {
	name string
	find func(context.Context) (gateway, error)
}

// protocols returns the ways to ask the default gateway, in the order in which to try them. PCP is
// NAT-PMP's successor, and a router accepts or refuses either in one exchange.
func protocols() ([]protocol, error) {
	routes, err := netroute.New()
	if err != nil {
		return nil, fmt.Errorf("cannot read the routing table: %w", err)
	}
	// An address reserved for documentation has no route but the default. Nothing is sent to it.
	_, next, source, _ := routes.Route(net.IPv4(192, 0, 2, 1))
	router, _ := netip.AddrFromSlice(next.To4())
	self, _ := netip.AddrFromSlice(source.To4())
	if !router.IsValid() || !self.IsValid() {
		return nil, errors.New("this machine has no IPv4 gateway")
	}
	return []protocol{
		{"PCP", func(context.Context) (gateway, error) { return findPCP(self, netip.AddrPortFrom(router, pcpPort)) }},
		{"NAT-PMP", func(context.Context) (gateway, error) { return findPMP(router) }},
		{"UPnP", func(ctx context.Context) (gateway, error) {
			return findUPnP(ctx, self, netip.AddrPortFrom(router, ssdpGroup.Port()), ssdpGroup)
		}},
	}, nil
}
