package lab

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"syscall"
)

const (
	// A frame on a tap begins with the header that openTap asks for, and Ethernet's.
	tapHeader      = 10
	ethernetHeader = 14
	// translatedSubnet is where the LAN's hosts appear once their packets are IPv4.
	translatedSubnet = 64
)

var be = binary.BigEndian

// serveNAT64 translates UDP and TCP as in RFC 7915, on an interface that leads nowhere else. The
// router's NAT then treats them like any IPv4.
func (r *Router) serveNAT64() {
	r.t.Helper()
	r.ip(`link add nat64 up arp off gso_max_segs 1 type veth peer name translator
		link set translator up
		route add %v dev nat64
		route add 192.168.%d.0/24 dev nat64`, r.config.NAT64, translatedSubnet)
	tap := r.openTap("translator")
	r.t.Cleanup(func() { tap.Close() })
	prefix, lan := r.config.NAT64.Addr().As16(), r.lan6(0).As16()
	go func() {
		for buf := make([]byte, frameRoom); ; {
			size, err := tap.Read(buf)
			if err != nil && !errors.Is(err, syscall.ENETDOWN) {
				return
			}
			const start = tapHeader + ethernetHeader
			if kind, packet := translate(buf[start:max(size, start)], prefix[:12], lan[:15]); packet != nil {
				_, _ = tap.Write(slices.Concat(make([]byte, tapHeader), buf[tapHeader:start-2], be.AppendUint16(nil, kind), packet))
			}
		}
	}()
}

// translate returns a packet of the other family and its EtherType, or nil.
func translate(p, prefix, lan []byte) (uint16, []byte) {
	carried := func(protocol byte) bool { return protocol == syscall.IPPROTO_UDP || protocol == syscall.IPPROTO_TCP }
	switch {
	case len(p) >= 48 && p[0]>>4 == 6 && carried(p[6]):
		addrs := slices.Concat([]byte{192, 168, translatedSubnet, p[23]}, p[36:40])
		header := append([]byte{0x45, 0, 0, 0, 0, 0, 0x40, 0, p[7], p[6], 0, 0}, addrs...)
		be.PutUint16(header[2:], uint16(len(p)-20))
		be.PutUint16(header[10:], checksum(header))
		return syscall.ETH_P_IP, append(header, summed(p[40:], p[6], addrs)...)
	case len(p) >= 28 && p[0] == 0x45 && carried(p[9]):
		addrs := slices.Concat(prefix, p[12:16], lan, p[19:20])
		header := append([]byte{0x60, 0, 0, 0, 0, 0, p[9], p[8]}, addrs...)
		be.PutUint16(header[4:], uint16(len(p)-20))
		return syscall.ETH_P_IPV6, append(header, summed(p[20:], p[9], addrs)...)
	}
	return 0, nil
}

// summed gives a UDP or TCP segment the checksum for its new addresses.
func summed(segment []byte, protocol byte, addrs []byte) []byte {
	field := segment[6:]
	if protocol == syscall.IPPROTO_TCP {
		field = segment[16:]
	}
	clear(field[:2])
	be.PutUint16(field, checksum(slices.Concat(addrs, be.AppendUint16([]byte{0, protocol}, uint16(len(segment))), segment)))
	return segment
}

// checksum is that of RFC 1071, and never zero, which UDP reserves.
func checksum(b []byte) uint16 {
	sum := 0
	for i, x := range b {
		sum += int(x) << (8 - i%2*8)
	}
	return uint16(0xffff - sum%0xffff)
}

// Translated returns the address that DNS64 gives for an IPv4 one, on the LAN of a router with NAT64.
func (c Config) Translated(ip netip.Addr) netip.Addr {
	return netip.AddrFrom16([16]byte(append(c.NAT64.Addr().AsSlice()[:12], ip.AsSlice()...)))
}
