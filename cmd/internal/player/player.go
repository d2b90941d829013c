package player

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/internal/view"
	"github.com/tandem/tandem/p2p"
)

// Rules are those of a room that starts at once, and that anyone may join or leave.
func Rules(seats int) p2p.Rules {
	return p2p.Rules{Players: seats, MinPlayers: 1, TickRate: arena.TickRate, OnSilence: p2p.Continue}
}

// seatless is the name of a member that only keeps the room open.
const seatless = "The server"

// Player is one peer's game. It is a view.Source.
type Player struct {
	room       *p2p.Room
	peer, seat int
	world      *arena.Game
	game       p2p.Game
	bot        *arena.Bot   // plays while no page does; nil to stand still
	reports    *linkReports // nil in the demo, which can ask every room

	pad        padState
	screen     atomic.Pointer[view.Screen]
	drawn      chan struct{}
	notes      *Notes
	invitation *invitation
	trouble    trouble
}

// New plays one seat of a room whose game is arena.FilledName. Rendezvous is that of the room's options.
func New(room *p2p.Room, rendezvous string) *Player {
	p := newPlayer(room, rendezvous, new(Notes))
	p.game, p.reports = arena.Filled{Game: p.world}, new(linkReports)
	return p
}

// NewBot plays one seat of a room whose game is arena.Name, by itself until a page takes over.
func NewBot(room *p2p.Room, notes *Notes) *Player {
	p := newPlayer(room, "", notes)
	p.bot = arena.NewBot(p.seat, uint64(p.peer))
	return p
}

func newPlayer(room *p2p.Room, rendezvous string, notes *Notes) *Player {
	world := arena.New(room.Rules().Players)
	p := &Player{
		room: room, peer: room.Peer(), seat: room.Seats()[0], world: world, game: world,
		drawn: make(chan struct{}, 1), notes: notes, invitation: newInvitation(room, rendezvous),
	}
	notes.meet(room)
	p.publish(p2p.Tick{Status: p2p.Waiting})
	return p
}

// Run plays until ctx is done or the peer is out of the room, and says which.
func (p *Player) Run(ctx context.Context) error {
	err := p.play(ctx)
	if ctx.Err() != nil {
		return err
	}
	return p.trouble.end(err)
}

func (p *Player) play(ctx context.Context) error {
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
		p.invitation.follow(p.room, tick.Events)
		p.trouble.follow(now, p.peer, tick)
		if p.reports != nil {
			p.reports.exchange(now, p.room)
		}
	}
}

func (p *Player) publish(tick p2p.Tick) {
	screen := view.Draw(p.peer, p.seat, tick, p.world)
	p.screen.Store(&screen)
	select {
	case p.drawn <- struct{}{}:
	default:
	}
}

// Drawn gives a value to one reader when there is a newer screen than at the last.
func (p *Player) Drawn() <-chan struct{} { return p.drawn }

// Screens implements view.Source.
func (p *Player) Screens() []view.Screen { return []view.Screen{*p.screen.Load()} }

// Overview implements view.Source.
func (p *Player) Overview() view.Overview {
	o := view.Describe(view.Play, p.room)
	o.Links = append(o.Links, p.reports.links(o.Members)...)
	o.Notes = p.notes.Latest()
	o.Code, o.Trouble = p.invitation.current(o.Members), p.trouble.current()
	for i, m := range o.Members {
		if m.Seat < 0 {
			o.Members[i].Name = seatless
		}
	}
	if o.Trouble.Ended {
		o.Code = ""
	}
	return o
}

// Do implements view.Source.
func (p *Player) Do(order view.Order) error {
	if order.Do != view.DoPad {
		return errors.New("only peer demo --web takes that order")
	}
	if !p.pad.hold(time.Now(), order.Page, order.Pad) {
		return errors.New("another page is steering this fighter; let go of its keys, or close it")
	}
	return nil
}
