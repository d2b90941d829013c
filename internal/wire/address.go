package wire

import (
	"encoding/binary"
	"net/netip"
)

// AddrPortSize is the size of an address on the wire:
//
//	[16 IPv6, or IPv4 mapped into it][2 port]
//
// Port 0 stands for no address.
const AddrPortSize = 18

// MaxNodeAddrs is how many of a node's addresses are tried.
const MaxNodeAddrs = 8

// AppendAddrPort appends a, without its zone.
func AppendAddrPort(b []byte, a netip.AddrPort) []byte {
	ip := a.Addr().As16()
	return binary.BigEndian.AppendUint16(append(b, ip[:]...), a.Port())
}

// AddrPortFrom undoes AppendAddrPort.
func AddrPortFrom(b [AddrPortSize]byte) netip.AddrPort {
	port := binary.BigEndian.Uint16(b[16:])
	if port == 0 {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(netip.AddrFrom16([16]byte(b[:16])).Unmap(), port)
}

// Unmap turns an IPv4-mapped IPv6 address into the IPv4 one, so that each address has one form.
func Unmap(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }
