package simnet

import (
	"net/netip"

	"github.com/tandem/tandem/internal/wire"
)

// Machine is one computer on the network. It is a wire.Sockets.
type Machine struct {
	net      *Network
	index    int
	lanIP    uint32
	router   *router
	firewall *router // in front of its IPv6 address; nil if it has none
	receive  func(from wire.Addr, datagram []byte)
	removed  bool

	main       *socket
	sockets    map[uint16]*socket // the others, by number
	maxSockets int
	dialer     *socket // the source of its TCP connections; nil before the first
	links      []*link // outgoing, by the other machine's index
	up, down   Line
}

type socket struct {
	machine *Machine
	number  uint16
	port    uint16
	closed  bool
}

// Add puts a machine on a LAN of its own, behind the given kind of NAT. The
// receiver may overwrite the datagram, and must not keep it.
func (n *Network) Add(nat NAT, receive func(from wire.Addr, datagram []byte)) *Machine {
	r := n.newRouter(nat)
	r.first = n.add(r, receive)
	return r.first
}

// AddBeside puts a machine on the LAN of another, behind the same NAT. The two
// reach each other at their Local addresses, with next to no delay and no loss
// unless Shape says otherwise. A Public machine has no LAN, so its neighbour is
// just another Public machine.
func (n *Network) AddBeside(other *Machine, receive func(from wire.Addr, datagram []byte)) *Machine {
	if other.router.kind == Public {
		return n.Add(Public, receive)
	}
	other.router.shared = true
	return n.add(other.router, receive)
}

func (n *Network) add(r *router, receive func(wire.Addr, []byte)) *Machine {
	m := &Machine{net: n, index: n.machines, receive: receive, sockets: map[uint16]*socket{}, maxSockets: portCount}
	n.machines++
	for _, l := range []*Line{&m.up, &m.down} {
		l.net = n
		l.Set(n.conditions.Bottleneck())
	}
	m.plugInto(r)
	m.main = m.bind(0)
	return m
}

func (m *Machine) plugInto(r *router) {
	m.router, m.lanIP = r, firstLAN+uint32(len(m.net.lan))
	m.net.lan = append(m.net.lan, m)
}

// Local is the address of the main socket on its LAN. For a Public machine it
// is the public address, at which it also accepts TCP.
func (m *Machine) Local() netip.AddrPort { return m.local(m.main).addrPort() }

// AddIPv6 gives the machine an IPv6 address, and returns its main socket there.
// Unless the machine is Public, a firewall lets only answers in. It carries no TCP.
func (m *Machine) AddIPv6() netip.AddrPort {
	kind := PortRestricted
	if m.router.kind == Public || m.router.kind == UDPBlocked {
		kind = m.router.kind
	}
	f := m.net.newRouter(kind)
	f.ip |= mark6
	f.first = m
	f.ports = m.router.ports
	m.firewall = f
	return endpointAt(f.ip, m.main.port).addrPort()
}

// LimitSockets makes it fail to open more than so many sockets beside the main one.
func (m *Machine) LimitSockets(limit int) { m.maxSockets = limit }

// Sockets is how many are open beside the main one.
func (m *Machine) Sockets() int { return len(m.sockets) }

// Release closes a socket other than the main one.
func (m *Machine) Release(number uint16) {
	if s := m.sockets[number]; s != nil {
		s.closed = true
		delete(m.sockets, number)
		delete(m.router.ports, s.port)
	}
}

// Remove switches the machine off for good. What it has already sent still
// arrives.
func (m *Machine) Remove() { m.removed = true }

func (m *Machine) local(s *socket) endpoint {
	if m.router.kind == Public {
		return endpointAt(m.router.ip, s.port)
	}
	return endpointAt(m.lanIP, s.port)
}

// socket returns nil if it cannot be opened.
func (m *Machine) socket(number uint16) *socket {
	if number == 0 {
		return m.main
	}
	if m.sockets[number] == nil && len(m.sockets) < m.maxSockets {
		m.sockets[number] = m.bind(number)
	}
	return m.sockets[number]
}

// bind picks a port that is free on the whole LAN, so that a cone NAT can
// always keep it.
func (m *Machine) bind(number uint16) *socket {
	s := &socket{machine: m, number: number}
	s.port = m.router.claim(s)
	return s
}
