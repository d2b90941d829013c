// Package opponent is a match on a simulated clock, for the benchmarks of the side-car and the library. A real room steps
// nothing when it is called early, so it cannot be timed back to back. Here the caller lets each tick pass, and the room has an
// opponent whose every input comes eight frames late and unforeseen.
package opponent

import (
	"context"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

const (
	tick = time.Second / 60
	// checksum is that of every state, on both sides.
	checksum = 0x9f2c41d07be3a655
)

// Simulation is the network of one such match.
type Simulation struct{ network *p2ptest.Network }

// New returns one that has no room yet.
func New() *Simulation { return &Simulation{p2ptest.New(1, p2p.Conditions{Delay: 7*tick + tick/2})} }

// Tick lets one pass.
func (s *Simulation) Tick() { s.network.Run(tick) }

// Host stands in for p2p.Host.
func (s *Simulation) Host(_ context.Context, options p2p.Options, rules p2p.Rules) (*p2p.Room, error) {
	host, err := s.network.Host(p2ptest.Machine{NAT: p2ptest.Public}, options, rules)
	if err != nil {
		return nil, err
	}
	opponent, err := s.network.Join(p2ptest.Machine{NAT: p2ptest.Public}, options, host.Code())
	if err != nil {
		return nil, err
	}
	input := make([]byte, 4)
	opponent.Loop(func() time.Duration {
		input[0]++
		_, requests, err := opponent.Plan(input)
		for _, request := range requests {
			if request.Do == p2p.DoSave && err == nil {
				err = opponent.Saved(request.Frame, checksum)
			}
		}
		if err != nil {
			return -1
		}
		return tick
	})
	return host.Room, nil
}
