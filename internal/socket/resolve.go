package socket

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/wire"
)

// extraLookup is how long an answer is awaited that would only add to the addresses in hand. RFC 8305
// waits less, as it can let a late answer into the race.
const extraLookup = time.Second

// resolver is what Resolve needs of the system.
type resolver struct {
	lookUp func(ctx context.Context, network, host string) ([]netip.Addr, error)
	routed func(netip.Addr) bool
}

var system = resolver{
	lookUp: func(ctx context.Context, network, host string) ([]netip.Addr, error) {
		return net.DefaultResolver.LookupNetIP(ctx, network, host)
	},
	routed: func(ip netip.Addr) bool { return sourceFor(ip).IsValid() },
}

// Resolve looks a host up, and returns at most wire.MaxNodeAddrs addresses in the order in which to try
// them. As in RFC 8305 the families take turns, and what has no route comes last. But IPv4 leads:
// nearly every player has it, so the addresses that the node sees for a room's members are of one
// family. The unspecified address, which a node prints when it listens on all, means this machine.
func Resolve(ctx context.Context, host string, port uint16) ([]netip.AddrPort, error) {
	return system.resolve(ctx, host, port)
}

// LookUp returns all of a host's addresses. It asks DNS only about a name.
func LookUp(ctx context.Context, host string) ([]netip.Addr, error) { return system.addrs(ctx, host) }

func (r resolver) resolve(ctx context.Context, host string, port uint16) ([]netip.AddrPort, error) {
	ips, err := r.addrs(ctx, host)
	if err != nil {
		return nil, fmt.Errorf("cannot look up %q: check its spelling, and that this machine is online: %w", host, err)
	}
	var routed, unrouted []netip.Addr
	for _, ip := range ips {
		ip = ip.Unmap()
		if ip.IsUnspecified() {
			ip = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		}
		if r.routed(ip) {
			routed = append(routed, ip)
		} else {
			unrouted = append(unrouted, ip)
		}
	}
	var addrs []netip.AddrPort
	for _, ip := range slices.Concat(alternate(routed), alternate(unrouted)) {
		if a := netip.AddrPortFrom(ip, port); len(addrs) < wire.MaxNodeAddrs && !slices.Contains(addrs, a) {
			addrs = append(addrs, a)
		}
	}
	return addrs, nil
}

// addrs asks for each family apart, since some DNS servers never answer about one.
func (r resolver) addrs(ctx context.Context, host string) (ips []netip.Addr, err error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		ips []netip.Addr
		err error
	}
	answers := make(chan answer, 2)
	for _, network := range [...]string{"ip4", "ip6"} {
		go func() {
			defer guard.Catch()
			ips, err := r.lookUp(ctx, network, host)
			answers <- answer{ips, err}
		}()
	}
	first := <-answers
	if slices.ContainsFunc(first.ips, r.routed) {
		defer time.AfterFunc(extraLookup, cancel).Stop()
	}
	second := <-answers
	if first.err != nil && second.err != nil {
		return nil, first.err
	}
	return slices.Concat(first.ips, second.ips), nil
}

// alternate has the families take turns, and keeps the order within each.
func alternate(ips []netip.Addr) (mixed []netip.Addr) {
	v4 := slices.DeleteFunc(slices.Clone(ips), netip.Addr.Is6)
	v6 := slices.DeleteFunc(slices.Clone(ips), netip.Addr.Is4)
	for i := range max(len(v4), len(v6)) {
		for _, family := range [...][]netip.Addr{v4, v6} {
			if i < len(family) {
				mixed = append(mixed, family[i])
			}
		}
	}
	return mixed
}
