package live

import (
	"net/netip"
	"slices"

	"github.com/tandem/tandem/p2p"
)

// plug is a player's place on the network.
type plug struct {
	shape   p2p.Shaper // which the Stage gives only valid conditions
	address netip.AddrPort
	cut     []*plug // to which there is no direct path
}

// network keeps every player's emulator in line with the controls. It is under the Stage's lock.
type network struct {
	node       netip.AddrPort
	conditions p2p.Conditions
	plugs      []*plug
}

func (n *network) plugIn(p *plug) {
	n.plugs = append(n.plugs, p)
	n.apply()
}

// unplug silences a player for good, so that not even its goodbye gets out.
func (n *network) unplug(p *plug) {
	isIt := func(other *plug) bool { return other == p }
	n.plugs = slices.DeleteFunc(n.plugs, isIt)
	for _, other := range n.plugs {
		other.cut = slices.DeleteFunc(other.cut, isIt)
	}
	if p.shape != nil {
		_ = p.shape(p2p.Conditions{Loss: 1}, nil)
	}
	n.apply()
}

func (n *network) setCut(a, b *plug, cut bool) {
	for _, ends := range [][2]*plug{{a, b}, {b, a}} {
		from, to := ends[0], ends[1]
		from.cut = slices.DeleteFunc(from.cut, func(p *plug) bool { return p == to })
		if cut {
			from.cut = append(from.cut, to)
		}
	}
	n.apply()
}

// apply lists where each player may send, and not where it may not: a pair that is cut
// off would otherwise find its way round with fresh sockets.
func (n *network) apply() {
	for _, from := range n.plugs {
		open := []netip.AddrPort{n.node}
		for _, to := range n.plugs {
			if !slices.Contains(from.cut, to) {
				open = append(open, to.address)
			}
		}
		_ = from.shape(n.conditions, func(to netip.AddrPort) bool { return slices.Contains(open, to) })
	}
}
