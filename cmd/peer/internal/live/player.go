package live

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tandem/tandem/cmd/peer/internal/arena"
	"github.com/tandem/tandem/cmd/peer/internal/web"
	"github.com/tandem/tandem/p2p"
)

// Rules are those of a room that starts at once, and that anyone may join or leave.
func Rules(seats int) p2p.Rules {
	return p2p.Rules{Players: seats, MinPlayers: 1, TickRate: arena.TickRate, OnSilence: p2p.Continue}
}

// Player is one peer's game. It is a web.Source.
type Player struct {
	room       *p2p.Room
	peer, seat int
	world      *arena.Game
	game       p2p.Game
	bot        *arena.Bot   // plays while no page does; nil to stand still
	reports    *linkReports // nil on a Stage, which can ask every room

	pad    padState
	screen atomic.Pointer[web.Screen]
	notes  *notes
}

// NewPlayer plays one seat of a room whose game is arena.FilledName.
func NewPlayer(room *p2p.Room) *Player {
	p := newPlayer(room, new(notes))
	p.game, p.reports = arena.Filled{Game: p.world}, new(linkReports)
	return p
}

func newPlayer(room *p2p.Room, notes *notes) *Player {
	world := arena.New(room.Rules().Players)
	p := &Player{room: room, peer: room.Peer(), seat: room.Seats()[0], world: world, game: world, notes: notes}
	p.publish(p2p.Tick{Status: p2p.Waiting})
	return p
}

// Run plays until ctx is done or the peer is out of the room, and says which.
func (p *Player) Run(ctx context.Context) error {
	var input []byte
	for {
		if err := p.room.Wait(ctx); err != nil {
			return err
		}
		now := time.Now()
		pad, held := p.pad.read(now)
		if !held && p.bot != nil {
			pad = p.bot.Play(p.world)
		}
		input = pad.Append(input[:0])
		tick, err := p.room.Advance(p.game, input)
		if err != nil {
			return err
		}
		if tick.InputFrame >= 0 {
			p.pad.taken(pad)
		}
		p.publish(tick)
		p.notes.follow(p.room, tick.Events)
		if p.reports != nil {
			p.reports.exchange(now, p.room)
		}
	}
}

func (p *Player) publish(tick p2p.Tick) {
	screen := web.Draw(p.peer, p.seat, tick, p.world)
	p.screen.Store(&screen)
}

// Screens implements web.Source.
func (p *Player) Screens() []web.Screen { return []web.Screen{*p.screen.Load()} }

// Overview implements web.Source.
func (p *Player) Overview() web.Overview {
	o := web.Describe(web.Play, p.room)
	o.Links, o.Notes = append(o.Links, p.reports.links(o.Members)...), p.notes.latest()
	return o
}

// Do implements web.Source.
func (p *Player) Do(order web.Order) error {
	if order.Do != web.DoPad {
		return errors.New("only peer demo --web takes that order")
	}
	p.pad.hold(time.Now(), order.Pad)
	return nil
}
