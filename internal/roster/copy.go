package roster

import (
	"iter"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// Copy is one member's copy of the roster, with the log that keeps it up to date. The match owns it,
// and its parts read it.
type Copy struct {
	*Roster // nil until this member has been admitted
	Log     *Log
	Self    Member
	// Period is Rules.Period, whose division is too dear to repeat for every packet.
	Period time.Duration
	// AllMayVote means that the room has so few players that each has a vote while it is present.
	AllMayVote bool
	// ServedForGood means that the host serves, or will in the next match, whatever the guests' links are like.
	ServedForGood bool
}

// Adopt takes a new roster, of which self is a member.
func (c *Copy) Adopt(r *Roster, self *Member) {
	c.Roster = r
	c.Self = *self
	c.Period = r.Rules.Period()
	c.AllMayVote = len(r.Members)-r.Spectators() <= MaxVoters
	c.ServedForGood = (r.Served() || !r.Playing) && (r.Rules.Topology == Served || r.Crowded())
}

// Hosting reports whether this member is the host.
func (c *Copy) Hosting() bool { return c.Host == c.Self.ID }

// InCharge reports whether a member is the host, or leads the log and is about to become it.
func (c *Copy) InCharge(id wire.ID) bool { return id == c.Host || id == c.Log.Leader() }

// Other returns another member than this one, or nil.
func (c *Copy) Other(id wire.ID) *Member {
	if c.Roster == nil || id == c.Self.ID {
		return nil
	}
	return c.Member(id)
}

// Others yields all members but this one, in the order of their coming.
func (c *Copy) Others() iter.Seq[*Member] {
	return func(yield func(*Member) bool) {
		members := c.Members
		for i := range members {
			if members[i].ID != c.Self.ID && !yield(&members[i]) {
				return
			}
		}
	}
}

// OtherPlayers counts the other members that are not spectators. It is for a member that is none itself.
func (c *Copy) OtherPlayers() int { return len(c.Members) - 1 - c.Spectators() }

// MayVote reports whether a member votes, or would as soon as it is present. The next host is one of those.
func (c *Copy) MayVote(m *Member) bool {
	return !m.Spectator && (c.AllMayVote || c.Log.Votes(m.ID))
}
