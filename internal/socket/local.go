package socket

import (
	"net"
	"net/netip"
	"slices"
)

// These are reserved for documentation, so only a default route leads to them.
var (
	anywhere4 = netip.MustParseAddr("192.0.2.1")
	anywhere6 = netip.MustParseAddr("2001:db8::1")
)

// LocalAddrs returns the addresses at which another member may reach s, IPv4 first. As in mode 2 of
// RFC 8828, they are those of the interface that leads to the node, so a VPN hides all others. With a node
// on loopback, every member is on this machine, and only loopback is offered.
func LocalAddrs(s *Socket, node netip.Addr) []netip.AddrPort {
	bound, node := s.LocalAddr(), node.Unmap()
	var ips []netip.Addr
	switch {
	case !bound.Addr().IsUnspecified():
		if bound.Addr().IsLoopback() == node.IsLoopback() {
			ips = append(ips, bound.Addr())
		}
	case node.IsLoopback() && node.Is4():
		ips = append(ips, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	case node.IsLoopback():
		ips = append(ips, netip.IPv6Loopback())
	default:
		ips = routedAddrs(s.NAT64().To6(netip.AddrPortFrom(node, 0)).Addr())
	}
	var addrs []netip.AddrPort
	for _, ip := range ips {
		if ip.Is4() || bound.Addr().Is6() {
			addrs = append(addrs, netip.AddrPortFrom(ip, bound.Port()))
		}
	}
	return addrs
}

// routedAddrs returns the address from which we reach the node, and the default route's of the other IP
// family if that is on the same interface.
func routedAddrs(node netip.Addr) []netip.Addr {
	source := sourceFor(node)
	if !source.IsValid() {
		return nil
	}
	anywhere := anywhere6
	if node.Is6() {
		anywhere = anywhere4
	}
	ips, other := []netip.Addr{source}, sourceFor(anywhere)
	for _, a := range Adapters() {
		if slices.Contains(a.Addrs, source) && slices.Contains(a.Addrs, other) {
			ips = append(ips, other)
		}
	}
	slices.SortFunc(ips, netip.Addr.Compare)
	return ips
}

// sourceFor asks the system which of our addresses it would send from. It sends nothing.
func sourceFor(to netip.Addr) netip.Addr {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(to, 9)))
	if err != nil {
		return netip.Addr{}
	}
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
}

// InterfaceAddrs returns the addresses of this machine that another could reach,
// IPv4 first.
func InterfaceAddrs() []netip.Addr {
	var ips []netip.Addr
	for _, a := range Adapters() {
		ips = append(ips, a.Addrs...)
	}
	slices.SortStableFunc(ips, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return ips
}

// Adapter is a network interface that is running.
type Adapter struct {
	net.Interface
	Addrs   []netip.Addr // that another machine could reach
	Default bool         // a default route leaves by it
}

// Adapters returns as much as the system tells. Where a sandbox hides the interfaces, as Android's does, each default route's
// address stands as an adapter of its own: nothing says that the two are on one interface, and a VPN may carry only one.
func Adapters() []Adapter {
	sources := []netip.Addr{sourceFor(anywhere4), sourceFor(anywhere6)}
	all, err := listedAdapters()
	if err != nil {
		all = adaptersWithoutNetlink()
	}
	for _, source := range sources {
		listed := false
		for i := range all {
			if slices.Contains(all[i].Addrs, source) {
				all[i].Default, listed = true, true
			}
		}
		if !listed && source.IsGlobalUnicast() {
			all = append(all, Adapter{Addrs: []netip.Addr{source}, Default: true})
		}
	}
	return all
}

func listedAdapters() (all []Adapter, err error) {
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagRunning == 0 {
			continue
		}
		var ips []netip.Addr
		addrs, _ := i.Addrs()
		for _, a := range addrs {
			// Private addresses count as global unicast; link-local ones do not.
			if p, err := netip.ParsePrefix(a.String()); err == nil && p.Addr().IsGlobalUnicast() {
				ips = append(ips, p.Addr().Unmap())
			}
		}
		all = append(all, Adapter{Interface: i, Addrs: ips})
	}
	return all, err
}
