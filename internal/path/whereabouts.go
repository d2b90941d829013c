package path

import (
	"net/netip"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// NodeAddr returns where our node is, and whether it has stopped answering there.
func (r *Router) NodeAddr(now time.Duration) (addr netip.AddrPort, silent bool) {
	return r.node.addr.AddrPort, r.node.lost(now)
}

// DirectAddr returns the address at which a member has answered us directly, if there is one.
func (r *Router) DirectAddr(id wire.ID) (_ netip.Addr, ok bool) {
	l := r.byID[id]
	if l == nil || l.active != direct {
		return netip.Addr{}, false
	}
	return l.routes[direct].addr.AddrPort.Addr(), true
}
