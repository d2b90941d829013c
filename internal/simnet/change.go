package simnet

import (
	"maps"
	"net/netip"
	"slices"
	"time"
)

// Renumber gives the machine's LAN a new public address. Its NAT forgets every
// mapping, and packets to the old address are lost, those under way included.
func (m *Machine) Renumber() {
	r := m.router
	m.net.routers[r.ip-firstPublic] = nil
	r.forget(m.net.now + mappingLife)
	r.connect()
}

// Rebind makes the machine's NAT forget every mapping and keep its address. From
// then on even a cone gives each socket a random port.
func (m *Machine) Rebind() {
	r := m.router
	r.forget(m.net.now + mappingLife)
	r.outer = map[*socket]uint16{}
}

// MoveBeside takes the machine to the LAN of another, which must not be Public.
// Its sockets stay open, at a new Local address, and it loses its IPv6 address.
func (m *Machine) MoveBeside(other *Machine) {
	old, r := m.router, other.router
	maps.DeleteFunc(old.ports, func(_ uint16, s *socket) bool { return s.machine == m })
	m.plugInto(r)
	r.shared, m.firewall, m.dialer = true, nil, nil
	for _, number := range slices.Sorted(maps.Keys(m.sockets)) {
		r.ports[m.sockets[number].port] = m.sockets[number]
	}
	r.ports[m.main.port] = m.main
	m.net.Unshape(m, other)
	m.net.Unshape(other, m)
}

// BlockUDP stops all UDP through the machine's NAT, or lets it pass again.
func (m *Machine) BlockUDP(blocked bool) { m.router.blocked = blocked }

// TrackUnsolicited makes the machine's NAT remember a packet that nobody asked
// for, as Linux does unless its firewall drops it. Until that memory fades, a
// socket that sends to the packet's source cannot keep its port.
func (m *Machine) TrackUnsolicited() { m.router.taken = map[flowKey]time.Duration{} }

// MapPort makes the machine's NAT let anyone reach its main socket, and returns
// the address for that.
func (m *Machine) MapPort() netip.AddrPort {
	m.router.mapped = m.main
	return endpointAt(m.router.ip, m.main.port).addrPort()
}
