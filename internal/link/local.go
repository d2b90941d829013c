package link

import (
	"net"
	"net/netip"
	"slices"
)

// maxLocalAddrs keeps a machine with many virtual interfaces from having its
// peers probe them all.
const maxLocalAddrs = 8

// LocalAddrs returns the addresses at which a neighbour may reach s, IPv4
// first. With a node on loopback, every member is on this machine, and only
// loopback is offered.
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
		ips = InterfaceAddrs()
	}
	var addrs []netip.AddrPort
	for _, ip := range ips {
		if len(addrs) < maxLocalAddrs && (ip.Is4() || bound.Addr().Is6()) {
			addrs = append(addrs, netip.AddrPortFrom(ip, bound.Port()))
		}
	}
	return addrs
}

// InterfaceAddrs returns the addresses of this machine that another could reach,
// IPv4 first. It ignores errors: where a sandbox hides the interfaces, the
// address that the node sees still serves.
func InterfaceAddrs() []netip.Addr {
	var ips []netip.Addr
	interfaces, _ := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagRunning == 0 {
			continue
		}
		addrs, _ := i.Addrs()
		for _, a := range addrs {
			// Private addresses count as global unicast; link-local ones do not.
			if p, err := netip.ParsePrefix(a.String()); err == nil && p.Addr().IsGlobalUnicast() {
				ips = append(ips, p.Addr().Unmap())
			}
		}
	}
	slices.SortStableFunc(ips, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return ips
}

func unmap(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }
