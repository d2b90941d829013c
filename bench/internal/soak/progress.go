package soak

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tandem/tandem/p2p"
)

// recovery covers a timeout, a founder that has to wait its turn, and a transfer.
const recovery = 30 * time.Second

// leastFrames is how many a player must confirm in 3 s. With neither a window nor a delay, each frame waits for
// the slowest link, and for any loss on it.
func leastFrames(p *player) int {
	if rules := p.Rules(); !rules.NoRollback && rules.Window == p2p.None && rules.InputDelay == p2p.None {
		return 5
	}
	return 10
}

// demandProgress waits for a stretch of time in which all is well with every player.
func (r *run) demandProgress() {
	var trouble error
	var troubled *player
	for deadline := r.Now() + recovery; r.err == nil && r.Now() < deadline; {
		before := map[*player]int{}
		for _, p := range r.living() {
			before[p] = p.tick.Confirmed
			if p.tick.Status == p2p.Paused {
				r.resume(p)
			}
			r.probeCommands(p)
		}
		r.wait(3 * time.Second)
		trouble = nil
		for _, p := range r.living() {
			r.fail(p, p.Err())
			if n := p.Stats().Dropped.Malformed + p.World().Stats().Malformed; n > 0 {
				r.fail(p, fmt.Errorf("%d packets of honest peers were taken for malformed", n))
			}
			if err := r.trouble(p, before[p]); err != nil {
				trouble, troubled = err, p
			}
		}
		if trouble == nil {
			return
		}
	}
	for _, p := range r.living() {
		r.say("player %d has %v, and %+v", p.name, r.trouble(p, p.tick.Confirmed-leastFrames(p)), p.Stats())
	}
	r.fail(troubled, trouble)
}

func (r *run) trouble(p *player, confirmedBefore int) error {
	if err := cmp.Or(p.checkRequests(p), r.checkFarewells(p)); err != nil {
		return err
	}
	if r.talks {
		if err := cmp.Or(r.checkChat(p), r.checkLetters(p)); err != nil {
			return err
		}
	}
	if lobby := p.Lobby(); lobby.Phase == p2p.InLobby && len(lobby.Players) < p.Rules().MinPlayers {
		return nil // it waits for more players, as it should
	}
	if p.tick.Confirmed < confirmedBefore+leastFrames(p) || p.tick.Status == p2p.CatchingUp {
		return errors.New("no progress after the network healed: " + string(p.tick.Status))
	}
	if r.entities {
		if err := cmp.Or(p.beacon.check(p), r.checkTokens(p)); err != nil {
			return err
		}
	}
	if host := r.hostOf(p); host != nil && host.game.Flaw() != p.game.Flaw() && !r.incurable {
		return errors.New("a desync was never repaired")
	}
	return checkCommands(p)
}
