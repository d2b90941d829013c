package p2p

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match"
)

func (p *playback) Invitation() (none code.Invitation) { return none }
func (p *playback) Self() (peer int, seats []int)      { return -1, nil }
func (p *playback) Rules() roster.Rules                { return p.rules }
func (p *playback) Ended() *roster.Why                 { return p.ended }
func (p *playback) Depart(time.Duration)               {}
func (p *playback) Leave(time.Duration)                {}

func (p *playback) Roster() *roster.Roster {
	r := &roster.Roster{Rules: p.rules, Life: p.life}
	r.Profiles = make([]roster.Profile, p.rules.Players)
	for seat, player := range p.seats {
		if player == nil {
			continue
		}
		at := slices.IndexFunc(r.Members, func(m roster.Member) bool { return m.Peer == player.Peer })
		if at < 0 {
			at, r.Members = len(r.Members), append(r.Members, roster.Member{Peer: player.Peer, Present: !player.Absent, Loaded: r.Round + 1})
		}
		r.Members[at].Seats |= 1 << seat
		r.Profiles[seat] = roster.Profile{Name: player.Name, Data: player.Data}
	}
	return r
}

// Stats has the players, and no host or links.
func (p *playback) Stats(time.Duration) match.Stats {
	stats := match.Stats{Host: -1, Topology: roster.Mesh}
	for _, m := range p.Roster().Members {
		stats.Peers = append(stats.Peers, match.PeerStats{Peer: m.Peer, Seats: m.Seats, Present: m.Present})
	}
	return stats
}

func (p *playback) Loaded(time.Duration) error {
	if !p.life.Loading && !p.life.Playing {
		return fmt.Errorf("%w: nothing is loading; wait for the loading event", ErrUsage)
	}
	p.loaded = true
	return nil
}

func (p *playback) Hold(_ time.Duration, hold bool) error {
	if hold == p.held {
		return nil
	}
	if p.held = hold; hold {
		p.tell(match.Held, p.frame)
	} else {
		p.tell(match.Resumed, -1)
	}
	return nil
}

func (p *playback) Shared(_ time.Duration, frame int, _ []byte) error {
	return fmt.Errorf("%w: got a state of frame %d, which was not asked for", ErrUsage, frame)
}

// A game makes these calls by itself as it plays, and need not know that it is in a replay.

func (p *playback) SetReady(time.Duration, bool) error                  { return nil }
func (p *playback) SetProfile(time.Duration, int, roster.Profile) error { return nil }
func (p *playback) Finish(time.Duration, int) error                     { return nil }
func (p *playback) SetDelay(int) error                                  { return nil }

var errInReplay = fmt.Errorf("%w: this room is a replay, and cannot be changed", ErrUsage)

func (p *playback) AddPlayer(time.Duration, roster.Profile) error { return errInReplay }
func (p *playback) SetSettings(time.Duration, []byte) error       { return errInReplay }
func (p *playback) HandOver(time.Duration, int) error             { return errInReplay }
func (p *playback) Remove(time.Duration, int, string) error       { return errInReplay }
func (p *playback) Decide(time.Duration, int, string) error       { return errInReplay }
func (p *playback) NewCode(time.Duration) error                   { return errInReplay }
