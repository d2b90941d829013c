package socket

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
)

// Resolve looks a host up, and returns one address of each IP family that it has. IPv4 comes first:
// nearly every player has it, so the addresses that the node sees for a room's members are of one
// family. The unspecified address, which a node prints when it listens on all, means this machine.
func Resolve(ctx context.Context, host string, port uint16) ([]netip.AddrPort, error) {
	ips, err := LookUp(ctx, host)
	if err != nil {
		return nil, fmt.Errorf("cannot look up %q: check its spelling, and that this machine is online: %w", host, err)
	}
	return onePerFamily(ips, port), nil
}

// LookUp returns all of a host's addresses. It asks DNS only about a name.
func LookUp(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

func onePerFamily(ips []netip.Addr, port uint16) (addrs []netip.AddrPort) {
	for _, ip := range ips {
		ip = ip.Unmap()
		if ip.IsUnspecified() {
			ip = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		}
		addrs = append(addrs, netip.AddrPortFrom(ip, port))
	}
	family := func(a, b netip.AddrPort) int { return a.Addr().BitLen() - b.Addr().BitLen() }
	slices.SortStableFunc(addrs, family)
	return slices.CompactFunc(addrs, func(a, b netip.AddrPort) bool { return family(a, b) == 0 })
}
