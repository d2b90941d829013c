package socket

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
)

// onlyIPv4 is a name whose IPv6 addresses can only have been made up by a DNS64 server, from
// onlyIPv4Addrs: RFC 7050.
const onlyIPv4 = "ipv4only.arpa."

var onlyIPv4Addrs = []netip.Addr{netip.AddrFrom4([4]byte{192, 0, 0, 170}), netip.AddrFrom4([4]byte{192, 0, 0, 171})}

// NAT64 is the prefix at which a network without IPv4 offers the IPv4 internet. The zero value
// translates nothing.
type NAT64 struct{ Prefix netip.Prefix }

// FindNAT64 asks DNS for the prefix, if this machine has a default route for IPv6 and none for IPv4.
// It fails only if DNS has not answered, for which it waits a second.
func FindNAT64(ctx context.Context) (NAT64, error) { return system.nat64(ctx) }

func (r resolver) nat64(ctx context.Context) (NAT64, error) {
	if r.routed(anywhere4) || !r.routed(anywhere6) {
		return NAT64{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, extraLookup)
	defer cancel()
	ips, err := r.lookUp(ctx, "ip6", onlyIPv4)
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return NAT64{}, nil
	}
	for _, ip := range ips {
		for _, bits := range [...]int{96, 64, 56, 48, 40, 32} {
			n := NAT64{netip.PrefixFrom(ip, bits).Masked()}
			if ip.Is6() && !ip.Is4In6() && ip.IsGlobalUnicast() && slices.Contains(onlyIPv4Addrs, n.extract(ip)) {
				return n, nil
			}
		}
	}
	return NAT64{}, err
}

// place returns where byte i of an IPv4 address lies: after the prefix, but never in byte 8 (RFC 6052, 2.2).
func (n NAT64) place(i int) int {
	start := n.Prefix.Bits() / 8
	if start <= 8 && start+i >= 8 {
		return start + i + 1
	}
	return start + i
}

func (n NAT64) embed(ip netip.Addr) netip.Addr {
	v6 := n.Prefix.Addr().As16()
	for i, b := range ip.As4() {
		v6[n.place(i)] = b
	}
	return netip.AddrFrom16(v6)
}

// extract undoes embed, and returns zero for an address that it cannot have made.
func (n NAT64) extract(ip netip.Addr) netip.Addr {
	v4, v6 := [4]byte{}, ip.As16()
	for i := range v4 {
		v4[i] = v6[n.place(i)]
	}
	if n.embed(netip.AddrFrom4(v4)) != ip {
		return netip.Addr{}
	}
	return netip.AddrFrom4(v4)
}

// translatable leaves out this machine and its LAN, which are not beyond the translator.
func translatable(ip netip.Addr) bool { return ip.Is4() && ip.IsGlobalUnicast() && !ip.IsPrivate() }

// To6 returns the address to send to, in order to reach a.
func (n NAT64) To6(a netip.AddrPort) netip.AddrPort {
	if !n.Prefix.IsValid() || !translatable(a.Addr()) {
		return a
	}
	return netip.AddrPortFrom(n.embed(a.Addr()), a.Port())
}

// To4 undoes To6.
func (n NAT64) To4(a netip.AddrPort) netip.AddrPort {
	if !n.Prefix.Contains(a.Addr()) {
		return a
	}
	if ip := n.extract(a.Addr()); translatable(ip) {
		return netip.AddrPortFrom(ip, a.Port())
	}
	return a
}

// Translate returns the addresses in the form that To4 or To6 gives. It leaves out repeats, since DNS64
// gives a name's address in both.
func Translate(addrs []netip.AddrPort, form func(netip.AddrPort) netip.AddrPort) (translated []netip.AddrPort) {
	for _, a := range addrs {
		if !slices.Contains(translated, form(a)) {
			translated = append(translated, form(a))
		}
	}
	return translated
}

// translation is a Socket's NAT64, and the address that this machine had when it was found.
type translation struct {
	NAT64
	source netip.Addr
}

// NAT64 returns the translator through which s sends to IPv4 addresses. It reports what comes back as
// from those, so that its user sees one IPv4 internet on any network.
func (s *Socket) NAT64() NAT64 { return s.translation.Load().NAT64 }

// FollowNAT64 brings NAT64 up to date. It asks DNS once on each network that has only IPv6, or until
// that answers.
func (s *Socket) FollowNAT64(ctx context.Context) {
	var source netip.Addr
	if bound := s.LocalAddr().Addr(); bound.Is6() && !bound.IsLoopback() && !sourceFor(anywhere4).IsValid() {
		source = sourceFor(anywhere6)
	}
	switch source {
	case s.translation.Load().source:
	case netip.Addr{}:
		s.translation.Store(new(translation))
	default:
		if found, err := FindNAT64(ctx); err == nil {
			s.translation.Store(&translation{found, source})
		}
	}
}
