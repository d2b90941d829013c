package soak

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// player is one visit to the room, by a player, a headless member or a spectator.
type player struct {
	peer
	name       int
	options    p2p.Options
	game       *referee.Game
	tick       p2p.Tick
	beacon     beaconGame
	chat       chat
	lastLetter *letter // for the host
	sights     map[replica.Entity]*sight
	hasLost    map[replica.Entity]bool  // from its sight, at any time
	heardAhead map[replica.Entity]int32 // the last event that came while its entity was not in sight
	view       int                      // the number of its broker's, in the last call
	space      uint32
	messages   int  // that its game has had
	gone       bool // killed or closed
	killed     bool
	rejoins    int // after a suspension, by the players that it follows

	started  int // the number of the last match that its game began
	requests []request
	data     []byte        // that it has given to SetPlayer
	refusals int           // of a seat
	restarts int           // of its game, by a finish or a split
	stopped  time.Duration // when it last had news of a pause or a finish
	resumed  time.Duration // when it last called Resume
	yields   time.Duration // until when it expects another to become the host
}

func (r *run) play(peer peer, options p2p.Options) {
	p := &player{peer: peer, name: len(r.players), options: options, game: r.referee.NewGame()}
	p.chat = chat{owed: map[uint32]span{}, heard: map[*player]*heard{}}
	p.game.Epoch, p.game.Padding = p.refereeEpoch, r.padding
	r.players = append(r.players, p)
	r.say("player %d is peer %d, in seats %v", p.name, p.Peer(), p.Seats())
	r.narrow(p)
	if r.talks {
		r.enrol(p)
	}
	if r.entities {
		r.fail(p, p.World().SetInterest(pick(r, replica.Interest{}, replica.Interest{}, replica.Interest{}, replica.Interest{Range: 100, Near: 40})))
	}
	window, rollback := max(p.Rules().Window, 0), !p.Rules().NoRollback
	var game p2p.Game = p.game
	if r.summing {
		game = referee.Summing{Game: p.game}
	}
	p.Play(game, inputs.Input, func(tick p2p.Tick) {
		if tick.Status != p.tick.Status && tick.Status != p2p.Stalled && p.tick.Status != p2p.Stalled {
			r.say("player %d is %s at frame %d", p.name, tick.Status, tick.Frame)
		}
		p.tick, p.messages = tick, p.messages+tick.Messages
		for _, e := range tick.Events {
			r.saw(p, e)
		}
		if tick.Status == p2p.Paused {
			p.stopped = r.Now()
		}
		r.fail(p, r.accusations.err())
		if rollback {
			r.fail(p, p.game.Check(tick.Frame+tick.Ahead, tick.Confirmed, window+tick.Ahead))
			r.sendCommands(p)
		}
		if r.talks {
			r.readMessages(p)
		}
		if r.talks && tick.Status != p2p.Ended {
			r.converse(p)
		}
		if r.entities && !r.gathering {
			r.fail(p, p.beacon.play(p, r.calm))
			if tick.Status != p2p.Ended {
				r.playTokens(p)
			}
		}
	})
}

func (r *run) saw(p *player, e p2p.Event) {
	if e.Type != p2p.PathChanged && e.Type != p2p.Joined && e.Type != p2p.LobbyChanged {
		r.say("player %d at frame %d: %s peer %d %s%s", p.name, p.tick.Frame, e.Type, e.Peer, e.Reason, e.Topology)
	}
	switch {
	case e.Type == p2p.Desync && !r.flawed, e.Type == p2p.Dismissed && e.Reason == "broken":
		r.fail(p, fmt.Errorf("%+v", e))
	case e.Type == p2p.Split:
		p.restarts++
		p.game.ForgetCommands()
		p.depose()
	case e.Type == p2p.HostChanged && r.Now() > p.yields:
		p.depose()
	case e.Type == p2p.Started:
		p.started = p.Lobby().Match
	case e.Type == p2p.SeatRefused:
		p.refusals++
	case e.Type == p2p.Held, e.Type == p2p.Resumed:
		p.stopped = r.Now()
	case e.Type == p2p.RepairFailed:
		r.incurable = true
	case e.Type == p2p.Transfer && e.Done < e.Total && r.ambush:
		if host := r.hostOf(p); host != nil {
			r.say("player %d dies while a state is under way", host.name)
			r.ambush = false
			r.kill(host)
		}
	case e.Type == p2p.Loading:
		r.After(pick(r, 0, r.upTo(2*time.Second)), func() { _ = p.Loaded() }) // it may have been called off
	case e.Type == p2p.Finished:
		p.restarts, p.stopped = p.breaks()+1, r.Now()
		p.game.Reset()
		if !r.healed && p.Stats().Host == p.Peer() {
			r.setSettings(p)
		}
		fallthrough
	case e.Type == p2p.LobbyChanged:
		_ = p.SetReady(true) // the player may be out of the room already
	}
}

// refereeEpoch is the epoch of the frames that the last call has confirmed. A delayed spectator that has fallen behind
// may get a split in one call with frames from before it, so those are compared with nobody's.
func (p *player) refereeEpoch() uint64 {
	if p.options.SpectateDelay > 0 && slices.ContainsFunc(p.tick.Events, func(e p2p.Event) bool { return e.Type == p2p.Split }) {
		return ^uint64(p.name<<16 | p.restarts)
	}
	return p.Epoch()
}

// match is the one that a player's calls are for. The lobby may show the next before the game has heard of the end.
func (p *player) match() int {
	if p.tick.Status == p2p.Waiting || p.tick.Frame == 0 {
		return p.Lobby().Match
	}
	return p.started
}

// living returns the players that are in some match.
func (r *run) living() []*player {
	return slices.DeleteFunc(slices.Clone(r.players), func(p *player) bool { return p.gone || p.tick.Status == p2p.Ended })
}

// end is a player's end of a link, where nil is the node's.
func (p *player) end() machine {
	if p == nil {
		return nil
	}
	return p.machine
}
