package simnet

import (
	"time"

	"github.com/tandem/tandem/internal/emulate"
)

const headerBytes = emulate.HeaderBytes

var onLAN = emulate.Conditions{Delay: 250 * time.Microsecond}

// Traffic counts datagrams, and their bytes with 28 for IP and UDP on each.
type Traffic struct{ Packets, Bytes int }

// link is one direction between two machines.
type link struct {
	hop
	sent    Traffic
	dialled endpoint // where the sender's TCP connection starts, if it has one
}

// Shape sets the conditions from one machine to another, for what is sent from
// now on. A Loss of 1 cuts that direction, TCP included. A Rate limits this link alone.
func (n *Network) Shape(from, to *Machine, c emulate.Conditions) { from.linkTo(to).set(n, c) }

// Unshape undoes Shape.
func (n *Network) Unshape(from, to *Machine) { n.Shape(from, to, from.usualTo(to)) }

func (m *Machine) usualTo(to *Machine) emulate.Conditions {
	if m.router == to.router {
		return onLAN
	}
	return m.net.conditions.Unlimited()
}

// Sent is all that one machine has sent to any address of another, whether or
// not it arrived.
func (n *Network) Sent(from, to *Machine) Traffic { return from.linkTo(to).sent }

func (m *Machine) linkTo(to *Machine) *link {
	for len(m.links) <= to.index {
		m.links = append(m.links, nil)
	}
	if m.links[to.index] == nil {
		m.links[to.index] = new(link)
		m.links[to.index].set(m.net, m.usualTo(to))
	}
	return m.links[to.index]
}
