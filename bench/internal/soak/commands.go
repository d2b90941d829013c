package soak

import (
	"errors"
	"fmt"

	"github.com/tandem/tandem/p2p"
)

// sendCommands now and then sends a few. The referee checks that they are stepped once and in order.
func (r *run) sendCommands(p *player) {
	// A host passes large commands on to every member, so a crowd is sent fewer.
	seconds := max(1, len(r.players)/10)
	if !r.commands || r.calm || r.rng.IntN(seconds*p.Rules().TickRate) > 0 {
		return
	}
	for range pick(r, 1, 1, 3) {
		size := pick(r, 8, 8, 40, 127, 128, 1500)
		if r.rng.IntN(10*p.Rules().Players) == 0 {
			size = pick(r, 16<<10, p2p.MaxCommand)
		}
		r.sendCommand(p, size)
	}
}

// sendCommand reports whether the room has accepted one.
func (r *run) sendCommand(p *player, size int) bool {
	seats := p.Seats()
	if !r.commands || len(seats) == 0 || p.tick.Status == p2p.Waiting || p.tick.Status == p2p.Ended {
		return false
	}
	err := p.game.SendCommand(p.SendCommand, pick(r, seats...), size)
	if !errors.Is(err, p2p.ErrBacklog) && !errors.Is(err, p2p.ErrUsage) && !errors.Is(err, p2p.ErrClosed) {
		r.fail(p, err)
	}
	return err == nil
}

// probeCommands sends one for each seat. A player that sees those stepped has lost no earlier ones.
func (r *run) probeCommands(p *player) {
	for _, seat := range p.Seats() {
		if r.commands {
			_ = p.game.SendCommand(p.SendCommand, seat, 8) // if none is taken, none is expected
		}
	}
}

func checkCommands(p *player) error {
	if n := p.game.Lacks(p.game); n > 0 {
		return fmt.Errorf("its last %d commands were never stepped", n)
	}
	return nil
}
