package native

import (
	"net/netip"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/portmap"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/wake"
	"github.com/tandem/tandem/p2p/internal/driver"
)

// localPoll can be slow, since the relay carries a match through a roam
// meanwhile. Each system has its own way to announce a change, and some need cgo.
const localPoll = time.Second

// followLocal tells the router when this machine's addresses change, and signals
// moved if an IPv4 one has: IPv6 addresses come and go behind the same router.
func (e *endpoint) followLocal(node netip.Addr, known []netip.AddrPort, reopened <-chan struct{}, moved chan<- struct{}) {
	for ticks := time.Tick(localPoll); ; {
		select {
		case <-e.Life.Done():
			return
		case <-ticks:
		case <-reopened:
		}
		e.socket.FollowNAT64(e.Life)
		local := socket.LocalAddrs(e.socket, node)
		if slices.Equal(local, known) {
			continue
		}
		e.logger.Debug("this machine's addresses have changed")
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
		e.Loop.Router.SetLocal(e.Now(), local)
		e.Unlock()
	}
}

func only4(addrs []netip.AddrPort) []netip.AddrPort {
	return slices.DeleteFunc(slices.Clone(addrs), func(a netip.AddrPort) bool { return !a.Addr().Is4() })
}

// mapsPort is false for a node on loopback, whose members are all on this machine.
func mapsPort(c driver.Config, node netip.Addr) bool {
	return c.PortMapping && !c.RelayOnly && !node.IsLoopback()
}

func (e *endpoint) mapPort(moved <-chan struct{}) {
	portmap.Keep(e.Life, portmap.Config{
		Port: e.socket.LocalAddr().Port(), Moved: moved, Logger: e.logger,
		Changed: func(public netip.AddrPort) {
			e.Lock()
			defer e.Unlock()
			e.Loop.Router.SetMapped(e.Now(), public)
		},
	})
}
