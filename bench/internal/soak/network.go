package soak

import (
	"context"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// network is what a seed is played on. Its calls are those of p2ptest.Network, and belong to one goroutine.
type network interface {
	Now() time.Duration
	RunUntil(done func() bool, limit time.Duration) bool
	After(d time.Duration, f func())
	Host(p2ptest.Machine, p2p.Options, p2p.Rules) (peer, error)
	Join(m p2ptest.Machine, options p2p.Options, code string) (peer, error)
	// Wake returns a peer with another Room if this one had to join anew.
	Wake(peer) (peer, error)
	// Cut takes one direction of a link down, or brings it back. A nil machine is the node.
	Cut(from, to machine, down bool)
	KillNode()
}

// machine runs one room's game loop, as a p2ptest.Peer does.
type machine interface {
	Play(game p2p.Game, input func(seat, n int) []byte, draw func(p2p.Tick))
	Loop(func() (wait time.Duration))
	Err() error
	Freeze(time.Duration)
	Kill()
	Epoch() uint64
}

// peer is a room and the machine that it is on.
type peer struct {
	*p2p.Room
	machine
}

// lineage names the peer's side of any splits.
func (p peer) lineage() uint64 { return p.Epoch() >> 32 }

// simulated gives the peer's router and lines, which it has only in a simulation.
func (p peer) simulated() *p2ptest.Peer {
	simulated, _ := p.machine.(*p2ptest.Peer)
	return simulated
}

// simulation is the network in virtual time.
type simulation struct {
	*p2ptest.Network
	link p2p.Conditions
}

func entered(p *p2ptest.Peer, err error) (peer, error) {
	if err != nil {
		return peer{}, err
	}
	return peer{p.Room, p}, nil
}

func (s simulation) Host(m p2ptest.Machine, options p2p.Options, rules p2p.Rules) (peer, error) {
	return entered(s.Network.Host(m, options, rules))
}

func (s simulation) Join(m p2ptest.Machine, options p2p.Options, code string) (peer, error) {
	return entered(s.Network.Join(m, options, code))
}

func (simulation) Wake(p peer) (peer, error) {
	woken := *p.simulated()
	_, err := woken.Wake(context.Background())
	return entered(&woken, err)
}

func (s simulation) Cut(from, to machine, down bool) {
	c := s.link
	if down {
		c = p2p.Conditions{Loss: 1}
	}
	s.Shape(peer{machine: from}.simulated(), peer{machine: to}.simulated(), c)
}
