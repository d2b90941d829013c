package match

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

// removal is a host's order to keep an identity out. Every player is told at once and holds it until
// the roster has the ban, so that a next host finishes what this one may not. It names the identity,
// since the member may be leaving by itself, or coming back, at the same moment.
type removal struct {
	Identity wire.Identity
	Text     string
}

func (r *removal) why() roster.Why { return roster.Why{Reason: roster.Removed, Text: clip(r.Text)} }

// Remove takes a peer out of the room, and keeps its identity out.
func (m *Match) Remove(now time.Duration, peer int, text string) error {
	switch o, err := m.order(now, peer); {
	case err != nil:
		return err
	case o == nil:
		return fmt.Errorf("%w peer %d: name another member of the room", rollback.ErrInvalid, peer)
	case !m.book.Leads():
		return errRolePassing
	case m.roster.Banned.Len()+len(m.removals) >= roster.MaxBans:
		return fmt.Errorf("%w: this room has removed %d identities, which is all that it can keep out; open another", rollback.ErrUsage, roster.MaxBans)
	default:
		r := removal{Identity: o.Identity, Text: text}
		for _, member := range m.others {
			if member != o && !member.Spectator {
				m.post(member.ID, message{Remove: &r})
			}
		}
		m.sendLastWord(o.ID, message{Out: new(r.why())})
		m.takeRemoval(r)
		m.govern()
		return nil
	}
}

func (m *Match) takeRemoval(r removal) {
	if m.removal(r.Identity) == nil && len(m.removals) < roster.MaxBans && r.Identity != m.self.Identity {
		m.removals = append(m.removals, removal{r.Identity, clip(r.Text)})
	}
	m.reviewRemovals()
}

func (m *Match) removal(identity wire.Identity) *removal {
	if i := slices.IndexFunc(m.removals, func(r removal) bool { return r.Identity == identity }); i >= 0 {
		return &m.removals[i]
	}
	return nil
}

// reviewRemovals gives up on the members that have been removed, and forgets the removals that are done.
func (m *Match) reviewRemovals() {
	for _, o := range m.others {
		if r := m.removal(o.Identity); r != nil && o.gone == nil {
			o.gone = new(r.why())
		}
	}
	m.removals = slices.DeleteFunc(m.removals, func(r removal) bool {
		banned := m.roster.Banned.Has(r.Identity) || m.roster.Banned.Len() == roster.MaxBans
		return banned && m.roster.ByIdentity(r.Identity) == nil
	})
}

// proposeBan bans an identity whose member had left before it could be removed.
func (m *Match) proposeBan() bool {
	for _, r := range m.removals {
		if m.roster.ByIdentity(r.Identity) == nil {
			return m.propose(roster.Command{Ban: new(r.Identity)})
		}
	}
	return false
}
