package soak

import (
	"time"

	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/p2p"
)

// process is a machine on the loopback network.
type process struct {
	network *loopback
	cable   *cable
	room    *p2p.Room
	timer   *simnet.Timer
	loop    func() time.Duration
	err     error

	match    int // that the game is in
	epoch    uint64
	replaced bool // by a room that has joined anew on the same cable
}

func newProcess(l *loopback, c *cable, room *p2p.Room) *process {
	p := &process{network: l, cable: c, room: room}
	p.timer = l.timers.NewTimer(p.turn)
	p.follow(p2p.Tick{})
	return p
}

func (p *process) Loop(f func() time.Duration) {
	p.loop = f
	p.Freeze(0)
}

func (p *process) turn() {
	if p.loop == nil {
		return
	}
	if wait := p.loop(); wait >= 0 {
		p.Freeze(wait)
	}
}

func (p *process) Play(game p2p.Game, input func(seat, n int) []byte, draw func(p2p.Tick)) {
	taken := 0
	p.Loop(func() time.Duration {
		var inputs [][]byte
		for _, seat := range p.room.Seats() {
			inputs = append(inputs, input(seat, taken))
		}
		var tick p2p.Tick
		tick, p.err = p.room.Advance(game, inputs...)
		if p.err != nil {
			return -1
		}
		if tick.InputFrame >= 0 {
			taken++
		}
		p.follow(tick)
		draw(tick)
		p.room.Flush()
		if tick.Status == p2p.Ended {
			return -1
		}
		return tick.Next
	})
}

// follow makes an epoch from the world's view, which is taken under the same lock as the tick. The roster itself
// may have moved on since. A view changes with every barrier that leaves someone out.
func (p *process) follow(tick p2p.Tick) {
	for _, e := range tick.Events {
		if e.Type == p2p.Started {
			p.match = p.room.Lobby().Match
		}
	}
	view := p.room.Owners().View()
	p.epoch = uint64(view.Lineage)<<32 | uint64(p.match)<<24 | uint64(view.Number)
}

func (p *process) Epoch() uint64 { return p.epoch }

func (p *process) Err() error { return p.err }

func (p *process) Freeze(d time.Duration) { p.timer.Reset(p.network.Now() + d) }

// Kill leaves the room open, with nothing getting out.
func (p *process) Kill() {
	p.loop = nil
	if !p.replaced {
		p.network.unplug(p.cable)
	}
}
