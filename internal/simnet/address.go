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

// endpoint is an IPv4 address and a port in 48 bits: a cheap map key.
type endpoint uint64

func endpointAt(ip uint32, port uint16) endpoint { return endpoint(ip)<<16 | endpoint(port) }

// endpointOf gives the zero endpoint, which leads nowhere, for all but IPv4.
func endpointOf(a netip.AddrPort) endpoint {
	if !a.Addr().Is4() {
		return 0
	}
	ip := a.Addr().As4()
	return endpointAt(binary.BigEndian.Uint32(ip[:]), a.Port())
}

func (e endpoint) ip() uint32   { return uint32(e >> 16) }
func (e endpoint) port() uint16 { return uint16(e) }

func (e endpoint) addrPort() netip.AddrPort {
	var ip [4]byte
	binary.BigEndian.PutUint32(ip[:], e.ip())
	return netip.AddrPortFrom(netip.AddrFrom4(ip), e.port())
}

func (n *Network) routerAt(e endpoint) *router {
	if i := e.ip() - firstPublic; i < uint32(len(n.routers)) {
		return n.routers[i]
	}
	return nil
}

// machineAt finds whom a packet to e is meant for, reachable or not. A port
// that leads nowhere is put down to the first machine behind that address.
func (n *Network) machineAt(e endpoint) *Machine {
	if i := e.ip() - firstLAN; i < uint32(len(n.machines)) {
		return n.machines[i]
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
