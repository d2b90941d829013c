package soak

import (
	"slices"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p"
)

// One seed in fullEvery has as many players as a room can hold, and one in audienceEvery a crowd of spectators.
const (
	fullEvery, audienceEvery    = 500, 100
	mostPlayers, mostSpectators = 64, 64
)

// crowd makes some rooms with entities larger than their voters, and a few too large for rollback. Those tick
// slowly, and still take up to a minute. It returns how many players come first.
func (r *run) crowd(rules *p2p.Rules, first int) int {
	switch n := r.rng.IntN(400); {
	case n == 0 || r.full:
		first, rules.NoRollback, rules.TickRate = 17+min(r.rng.IntN(48), r.rng.IntN(48)), true, 10
		rules.Topology = pick(r, p2p.Auto, p2p.Served)
		r.gathering = true
		if r.full {
			first = mostPlayers
		}
	case n < 24:
		first, rules.TickRate = roster.MaxVoters+1+r.rng.IntN(5), 20
	default:
		return first
	}
	rules.Players, rules.MinPlayers = min(first+pick(r, 0, 2), mostPlayers), pick(r, first, 1)
	return first
}

// seatAudience brings in a crowd of spectators before any fault. With entities each of them sees all the others,
// which is slow to simulate, so there are fewer.
func (r *run) seatAudience(code string) error {
	spectators := pick(r, 12, 30, mostSpectators)
	if r.entities {
		spectators = 12
	}
	for range spectators {
		if err := r.admit(r.newSpectator(), code); err != nil {
			return err
		}
	}
	return nil
}

// killWithVoters kills a player, and up to three that have a link to everyone, as voters do.
func (r *run) killWithVoters(p *player) {
	unlinked := func(s p2p.PeerStats) bool { return s.Present && s.Path == p2p.NoPath }
	living, more := r.living(), 1+r.rng.IntN(3)
	r.kill(p)
	for _, q := range living {
		if len(living) > roster.MaxVoters && more > 0 && q != p && !slices.ContainsFunc(q.Stats().Peers, unlinked) {
			r.say("so does player %d", q.name)
			r.kill(q)
			more--
		}
	}
}
