package simnet

import (
	"fmt"
	"maps"
	"time"
)

// NAT is what stands between a machine and the internet. None hairpins: a
// packet from a LAN to its own public address is lost.
type NAT uint8

// The cone kinds keep a socket's port number, and differ in whom they let in.
const (
	Public            NAT = iota // no NAT
	FullCone                     // anyone
	AddressRestricted            // the addresses that the socket has sent to
	PortRestricted               // the addresses and ports that it has sent to
	Symmetric                    // as PortRestricted, with a random port for each destination
	UDPBlocked                   // only TCP leaves the LAN
)

func (k NAT) String() string {
	names := [...]string{"public", "full-cone", "address-restricted", "port-restricted", "symmetric", "udp-blocked"}
	if int(k) < len(names) {
		return names[k]
	}
	return fmt.Sprintf("NAT(%d)", k)
}

// mappingLife is how long a NAT remembers a flow after its last outgoing
// packet. It is Linux's default, and about the shortest in common use.
const mappingLife = 30 * time.Second

// router is one public address, and the LAN behind it. A Public machine has
// one to itself, which lets everything through.
type router struct {
	net     *Network
	kind    NAT
	ip      uint32
	first   *Machine
	shared  bool // by several machines
	blocked bool
	mapped  *socket // anyone may reach it at its own port

	ports     map[uint16]*socket // sockets' own ports, and those drawn for them
	outer     map[*socket]uint16 // a cone's ports; nil while it keeps the sockets' own
	flows     map[flowKey]*flow
	taken     map[flowKey]time.Duration // by unsolicited packets, until when; nil if they leave no trace
	nextSweep time.Duration
}

func (n *Network) newRouter(kind NAT) *router {
	r := &router{net: n, kind: kind, blocked: kind == UDPBlocked, ports: map[uint16]*socket{}, flows: map[flowKey]*flow{}}
	r.connect()
	return r
}

// flowKey is a socket's own port above a remote endpoint, less the parts of
// the endpoint that this kind of NAT does not tell apart.
type flowKey uint64

type flow struct {
	port    uint16 // as the internet sees it
	drawn   bool   // the port is this flow's alone
	expires time.Duration
}

func (r *router) key(s *socket, remote endpoint) flowKey {
	switch r.kind {
	case FullCone:
		remote = 0
	case AddressRestricted:
		remote = endpointAt(remote.ip(), 0)
	}
	return keyOf(s.port, remote)
}

func keyOf(port uint16, remote endpoint) flowKey { return flowKey(port)<<48 | flowKey(remote) }

// outbound notes a datagram leaving s, and returns its source as the internet
// sees it.
func (r *router) outbound(s *socket, to endpoint) (source endpoint, ok bool) {
	switch {
	case r.blocked:
		return 0, false
	case r.kind == Public:
		return endpointAt(r.ip, s.port), true
	}
	now, key := r.net.now, r.key(s, to)
	if now >= r.nextSweep {
		r.forget(now)
		r.nextSweep = now + mappingLife
	}
	f := r.flows[key]
	if f == nil || now >= f.expires {
		f = r.open(s, to)
		if f == nil {
			return 0, false
		}
	}
	f.expires = now + mappingLife
	return endpointAt(r.ip, f.port), true
}

// open starts a flow in place of an expired one or none. It returns nil when
// the ports have run out.
func (r *router) open(s *socket, to endpoint) *flow {
	f := &flow{port: s.port}
	if r.outer != nil && r.kind != Symmetric {
		if r.outer[s] == 0 {
			r.outer[s] = r.claim(s)
		}
		f.port = r.outer[s]
	}
	if r.kind == Symmetric || r.net.now < r.taken[keyOf(f.port, to)] {
		f.port, f.drawn = r.claim(s), true
		for f.port != 0 && r.net.now < r.taken[keyOf(f.port, to)] {
			delete(r.ports, f.port)
			f.port = r.claim(s)
		}
	}
	if f.port == 0 {
		return nil
	}
	r.replace(r.key(s, to), f)
	return f
}

func (r *router) replace(key flowKey, f *flow) {
	if old := r.flows[key]; old != nil && old.drawn {
		delete(r.ports, old.port)
	}
	r.flows[key] = f
}

// inbound returns the socket that a datagram from the internet reaches, or nil.
func (r *router) inbound(from endpoint, port uint16) *socket {
	s, now := r.ports[port], r.net.now
	switch {
	case r.blocked:
		return nil
	case r.kind == Public:
		return s
	case s != nil:
		key := r.key(s, from)
		if f := r.flows[key]; f != nil && f.port == port && now < f.expires {
			return s
		}
		if s == r.mapped && port == s.port {
			r.replace(key, &flow{port: port, expires: now + mappingLife})
			return s
		}
	}
	if r.taken != nil {
		r.taken[keyOf(port, from)] = now + mappingLife
	}
	return nil
}

// claim gives s a random free port, or 0 if there is none.
func (r *router) claim(s *socket) uint16 {
	for len(r.ports) < portCount {
		if port := uint16(firstPort + r.net.rng.IntN(portCount)); r.ports[port] == nil {
			r.ports[port] = s
			return port
		}
	}
	return 0
}

// forget drops the flows that will have expired by the given time.
func (r *router) forget(by time.Duration) {
	maps.DeleteFunc(r.flows, func(_ flowKey, f *flow) bool {
		if f.expires <= by && f.drawn {
			delete(r.ports, f.port)
		}
		return f.expires <= by
	})
	maps.DeleteFunc(r.taken, func(_ flowKey, until time.Duration) bool { return until <= by })
}

// connect takes the next public address.
func (r *router) connect() {
	r.ip = firstPublic + uint32(len(r.net.routers))
	r.net.routers = append(r.net.routers, r)
}
