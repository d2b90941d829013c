package online

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/portmap"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/wake"
)

const (
	// localPoll can be slow, since the relay carries a match through a roam
	// meanwhile. Each system has its own way to announce a change, and some need cgo.
	localPoll = time.Second
	// stunLookup is how long a player waits for servers that the match can do without.
	stunLookup = time.Second
)

// followLocal tells the router when this machine's addresses change, and signals
// moved if an IPv4 one has: IPv6 addresses come and go behind the same router.
func (e *endpoint) followLocal(node netip.Addr, known []netip.AddrPort, moved chan<- struct{}) {
	for ticks := time.Tick(localPoll); ; {
		select {
		case <-e.ctx.Done():
			return
		case <-ticks:
		}
		local := socket.LocalAddrs(e.socket, node)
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
		if !slices.Equal(only4(local), only4(known)) {
			wake.Signal(moved)
		}
		known = local
		e.Lock()
		e.router.SetLocal(e.Now(), local)
		e.Unlock()
	}
}

func only4(addrs []netip.AddrPort) []netip.AddrPort {
	return slices.DeleteFunc(slices.Clone(addrs), func(a netip.AddrPort) bool { return !a.Addr().Is4() })
}

// mapsPort is false for a node on loopback, whose members are all on this machine.
func (n Network) mapsPort(node netip.Addr) bool {
	return n.PortMapping && !n.RelayOnly && !node.IsLoopback()
}

func (e *endpoint) mapPort(moved <-chan struct{}) {
	portmap.Keep(e.ctx, portmap.Config{
		Port: e.socket.LocalAddr().Port(), Moved: moved, Logger: e.player.Logger,
		Changed: func(public netip.AddrPort) {
			e.Lock()
			defer e.Unlock()
			e.router.SetMapped(e.Now(), public)
		},
	})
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
