package stun

import "net/netip"

// MappedAddress decodes a successful answer into m, and returns the address at which the server has seen us.
func MappedAddress(datagram []byte, m *Message) (netip.AddrPort, bool) {
	if Decode(datagram, m) != nil || m.Type != BindingSuccess {
		return netip.AddrPort{}, false
	}
	// The library slices the value before it checks its length.
	if v, err := m.Get(AttrXORMappedAddress); err != nil || len(v) != 4+4 && len(v) != 4+16 {
		return netip.AddrPort{}, false
	}
	var mapped XORMappedAddress
	if mapped.GetFrom(m) != nil {
		return netip.AddrPort{}, false
	}
	ip, ok := netip.AddrFromSlice(mapped.IP)
	return netip.AddrPortFrom(ip.Unmap(), uint16(mapped.Port)), ok
}
