package online

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/link"
	"github.com/tandem/tandem/internal/rendezvous"
)

const (
	// localPoll can be slow, since the relay carries a match through a roam
	// meanwhile. No system-wide notice of a change exists without cgo.
	localPoll = time.Second
	// stunLookup is how long a player waits for servers that the match can do without.
	stunLookup = time.Second
)

// followLocal tells the router when this machine's addresses change.
func (e *endpoint) followLocal(node netip.Addr, known []netip.AddrPort) {
	for ticks := time.Tick(localPoll); ; {
		select {
		case <-e.ctx.Done():
			return
		case <-ticks:
		}
		local := link.LocalAddrs(e.socket, node)
		if slices.Equal(local, known) {
			continue
		}
		e.player.Logger.Debug("this machine's addresses have changed")
		var gone []netip.Addr
		for _, a := range known {
			if !slices.Contains(local, a) {
				gone = append(gone, a.Addr())
			}
		}
		e.socket.Lose(gone)
		known = local
		e.Lock()
		e.router.SetLocal(e.Now(), local)
		e.Unlock()
	}
}

// resolveSTUN gives one address for each server that has one.
func (e *endpoint) resolveSTUN(ctx context.Context, servers []rendezvous.Address) []netip.AddrPort {
	ctx, cancel := context.WithTimeout(ctx, stunLookup)
	defer cancel()
	found := make([]netip.AddrPort, len(servers))
	var lookups sync.WaitGroup
	for i, server := range servers {
		lookups.Go(func() {
			if addrs, err := server.Resolve(ctx); err == nil {
				found[i] = addrs[0]
			} else {
				e.player.Logger.Warn("going on without a STUN server", "error", err)
			}
		})
	}
	lookups.Wait()
	return slices.DeleteFunc(found, func(a netip.AddrPort) bool { return !a.IsValid() })
}

// reachable keeps the addresses of the families that a socket at listen has, if there are any.
func reachable(addrs []netip.AddrPort, listen netip.AddrPort) []netip.AddrPort {
	same := slices.IndexFunc(addrs, func(a netip.AddrPort) bool { return a.Addr().Is4() == listen.Addr().Is4() })
	if anywhere(listen) || same < 0 {
		return addrs
	}
	return addrs[same : same+1]
}
