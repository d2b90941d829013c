//nolint:revive // These methods stand in for those of match.Match, which documents them.
package record

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match"
	"github.com/tandem/tandem/p2p/internal/match/event"
)

func (p *Playback) Invitation() (none code.Invitation) { return none }
func (p *Playback) Self() (peer int, seats []int)      { return -1, nil }
func (p *Playback) Rules() roster.Rules                { return p.rules }
func (p *Playback) Ended() *roster.Why                 { return p.ended }
func (p *Playback) Depart(time.Duration)               {}
func (p *Playback) Leave(time.Duration)                {}

func (p *Playback) Roster() *roster.Roster {
	r := &roster.Roster{Rules: p.rules, Life: p.life}
	r.Profiles = make([]roster.Profile, p.rules.Players)
	for seat, player := range p.seats.told {
		if player == nil {
			continue
		}
		at := slices.IndexFunc(r.Members, func(m roster.Member) bool { return m.Peer == player.Peer })
		if at < 0 {
			at = len(r.Members)
			r.Members = append(r.Members, roster.Member{Peer: player.Peer, Present: !player.Absent, Loaded: r.Round + 1})
		}
		r.Members[at].Seats |= 1 << seat
		r.Profiles[seat] = roster.Profile{Name: player.Name, Data: player.Data}
	}
	return r
}

// Stats has the players, and no host or links.
func (p *Playback) Stats(time.Duration) match.Stats {
	stats := match.Stats{Host: -1, Topology: roster.Mesh}
	for _, m := range p.Roster().Members {
		stats.Peers = append(stats.Peers, match.PeerStats{Peer: m.Peer, Seats: m.Seats, Present: m.Present})
	}
	return stats
}

func (p *Playback) Loaded(time.Duration) error {
	if !p.life.Loading && !p.life.Playing {
		return fmt.Errorf("%w: nothing is loading; wait for the loading event", lockstep.ErrUsage)
	}
	p.loaded = true
	return nil
}

func (p *Playback) Hold(_ time.Duration, hold bool) error {
	if hold == p.held {
		return nil
	}
	p.held, p.singles = hold, 0
	if hold {
		p.tell(event.Held, p.frame)
	} else {
		p.tell(event.Resumed, -1)
	}
	return nil
}

// A game makes these calls by itself as it plays, and need not know that it is in a replay.

func (p *Playback) SetReady(time.Duration, bool) error                  { return nil }
func (p *Playback) SetProfile(time.Duration, int, roster.Profile) error { return nil }
func (p *Playback) Finish(time.Duration, int) error                     { return nil }
func (p *Playback) SetDelay(int) error                                  { return nil }

var errInReplay = fmt.Errorf("%w: this room is a replay, and cannot be changed", lockstep.ErrUsage)

func (p *Playback) AddPlayer(time.Duration, roster.Profile) error { return errInReplay }
func (p *Playback) SetSettings(time.Duration, []byte) error       { return errInReplay }
func (p *Playback) HandOver(time.Duration, int) error             { return errInReplay }
func (p *Playback) Remove(time.Duration, int, string) error       { return errInReplay }
func (p *Playback) Decide(time.Duration, int, string) error       { return errInReplay }
func (p *Playback) NewCode(time.Duration) error                   { return errInReplay }
