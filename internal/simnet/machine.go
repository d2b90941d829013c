package simnet

import (
	"net/netip"

	"github.com/tandem/tandem/internal/wire"
)

// Machine is one computer on the network. It is a wire.Sender.
type Machine struct {
	net     *Network
	index   int
	router  *router
	receive func(from wire.Addr, datagram []byte)
	removed bool

	main    *socket
	sockets map[uint16]*socket // the others, by number
	dialer  *socket            // the source of its TCP connections; nil before the first
	links   []*link            // outgoing, by the other machine's index
}

type socket struct {
	machine *Machine
	number  uint16
	port    uint16
}

// Add puts a machine on a LAN of its own, behind the given kind of NAT. The
// receiver may overwrite the datagram, and must not keep it.
func (n *Network) Add(nat NAT, receive func(from wire.Addr, datagram []byte)) *Machine {
	r := &router{net: n, kind: nat, ports: map[uint16]*socket{}, flows: map[flowKey]*flow{}}
	r.connect()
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
	m := &Machine{net: n, index: len(n.machines), router: r, receive: receive, sockets: map[uint16]*socket{}}
	m.main = m.bind(0)
	n.machines = append(n.machines, m)
	return m
}

// Local is the address of the main socket on its LAN. For a Public machine it
// is the public address, at which it also accepts TCP.
func (m *Machine) Local() netip.AddrPort { return m.local(m.main).addrPort() }

// Renumber gives the machine's LAN a new public address. Its NAT forgets every
// mapping, and packets to the old address are lost, those under way included.
func (m *Machine) Renumber() {
	r := m.router
	m.net.routers[r.ip-firstPublic] = nil
	r.forget(m.net.now + mappingLife)
	r.connect()
}

// Remove switches the machine off for good. What it has already sent still
// arrives.
func (m *Machine) Remove() { m.removed = true }

func (m *Machine) local(s *socket) endpoint {
	if m.router.kind == Public {
		return endpointAt(m.router.ip, s.port)
	}
	return endpointAt(firstLAN+uint32(m.index), s.port)
}

func (m *Machine) socket(number uint16) *socket {
	if number == 0 {
		return m.main
	}
	if m.sockets[number] == nil {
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
