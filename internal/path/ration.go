package path

import "net/netip"

const (
	// maxFans is two whole series, for a member whose port changes during the first.
	maxFans = 2 * len(shortTTLs)
	// maxRations is how many addresses may leave probing unanswered. No other is
	// probed then, since to forget one would let it be probed again.
	maxRations = maxLinks
)

// ration is the probing that an IP address has had since it last answered. It
// belongs to the address and not to a link: a member can move away and back, or
// leave and return, and a node can say that it has.
type ration struct{ punches, fans int }

// ration returns what the member's address has had.
func (l *link) ration() ration {
	had, known := l.r.rations[l.observed().Addr()]
	if !known && len(l.r.rations) >= maxRations {
		return ration{punches: maxSpray, fans: maxFans}
	}
	return had
}

func (l *link) spend(punches, fans int) {
	had := l.ration()
	l.r.rations[l.observed().Addr()] = ration{had.punches + punches, had.fans + fans}
}

// mayProbe keeps a node on the internet from having our own LAN scanned.
func (r *Router) mayProbe(ip netip.Addr) bool {
	node := r.node.addr.AddrPort.Addr()
	return !ip.IsLoopback() && (!ip.IsPrivate() || node.IsPrivate())
}
