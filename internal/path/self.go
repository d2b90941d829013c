package path

import (
	"net/netip"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

const (
	maxLocal     = 8
	maxAddresses = 12
	// announcements of a change are sent, since nothing acknowledges them. A link
	// that is not direct repeats the news in every round of punching anyway.
	announcements = 3
)

// natKind is what a member can tell of its own NAT.
type natKind byte

const (
	likelyCone      natKind = iota // the node sees our socket's own port
	likelySymmetric                // it sees another
	cone                           // a second server sees the same port as the node
	symmetric                      // it sees another
)

// facts are what a member says of itself beside its addresses: three flags,
// above them its natKind, and above that one more flag.
type facts byte

const (
	isRelayOnly facts = 1 << iota
	isNotProbing
	isOnTCP
	natShift = iota

	isBrowser facts = 1 << (natShift + 2)
)

func (f facts) nat() natKind { return natKind(f >> natShift & 3) }

func (f facts) seemsSymmetric() bool { return f.nat() == likelySymmetric || f.nat() == symmetric }

func (r *Router) facts() facts {
	f := r.options | facts(r.nat())<<natShift
	if r.node.addr.TCP {
		f |= isOnTCP
	}
	return f
}

func (r *Router) relayOnly() bool { return r.options&isRelayOnly != 0 }

func (r *Router) nat() natKind {
	public, kind := r.node.public, likelySymmetric
	if r.relayOnly() || r.isBrowser() || slices.ContainsFunc(r.local, func(a netip.AddrPort) bool { return a.Port() == public.Port() }) {
		kind = likelyCone
	}
	for _, server := range r.servers {
		switch {
		case !server.seen.IsValid() || server.seen.Addr() != public.Addr(): // not through the same NAT
		case server.seen != public:
			return symmetric
		case server.addr.AddrPort.Addr() != r.node.addr.AddrPort.Addr():
			kind = cone
		}
	}
	return kind
}

// SetLocal replaces Config.Local.
func (r *Router) SetLocal(now time.Duration, local []netip.AddrPort) {
	local = local[:min(len(local), maxLocal)]
	if slices.Equal(local, r.local) {
		return
	}
	r.local = slices.Clone(local)
	r.Moved(now)
}

// Moved says that this machine is on another network, or may be.
func (r *Router) Moved(now time.Duration) {
	clear(r.probed) // only here, as the node's word that we have moved may be false
	r.moved(now)
	r.ask(now) // the node may see us elsewhere too
}

// SetMapped gives the address that our router forwards to the main socket, or
// zero for none.
func (r *Router) SetMapped(now time.Duration, mapped netip.AddrPort) {
	mapped = wire.Unmap(mapped)
	if mapped != r.mapped {
		r.mapped = mapped
		r.announce(now)
	}
}

// seenAt takes the address at which the node sees our carrier.
func (r *Router) seenAt(now time.Duration, public netip.AddrPort) {
	n := &r.node
	n.stats.Public = public
	old := n.public
	if n.addr.TCP || public == old {
		return
	}
	n.public = public
	if old.IsValid() {
		r.moved(now)
	}
	r.announce(now)
}

// moved starts every search afresh, since each hole went with the old address.
func (r *Router) moved(now time.Duration) {
	for i, server := range r.servers {
		r.servers[i] = stunServer{addr: server.addr, token: server.token}
	}
	for _, l := range r.links {
		l.retry(now)
	}
	r.announce(now)
}

// announce has our facts and names sent to every member.
func (r *Router) announce(now time.Duration) {
	for _, l := range r.links {
		l.holes.news = announcements
	}
	r.wake(now)
}

func (r *Router) hasIPv6() bool {
	return r.node.addr.AddrPort.Addr().Is6() || slices.ContainsFunc(r.local, func(a netip.AddrPort) bool { return a.Addr().Is6() })
}

// beside reports whether the node sees us at the same IPv4 address, or in the same IPv6 /64.
func (r *Router) beside(ip netip.Addr) bool {
	return wire.SourceOf(ip).Contains(r.node.stats.Public.Addr())
}

// mayShareLAN reports whether the node sees the member beside us, or a private address has answered.
func (l *link) mayShareLAN() bool {
	return l.r.beside(l.holes.observed().Addr()) || isPrivate(l.routes[direct].addr.AddrPort.Addr())
}

// sharedSpace is for carriers' NATs (RFC 6598), and is used by overlay networks too.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

func isPrivate(ip netip.Addr) bool { return ip.IsPrivate() || sharedSpace.Contains(ip) }

// appendAddresses appends the addresses at which we may be reached, likeliest first. The private ones are
// only for a neighbour, as RFC 8828 asks.
func (r *Router) appendAddresses(b []byte, neighbour bool) []byte {
	if r.relayOnly() {
		return b
	}
	names := make([]netip.AddrPort, 0, maxAddresses)
	add := func(a netip.AddrPort) {
		if a.IsValid() && (neighbour || !isPrivate(a.Addr()) || a == r.node.public) && len(names) < maxAddresses && !slices.Contains(names, a) {
			names = append(names, a)
			b = wire.AppendAddrPort(b, a)
		}
	}
	add(r.mapped)
	add(r.node.public) // for a member that cannot ask the node
	for _, a := range r.local {
		add(a)
	}
	for _, server := range r.servers {
		if server.seen.Addr() != r.node.public.Addr() { // another port there is open to that server alone
			add(server.seen)
		}
	}
	return b
}
