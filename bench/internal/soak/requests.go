package soak

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/p2p"
)

// request is a call that a room has accepted, and that must therefore take effect.
type request struct {
	call string
	// shows reports whether a player has seen the effect, or something that overrides it.
	shows func(*player) bool
	// personal ones end with the player that made them.
	personal bool
	// An order is the host's. It holds through HandOver and Close, but may be lost with a host that fails.
	order bool
}

// calls are what a player asks of its room.
var calls = []fault{
	{"adds a local player", (*run).addPlayer},
	{"pauses", (*run).pause},
	{"finishes the match", func(r *run, p *player) { r.finish(p, pick(r, -30, 0, 5, 60)) }},
	{"changes its data", (*run).setPlayer},
}

// note keeps a request unless its call has failed, as any fairly may.
func (r *run) note(p *player, err error, q request) {
	r.say("player %d calls %s: %v", p.name, q.call, err)
	if err == nil {
		p.requests = append(p.requests, q)
	}
}

// checkRequests demands that a witness, which may be the player itself, has seen its requests take effect.
func (p *player) checkRequests(witness *player) error {
	for _, q := range p.requests {
		if (witness == p || !q.personal) && !q.shows(witness) {
			return fmt.Errorf("its call of %s has had no effect", q.call)
		}
	}
	return nil
}

// depose forgets the orders that a host has yet to see through, when it loses the role against its will.
func (p *player) depose() {
	p.requests = slices.DeleteFunc(p.requests, func(q request) bool { return q.order && !q.shows(p) })
}

func (r *run) addPlayer(p *player) {
	seats, refusals := len(p.Seats()), p.refusals
	r.note(p, p.AddPlayer(p2p.Player{Name: "second", Ready: true}), request{
		call: "AddPlayer", personal: true,
		shows: func(*player) bool { return len(p.Seats()) > seats || p.refusals > refusals },
	})
}

func (r *run) pause(p *player) {
	at := r.Now()
	shows := func(q *player) bool { return max(q.stopped, p.resumed) >= at }
	if p.tick.Status == p2p.Paused {
		shows = func(*player) bool { return true } // there will be no news
	}
	r.note(p, p.Hold(), request{call: "Hold", shows: shows})
	r.later(r.length(), func() {
		if shows(p) { // or else, as when it is gone, someone resumes in the calm
			r.resume(p)
		}
	})
}

func (r *run) resume(p *player) {
	if p.Resume() == nil { // a spectator may not
		p.resumed = r.Now()
	}
}

func (r *run) finish(p *player, ahead int) {
	match := p.match()
	r.note(p, p.Finish(max(0, p.tick.Frame+ahead)), request{
		call:  "Finish",
		shows: func(q *player) bool { return q.Lobby().Match > match },
	})
}

// setPlayer may count only from the next match on, so it is checked after the rematch.
func (r *run) setPlayer(p *player) {
	seats := p.Seats()
	if len(seats) == 0 {
		return
	}
	data := binary.BigEndian.AppendUint32(nil, r.rng.Uint32())
	err := p.SetPlayer(seats[0], p2p.Player{Name: "changed", Data: data, Ready: true})
	r.say("player %d calls SetPlayer: %v", p.name, err)
	if err == nil {
		p.data = data
	}
}

// rematch ends the match of each player that has changed its data, and demands that all have the change afterwards.
func (r *run) rematch() {
	if r.err != nil {
		return
	}
	changed := slices.DeleteFunc(r.living(), func(p *player) bool { return p.data == nil })
	for _, p := range changed {
		r.finish(p, 0)
		r.note(p, nil, request{call: "SetPlayer", personal: true, shows: func(*player) bool {
			return !slices.ContainsFunc(r.living(), func(q *player) bool { return q.lineage() == p.lineage() && !q.hasData(p) })
		}})
	}
	if len(changed) > 0 {
		r.demandProgress()
	}
}

func (p *player) hasData(of *player) bool {
	return slices.ContainsFunc(p.Lobby().Players, func(s p2p.SeatedPlayer) bool { return bytes.Equal(s.Data, of.data) })
}

// setSettings is for a host in its lobby, which often gives up the role straight afterwards. Each value is above the last.
func (r *run) setSettings(p *player) {
	r.settings++
	settings := binary.BigEndian.AppendUint32([]byte{0xff}, r.settings)
	err := p.SetSettings(settings)
	r.note(p, err, request{
		call: "SetSettings", order: true,
		shows: func(q *player) bool { return bytes.Compare(q.Lobby().Settings, settings) >= 0 },
	})
	if err != nil || r.rng.IntN(2) == 0 {
		return
	}
	r.later(r.upTo(ms+2*r.link.Delay), func() {
		switch {
		case p.gone:
		case r.rng.IntN(2) == 0:
			r.handOver(p, -1)
		default:
			r.say("FAULT: player %d quits", p.name)
			r.quit(p)
		}
	})
}

// order has a player's host hand over, remove the player, or change the code.
func (r *run) order(p *player) {
	host := r.hostOf(p)
	if host == nil {
		return
	}
	switch r.rng.IntN(4) {
	case 0:
		r.handOver(host, -1)
	case 1:
		r.handOver(host, p.Peer())
	case 2:
		r.note(host, host.Remove(p.Peer(), "soak"), request{
			call: "Remove", order: true,
			shows: func(q *player) bool { return q == p || !r.lists(q, p) },
		})
	default:
		code := host.Code()
		r.note(host, host.NewCode(), request{call: "NewCode", order: true, shows: func(q *player) bool { return q.Code() != code }})
	}
}

// lists reports whether one player's room has another for a member that is no spectator.
func (r *run) lists(p, member *player) bool {
	number := member.Peer()
	reused := slices.ContainsFunc(r.players[member.name+1:], func(q *player) bool { return q.Peer() == number })
	return !reused && slices.ContainsFunc(p.Stats().Peers, func(s p2p.PeerStats) bool { return s.Peer == number })
}

// handOverTakes is the longest after HandOver that a change of host is put down to it.
const handOverTakes = time.Second

func (r *run) handOver(host *player, to int) {
	err := host.HandOver(to)
	r.say("player %d hands over to peer %d: %v", host.name, to, err)
	if err == nil {
		host.yields = r.Now() + handOverTakes
	}
}
