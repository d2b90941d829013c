package simnet

import (
	"encoding/binary"
	"net/netip"
)

// Addresses are handed out in order and never reused, so each is an index.
const (
	firstPublic = 198<<24 | 18<<16 | 1 // 198.18.0.1: set aside for benchmarks, and not private
	firstLAN    = 10<<24 | 2           // 10.0.0.2
	firstPort   = 1024
	portCount   = 1<<16 - firstPort
)

// endpoint is an address and a port in 48 bits: a cheap map key.
type endpoint uint64

// An IPv6 address is prefix6 and 32 bits, of which mark6 is set. No IPv4 address
// that is handed out has that bit.
const mark6 = 1 << 29

var prefix6 = netip.MustParsePrefix("2001:db8::/96")

func endpointAt(ip uint32, port uint16) endpoint { return endpoint(ip)<<16 | endpoint(port) }

// endpointOf gives the zero endpoint, which leads nowhere, for a foreign address.
func endpointOf(a netip.AddrPort) endpoint {
	ip := a.Addr().As16()
	e := endpointAt(binary.BigEndian.Uint32(ip[12:]), a.Port())
	if a.Addr().Is4() && !e.is6() || prefix6.Contains(a.Addr()) && e.is6() {
		return e
	}
	return 0
}

func (e endpoint) ip() uint32   { return uint32(e >> 16) }
func (e endpoint) port() uint16 { return uint16(e) }
func (e endpoint) is6() bool    { return e.ip()&mark6 != 0 }

func (e endpoint) addrPort() netip.AddrPort {
	ip := prefix6.Addr().As16()
	binary.BigEndian.PutUint32(ip[12:], e.ip())
	if e.is6() {
		return netip.AddrPortFrom(netip.AddrFrom16(ip), e.port())
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(ip[12:])), e.port())
}

func (n *Network) routerAt(e endpoint) *router {
	if i := e.ip()&^mark6 - firstPublic; i < uint32(len(n.routers)) && n.routers[i] != nil && n.routers[i].ip == e.ip() {
		return n.routers[i]
	}
	return nil
}

// machineAt finds whom a packet to e is meant for, reachable or not. A port
// that leads nowhere is put down to the first machine behind that address.
func (n *Network) machineAt(e endpoint) *Machine {
	if i := e.ip() - firstLAN; i < uint32(len(n.lan)) {
		return n.lan[i]
	}
	r := n.routerAt(e)
	if r == nil {
		return nil
	}
	if r.shared {
		if s := r.ports[e.port()]; s != nil {
			return s.machine
		}
	}
	return r.first
}
