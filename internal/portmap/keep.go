package portmap

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"time"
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
	// may wait for a few requests.
	requestTimeout = time.Second
)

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
func Keep(ctx context.Context, c Config) { keep(ctx, c, protocols) }

func keep(ctx context.Context, c Config, protocols func() ([]protocol, error)) {
	k := keeper{Config: c, protocols: protocols}
	defer k.close(ctx)
	for log := c.Logger.Warn; ctx.Err() == nil; {
		wait, err := k.renew(ctx)
		if err != nil && ctx.Err() == nil {
			log("the router forwards no port; is UPnP, NAT-PMP or PCP switched on there?", "error", err)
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
	protocols func() ([]protocol, error)
	router    gateway // nil until one has granted a mapping
	public    netip.AddrPort
	owed      gateway // the last that granted a mapping and would not remove it
}

// renew returns the time until it is due again.
func (k *keeper) renew(ctx context.Context) (time.Duration, error) {
	if k.router == nil {
		return k.begin(ctx)
	}
	wait, err := k.forward(ctx)
	if err != nil {
		return shortestRenewal, err // it may be restarting
	}
	return wait, nil
}

// begin tries each protocol until one gives a mapping. A router may answer in one that it then refuses.
func (k *keeper) begin(ctx context.Context) (time.Duration, error) {
	protocols, err := k.protocols()
	errs := []error{err}
	for _, p := range protocols {
		if ctx.Err() != nil {
			break
		}
		var wait time.Duration
		k.router, err = p.find(ctx)
		if err == nil {
			wait, err = k.forward(ctx)
		}
		if err == nil {
			return wait, nil
		}
		errs = append(errs, fmt.Errorf("%s: %w", p.name, err))
	}
	return retryAfter, errors.Join(errs...)
}

// forward gives the router up if it fails.
func (k *keeper) forward(ctx context.Context) (time.Duration, error) {
	public, life, err := k.router.forward(ctx, k.Port)
	if err == nil && (!public.Addr().IsGlobalUnicast() || public.Port() == 0) {
		err = fmt.Errorf("it gives its public address as %v", public)
	}
	if err != nil {
		k.forget(ctx)
		return 0, err
	}
	k.report(public)
	return max(min(life, lease)/3, shortestRenewal), nil
}

func (k *keeper) forget(ctx context.Context) {
	if k.router == nil {
		return
	}
	granted := k.public.IsValid()
	k.report(netip.AddrPort{})
	if err := k.router.remove(context.WithoutCancel(ctx), k.Port); err != nil {
		k.Logger.Debug("cannot remove the port mapping", "error", err)
		if granted {
			k.owed = k.router
		}
	}
	k.router = nil
}

// close gives a removal that has failed one more try, since the mapping may be permanent.
func (k *keeper) close(ctx context.Context) {
	k.forget(ctx)
	k.router = k.owed
	k.forget(ctx)
}

func (k *keeper) report(public netip.AddrPort) {
	if public != k.public {
		k.Logger.Debug("the port mapping has changed", "public", public)
		k.public = public
		k.Changed(public)
	}
}
