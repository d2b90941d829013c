package p2ptest

import (
	"context"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/internal/sim"
)

// Peer is a Room on a simulated machine.
type Peer struct {
	*p2p.Room
	network *Network
	machine *sim.Machine
	world   *sim.World
	timer   *simnet.Timer
	loop    func() time.Duration
	err     error
}

// Loop makes f this peer's game loop, in place of any earlier one. It is called
// now, and again each time that the wait it returns has passed by the peer's own
// clock. A negative wait ends the loop.
func (p *Peer) Loop(f func() (wait time.Duration)) {
	p.loop = f
	p.timer.Reset(p.world.Now())
}

func (p *Peer) turn() {
	if p.machine.Off() || p.loop == nil {
		return
	}
	p.machine.NoteTurn()
	if wait := p.loop(); wait >= 0 {
		p.timer.Reset(p.machine.WorldTime(p.machine.Now() + wait))
	}
}

// Play runs the usual loop until the match ends or Advance fails. Before each
// Advance it asks input for each of the peer's seats, with the number of times that
// inputs have been taken so far. After it, it calls draw, unless that is nil, and Flush.
// Under Rules.NoRollback, game and input may be nil.
func (p *Peer) Play(game p2p.Game, input func(seat, n int) []byte, draw func(p2p.Tick)) {
	var seats []int
	gives := input != nil || !p.Rules().NoRollback
	if gives {
		seats = p.Seats()
	}
	inputs := make([][]byte, len(seats))
	taken := 0
	p.Loop(func() time.Duration {
		for i, seat := range seats {
			inputs[i] = input(seat, taken)
		}
		var tick p2p.Tick
		tick, p.err = p.Advance(game, inputs...)
		if p.err != nil {
			return -1
		}
		if tick.InputFrame >= 0 {
			taken++
		}
		if gives && slices.ContainsFunc(tick.Events, func(e p2p.Event) bool { return e.Type == p2p.Joined }) {
			seats = p.Seats()
			inputs = make([][]byte, len(seats))
		}
		if draw != nil {
			draw(tick)
		}
		p.Flush()
		if tick.Status == p2p.Ended {
			return -1
		}
		return tick.Next
	})
}

// Err returns the error of Advance that ended Play, if one did.
func (p *Peer) Err() error { return p.err }

// Freeze holds up the game's loop for a while. Its network keeps running.
func (p *Peer) Freeze(d time.Duration) { p.timer.Reset(p.world.Now() + d) }

// Wake is the Room's, and makes any Room that it joins the peer's own. Call it from the test, and not from a loop. A game that has
// rejoined needs a new call of Play.
func (p *Peer) Wake(ctx context.Context) (*p2p.Room, error) {
	room, err := p.Room.Wake(ctx)
	if err == nil && room != p.Room {
		p.Room = room
		p.machine = p.machine.Newest()
		p.loop = nil
		p.timer = p.world.NewTimer(p.turn)
		p.network.machines = append(p.network.machines, p.machine.Machine)
	}
	return room, err
}

// Kill switches the peer's machine off, with no word to the others.
func (p *Peer) Kill() { p.machine.Kill() }

// ResetStreams breaks the peer's reliable connections, losing what was under way.
func (p *Peer) ResetStreams() { p.machine.ResetStreams() }

// Renumber gives the peer's LAN a new public address, without telling the peer.
func (p *Peer) Renumber() { p.machine.Renumber() }

// Rebind makes the peer's router forget its mappings, as a restart does, and
// choose other ports.
func (p *Peer) Rebind() { p.machine.Rebind() }

// MoveTo takes the peer's machine to the LAN of another, which must be behind a NAT.
func (p *Peer) MoveTo(other *Peer) { p.machine.MoveTo(other.machine) }

// BlockUDP makes the peer's router drop all UDP, or pass it again.
func (p *Peer) BlockUDP(blocked bool) { p.machine.BlockUDP(blocked) }

// Epoch changes whenever the match goes on without someone, or under a new host. Its value is only
// for comparing. Peers with the same Epoch agree on every frame that they confirm. One that is left
// behind in an older epoch may confirm a few that the others never do.
func (p *Peer) Epoch() uint64 { return p.machine.Epoch() }
