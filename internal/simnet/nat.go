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
	net    *Network
	kind   NAT
	ip     uint32
	first  *Machine
	shared bool // by several machines

	ports     map[uint16]*socket // sockets' own ports, and those that Symmetric drew
	flows     map[flowKey]*flow
	nextSweep time.Duration
}

// flowKey is a socket's own port above a remote endpoint, less the parts of
// the endpoint that this kind of NAT does not tell apart.
type flowKey uint64

type flow struct {
	port    uint16 // as the internet sees it
	expires time.Duration
}

func (r *router) key(s *socket, remote endpoint) flowKey {
	switch r.kind {
	case FullCone:
		remote = 0
	case AddressRestricted:
		remote = endpointAt(remote.ip(), 0)
	}
	return flowKey(s.port)<<48 | flowKey(remote)
}

// outbound notes a datagram leaving s, and returns its source as the internet
// sees it.
func (r *router) outbound(s *socket, to endpoint) (source endpoint, ok bool) {
	switch r.kind {
	case Public:
		return endpointAt(r.ip, s.port), true
	case UDPBlocked:
		return 0, false
	}
	now, key := r.net.now, r.key(s, to)
	if now >= r.nextSweep {
		r.forget(now)
		r.nextSweep = now + mappingLife
	}
	f := r.flows[key]
	if f == nil || now >= f.expires {
		if f = r.open(s, key); f == nil {
			return 0, false
		}
	}
	f.expires = now + mappingLife
	return endpointAt(r.ip, f.port), true
}

// open starts a flow in place of an expired one or none. It returns nil when
// the ports have run out.
func (r *router) open(s *socket, key flowKey) *flow {
	f := &flow{port: s.port}
	if r.kind == Symmetric {
		if f.port = r.claim(s); f.port == 0 {
			return nil
		}
		if old := r.flows[key]; old != nil {
			delete(r.ports, old.port)
		}
	}
	r.flows[key] = f
	return f
}

// inbound returns the socket that a datagram from the internet reaches, or nil.
func (r *router) inbound(from endpoint, port uint16) *socket {
	s := r.ports[port]
	if s == nil || r.kind == Public {
		return s
	}
	if f := r.flows[r.key(s, from)]; f != nil && f.port == port && r.net.now < f.expires {
		return s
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
		if f.expires <= by && r.kind == Symmetric {
			delete(r.ports, f.port)
		}
		return f.expires <= by
	})
}

// connect takes the next public address.
func (r *router) connect() {
	r.ip = firstPublic + uint32(len(r.net.routers))
	r.net.routers = append(r.net.routers, r)
}
