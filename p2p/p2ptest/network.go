package p2ptest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/internal/sim"
)

// Network is a simulated internet with one rendezvous node.
type Network struct {
	world    *sim.World
	machines []*simnet.Machine
	shaped   map[[2]*simnet.Machine]emulate.Conditions
}

// New returns a network on which every link, each way, has these conditions. Their rate
// and queue are those of each peer's two Lines; the node has no limit.
// Like Shape, it panics if they are out of range.
func New(seed uint64, c p2p.Conditions) *Network {
	n := &Network{shaped: map[[2]*simnet.Machine]emulate.Conditions{}}
	n.world = sim.NewWorld(seed, checked(c))
	n.machines = append(n.machines, n.world.Node)
	return n
}

func checked(c p2p.Conditions) emulate.Conditions {
	if err := emulate.Conditions(c).Validate(); err != nil {
		panic(fmt.Sprintf("p2ptest: %v", err))
	}
	return emulate.Conditions(c)
}

// Machine describes the computer of a peer. The zero value is a usual one at home.
type Machine struct {
	_ [0]func() // rules out == and unkeyed literals, so that any field can be added

	NAT NAT
	// Beside puts it on that peer's LAN, behind the same router, in place of NAT.
	// Routers do not hairpin.
	Beside *Peer
	// IPv6 gives it an IPv6 address too, behind a firewall. The node has none.
	IPv6 bool
	// Tracking makes its router remember packets that nobody asked for, as some
	// Linux routers do, which spoils the port for plain hole punching.
	Tracking bool
	// ClockRate is 1.01 for a clock that runs 1% fast. The default is 1.
	ClockRate float64
}

// NAT is the kind of router in front of a machine.
type NAT int

// The kinds of NAT.
const (
	PortRestricted    NAT = iota // lets in only the addresses and ports that the machine has sent to
	Public                       // no router at all
	FullCone                     // lets anyone in at a port that is in use
	AddressRestricted            // lets in any port of an address that the machine has sent to
	Symmetric                    // gives each destination another port
	UDPBlocked                   // only TCP leaves the LAN
)

var nats = map[NAT]simnet.NAT{
	PortRestricted: simnet.PortRestricted, Public: simnet.Public, FullCone: simnet.FullCone,
	AddressRestricted: simnet.AddressRestricted, Symmetric: simnet.Symmetric, UDPBlocked: simnet.UDPBlocked,
}

// Host is p2p.Host on a new machine. Of the options, Network, Rendezvous, Listen and Emulate
// have no effect, any STUN servers stand for one that answers, and every router
// grants PortMapping.
func (n *Network) Host(m Machine, options p2p.Options, rules p2p.Rules) (*Peer, error) {
	return n.enter(m, options, func(o p2p.Options) (*p2p.Room, error) { return p2p.Host(context.Background(), o, rules) })
}

// Join is p2p.Join on a new machine.
func (n *Network) Join(m Machine, options p2p.Options, code string) (*Peer, error) {
	return n.enter(m, options, func(o p2p.Options) (*p2p.Room, error) { return p2p.Join(context.Background(), o, code) })
}

func (n *Network) enter(m Machine, o p2p.Options, wayIn func(p2p.Options) (*p2p.Room, error)) (*Peer, error) {
	nat, known := nats[m.NAT]
	if rate := cmp.Or(m.ClockRate, 1); !known || !(rate >= 0.5 && rate <= 2) {
		return nil, fmt.Errorf("%w machine with NAT %d and clock rate %v: choose one of the kinds of NAT, and a rate from 0.5 to 2", p2p.ErrInvalid, m.NAT, m.ClockRate)
	}
	setup := sim.Setup{NAT: nat, Rate: cmp.Or(m.ClockRate, 1), IPv6: m.IPv6, Tracking: m.Tracking}
	if m.Beside != nil {
		setup.Beside = m.Beside.machine
	}
	machine := n.world.NewMachine(setup)
	n.machines = append(n.machines, machine.Machine)
	o.Network = machine
	room, err := wayIn(o)
	if err != nil {
		return nil, err
	}
	p := &Peer{Room: room, network: n, machine: machine, world: n.world}
	p.timer = n.world.NewTimer(p.turn)
	return p, nil
}

// Now is the virtual time since New.
func (n *Network) Now() time.Duration { return n.world.Now() }

// Run lets virtual time pass.
func (n *Network) Run(d time.Duration) { n.world.Run(d) }

// RunUntil lets time pass until done is true, or the limit has passed, and reports
// whether it is.
func (n *Network) RunUntil(done func() bool, limit time.Duration) bool {
	return n.world.RunUntil(done, limit)
}

// Shape sets the conditions of the direct link from one peer to another. A nil peer
// is the node. A Loss of 1 cuts that direction. A Rate limits this link alone, and not a Line.
func (n *Network) Shape(from, to *Peer, c p2p.Conditions) {
	link := [2]*simnet.Machine{n.machine(from), n.machine(to)}
	n.shaped[link] = checked(c)
	n.world.Shape(link[0], link[1], n.shaped[link])
}

func (n *Network) machine(p *Peer) *simnet.Machine {
	if p == nil {
		return n.world.Node
	}
	return p.machine.Machine
}

// Partition cuts these peers off from the node and from all other peers. They still
// reach each other directly.
func (n *Network) Partition(peers ...*Peer) {
	cut := emulate.Conditions{Loss: 1}
	for _, outside := range n.machines {
		if slices.ContainsFunc(peers, func(p *Peer) bool { return n.machine(p) == outside }) {
			continue
		}
		for _, p := range peers {
			n.world.Shape(n.machine(p), outside, cut)
			n.world.Shape(outside, n.machine(p), cut)
		}
	}
}

// Heal undoes every Partition. What Shape has set stays.
func (n *Network) Heal() {
	for _, from := range n.machines {
		for _, to := range n.machines {
			c, shaped := n.shaped[[2]*simnet.Machine{from, to}]
			if shaped {
				n.world.Shape(from, to, c)
			} else {
				n.world.Unshape(from, to)
			}
		}
	}
}

// DropLarger loses every packet of more than so many bytes, IP and UDP headers
// included, that goes straight from one peer to another. At 60 a direct path
// answers probes and drops most inputs. Zero ends it.
func (n *Network) DropLarger(bytes int) {
	const headers = 28
	n.world.Filter(func(from, to *simnet.Machine, datagram []byte) bool {
		return bytes == 0 || headers+len(datagram) <= bytes || from == n.world.Node || to == n.world.Node
	})
}

// Sent counts what one peer has sent straight to another, or to the node if that is
// nil. Lost packets count, and so do 28 bytes of IP and UDP header on each.
func (n *Network) Sent(from, to *Peer) (packets, bytes int) {
	t := n.world.Sent(n.machine(from), n.machine(to))
	return t.Packets, t.Bytes
}

// KillNode switches the rendezvous node off for good.
func (n *Network) KillNode() { n.world.Node.Remove() }

// After calls f once so much virtual time has passed. Like a peer's loop, f must not
// make time pass itself.
func (n *Network) After(d time.Duration, f func()) { n.world.After(d, f) }
