package admission

import (
	"crypto/sha256"
	"crypto/subtle"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

// Identities cost nothing, and a member cannot see where a caller is. The node can. It gives each caller
// an ID, and rations the IDs of one address that lead to no seat. So each ID has one guess, and the
// allowance for all together lies beyond what one address can spend.
const guessBurst, guessEvery = 256, time.Second

// guesses is a token bucket for wrong passwords.
type guesses struct {
	from []wire.ID     // who made the last guessBurst of them
	full time.Duration // when the bucket will be full again
}

// allows reports whether a caller's password may be looked at. If not, the right one is refused too, or
// guessing would go on.
func (g *guesses) allows(now time.Duration, id wire.ID) bool {
	return g.full-now <= (guessBurst-1)*guessEvery && !slices.Contains(g.from, id)
}

func (g *guesses) add(now time.Duration, id wire.ID) {
	g.from = append(g.from[max(0, len(g.from)+1-guessBurst):], id)
	g.full = max(g.full, now) + guessEvery
}

// checkPassword refuses a caller that lacks the room's.
func (g *Gate) checkPassword(now time.Duration, c *Caller, given string) bool {
	if !g.Room.Rules.Locked {
		return true
	}
	allowed := g.guesses.allows(now, c.id)
	want, got := sha256.Sum256([]byte(g.Own.Password)), sha256.Sum256([]byte(given))
	if allowed && subtle.ConstantTimeCompare(want[:], got[:]) == 1 {
		return true
	}
	if allowed && given != "" {
		g.guesses.add(now, c.id)
	}
	g.refuse(c, g.facts(control.Refusal{Password: true, Guessing: !allowed}))
	return false
}
