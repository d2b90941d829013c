package match

import (
	"crypto/sha256"
	"crypto/subtle"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// Identities cost nothing, and a member cannot see where a caller is. The node can. It gives each caller
// an ID, and rations the IDs of one address that lead to no seat. So each ID has one guess, and the
// allowance for all together lies beyond what one address can spend.
const guessBurst, guessEvery = 256, time.Second

// guesses are the wrong passwords that a member has been given.
type guesses struct {
	from []wire.ID     // the last guessBurst
	paid time.Duration // when they will all have been paid for
}

// allows reports whether a caller's password may be looked at. If not, the right one is refused too, or
// guessing would go on.
func (g *guesses) allows(now time.Duration, id wire.ID) bool {
	return g.paid-now <= (guessBurst-1)*guessEvery && !slices.Contains(g.from, id)
}

func (g *guesses) add(now time.Duration, id wire.ID) {
	g.from, g.paid = append(g.from[max(0, len(g.from)+1-guessBurst):], id), max(g.paid, now)+guessEvery
}

// checkPassword refuses a caller that lacks ours.
func (m *Match) checkPassword(c *caller, given string) bool {
	if m.player.Password == "" {
		return true
	}
	allowed := m.guesses.allows(m.now, c.id)
	want, got := sha256.Sum256([]byte(m.player.Password)), sha256.Sum256([]byte(given))
	if allowed && subtle.ConstantTimeCompare(want[:], got[:]) == 1 {
		return true
	}
	if allowed && given != "" {
		m.guesses.add(m.now, c.id)
	}
	m.refuse(c, m.factsWith(func(r *refusal) { r.Password, r.Guessing = true, !allowed }))
	return false
}
