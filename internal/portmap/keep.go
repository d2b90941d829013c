package portmap

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"time"

	"github.com/libp2p/go-netroute"
)

const (
	// lease is the shortest that common routers grant. It is renewed after a
	// third, which also restores a mapping that a restarted router has forgotten.
	lease = 2 * time.Minute
	// shortestRenewal holds whatever lease a router claims to have granted.
	shortestRenewal = 5 * time.Second
	// retryAfter is slow because a router that refuses seldom changes its mind.
	retryAfter = time.Minute
	// requestTimeout is ample for a router one hop away, and a player who quits
	// may wait for two requests.
	requestTimeout = time.Second
)

// gateway is a router that has answered in one of the protocols.
type gateway interface {
	// forward makes or renews the mapping, and says how long it will last.
	forward(ctx context.Context, port uint16) (netip.AddrPort, time.Duration, error)
	remove(ctx context.Context, port uint16) error
}

// Config says what Keep is to do.
type Config struct {
	Port uint16
	// Changed is given each new public address, and zero when there no longer is one.
	Changed func(netip.AddrPort)
	// Moved signals that this machine may be behind another router.
	Moved  <-chan struct{}
	Logger *slog.Logger
}

// Keep keeps the port forwarded until ctx ends, and then removes the mapping.
func Keep(ctx context.Context, c Config) { keep(ctx, c, discover) }

func keep(ctx context.Context, c Config, find func(context.Context) (gateway, error)) {
	k := keeper{Config: c, find: find}
	defer k.forget(ctx)
	for log := c.Logger.Warn; ctx.Err() == nil; {
		wait, err := k.renew(ctx)
		if err != nil && ctx.Err() == nil {
			log("the router forwards no port; is UPnP or NAT-PMP switched on there?", "error", err)
			log = c.Logger.Debug
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		case <-c.Moved:
			k.forget(ctx)
		}
	}
}

type keeper struct {
	Config
	find   func(context.Context) (gateway, error)
	router gateway // nil until one is found
	public netip.AddrPort
}

// renew returns the time until it is due again.
func (k *keeper) renew(ctx context.Context) (_ time.Duration, err error) {
	if k.router == nil {
		k.router, err = k.find(ctx)
		if err != nil {
			return retryAfter, err
		}
	}
	// A request is seen through, or its mapping could not be removed.
	request, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	public, life, err := k.router.forward(request, k.Port)
	if err == nil && (!public.Addr().IsGlobalUnicast() || public.Port() == 0) {
		err = fmt.Errorf("it gives its public address as %v", public)
	}
	if err != nil {
		wait := retryAfter
		if k.public.IsValid() {
			wait = shortestRenewal // it may be restarting
		}
		k.forget(ctx)
		return wait, err
	}
	k.report(public)
	return max(min(life, lease)/3, shortestRenewal), nil
}

func (k *keeper) forget(ctx context.Context) {
	if k.router == nil {
		return
	}
	k.report(netip.AddrPort{})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	if err := k.router.remove(ctx, k.Port); err != nil {
		k.Logger.Debug("cannot remove the port mapping", "error", err)
	}
	k.router = nil
}

func (k *keeper) report(public netip.AddrPort) {
	if public != k.public {
		k.Logger.Debug("the port mapping has changed", "public", public)
		k.public = public
		k.Changed(public)
	}
}

// discover tries NAT-PMP first, which a router accepts or refuses in one exchange.
func discover(ctx context.Context) (gateway, error) {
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
	g, pmpErr := findPMP(router)
	if pmpErr == nil {
		return g, nil
	}
	g, upnpErr := findUPnP(ctx, self, netip.AddrPortFrom(router, ssdpGroup.Port()), ssdpGroup)
	if upnpErr != nil {
		return nil, fmt.Errorf("%v: NAT-PMP: %w; UPnP: %w", router, pmpErr, upnpErr)
	}
	return g, nil
}
