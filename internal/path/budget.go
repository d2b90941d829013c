package path

import "net/netip"

const (
	// maxPools is two whole series, for a member whose port changes during the first.
	maxPools = 2 * len(shortTTLs)
	// maxProbed is how many addresses may leave probing unanswered. No other is
	// probed then, since to forget one would let it be probed again.
	maxProbed = maxLinks
)

// probing counts the punches and pools that an IP address has had since it last answered. It
// belongs to the address and not to a link: a member can move away and back, or
// leave and return, and a node can say that it has.
type probing struct{ punches, pools int }

// probing returns what the member's address has had.
func (s *search) probing() probing {
	l := s.link
	had, known := l.r.probed[l.holes.observed().Addr()]
	if !known && len(l.r.probed) >= maxProbed {
		return probing{punches: maxScan, pools: maxPools}
	}
	return had
}

func (s *search) spend(punches, pools int) {
	had := s.probing()
	s.link.r.probed[s.link.holes.observed().Addr()] = probing{had.punches + punches, had.pools + pools}
}

// mayProbe keeps a node on the internet from having our own LAN scanned.
func (r *Router) mayProbe(ip netip.Addr) bool {
	node := r.node.addr.AddrPort.Addr()
	return !ip.IsLoopback() && (!ip.IsPrivate() || node.IsPrivate())
}
