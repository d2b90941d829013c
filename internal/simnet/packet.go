package simnet

import (
	"math"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// header is what decides where a packet ends up.
type header struct {
	from, to endpoint
	lan      *router  // set if it never leaves that LAN
	lastHop  bool     // it reaches the far NAT, and no further
	tcp      *Machine // set if it is on a connection to that machine
	line     *Line    // the downlink that it has yet to cross, if any
}

// packet is a datagram under way. Packets are reused, timer and buffer too.
type packet struct {
	header
	timer *Timer
	data  []byte
}

// Send sends a copy of the datagram, unless it is above wire.MaxDatagram. Each
// number in to.Socket is a socket of its own, opened on first use.
//
// With to.TCP it goes to a Public machine's Local address, or back to where
// such a datagram came from. Those arrive once and in order, and loss shows as
// delay, unless a queue overflows.
func (m *Machine) Send(to wire.Addr, datagram []byte) { m.SendShort(to, datagram, math.MaxInt) }

// SendShort is Send for a datagram that lasts for so many hops. Each NAT is one,
// and SetHops gives those in between.
func (m *Machine) SendShort(to wire.Addr, datagram []byte, ttl int) {
	s := m.socket(to.Socket)
	if m.removed || s == nil {
		return
	}
	n := m.net
	h := header{to: endpointOf(to.AddrPort)}
	routed := false
	if to.AddrPort.Addr().Is6() && m.firewall == nil {
		return
	}
	target := n.machineAt(h.to)
	if !to.TCP {
		// Even a datagram to nobody opens a mapping.
		routed = m.routeUDP(&h, s, target, ttl)
	} else if target != nil {
		routed = m.routeTCP(&h, target)
	}
	if target == nil {
		return
	}
	l := m.linkTo(target)
	l.sent.Packets++
	l.sent.Bytes += headerBytes + len(datagram)
	if n.filter != nil && !n.filter(m, target, datagram) {
		return
	}
	if !routed || len(datagram) > wire.MaxDatagram {
		return
	}

	bytes := headerBytes + len(datagram)
	exits := [2]time.Duration{n.now}
	copies := 1
	if h.lan == nil {
		h.line = &target.down
		exits, copies = m.up.carry(bytes, to.TCP)
	}
	for _, exit := range exits[:copies] {
		arrivals, copies := l.cross(exit, bytes, to.TCP)
		for _, at := range arrivals[:copies] {
			n.schedule(h, datagram, at)
		}
	}
}

func (m *Machine) routeUDP(h *header, s *socket, target *Machine, ttl int) (ok bool) {
	r := m.router
	switch {
	case h.to.is6():
		r = m.firewall
	case target != nil && target.router == r:
		h.from, h.lan = m.local(s), r
		return h.to.ip() == target.local(target.main).ip()
	}
	if r.kind != Public {
		ttl--
	}
	if ttl < 1 {
		return false
	}
	h.from, ok = r.outbound(s, h.to)
	h.lastHop = ttl == m.net.hops+1
	return ok && ttl > m.net.hops
}

func (m *Machine) routeTCP(h *header, target *Machine) bool {
	h.tcp = target
	if target.router.kind != Public || h.to != target.local(target.main) {
		h.from = m.local(m.main)
		return h.to == target.linkTo(m).dialled
	}
	if m.dialer == nil {
		m.dialer = m.bind(0)
	}
	h.from = endpointAt(m.router.ip, m.dialer.port)
	m.linkTo(target).dialled = h.from
	return true
}

func (n *Network) schedule(h header, datagram []byte, arrives time.Duration) {
	if len(n.spare) == 0 {
		p := &packet{data: make([]byte, 0, wire.MaxDatagram)}
		p.timer = n.NewTimer(func() {
			n.arrive(p)
			n.spare = append(n.spare, p)
		})
		n.spare = append(n.spare, p)
	}
	p := n.spare[len(n.spare)-1]
	n.spare = n.spare[:len(n.spare)-1]
	p.header = h
	p.data = append(p.data[:0], datagram...)
	p.timer.Reset(arrives)
}

// arrive takes a packet through the downlink, if that is still ahead of it.
func (n *Network) arrive(p *packet) {
	exits, copies := [2]time.Duration{n.now}, 1
	if line := p.line; line != nil {
		p.line = nil
		exits, copies = line.carry(headerBytes+len(p.data), p.tcp != nil)
	}
	if copies == 1 && exits[0] == n.now {
		n.deliver(p)
		return
	}
	for _, at := range exits[:copies] {
		n.schedule(p.header, p.data, at)
	}
}

func (n *Network) deliver(p *packet) {
	s := n.destination(p.header)
	if s == nil || s.machine.removed || s.machine.receive == nil {
		return
	}
	s.machine.receive(wire.Addr{AddrPort: p.from.addrPort(), Socket: s.number, TCP: p.tcp != nil}, p.data)
}

// destination asks the NAT on arrival, not on departure. That is what lets two
// probes that cross on the way both get in.
func (n *Network) destination(h header) *socket {
	var s *socket
	switch r := n.routerAt(h.to); {
	case h.lan != nil:
		s = h.lan.ports[h.to.port()]
		if s != nil && s.machine.local(s) != h.to {
			return nil
		}
	case r == nil:
	case h.tcp != nil:
		s = h.tcp.main
	default:
		s = r.inbound(h.from, h.to.port())
		if h.lastHop && r.kind != Public {
			return nil
		}
	}
	if s == nil || s.closed || s == s.machine.dialer {
		return nil
	}
	return s
}
