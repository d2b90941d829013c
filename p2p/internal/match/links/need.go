package links

import (
	"time"

	"github.com/tandem/tandem/internal/roster"
)

// need is how much of a link the room needs, whatever the games send.
type need uint8

const (
	onUse   need = iota // nothing, until a game sends on it
	standby             // keys and a path, so that one end can take over as host even if the node has gone too
	awake               // and probes, which keep the path open and measured
	full                // and a stream
)

func (t *Table) need(now time.Duration, member *roster.Member) need {
	room := t.Room
	switch {
	case t.Needed(now, member):
		return full
	case !room.MayVote(&room.Self) && !room.MayVote(member), t.watches(member) && !t.Replicates():
		return onUse
	case room.Log.Leader() != room.Host || t.Monitor.DoubtsLeader(now):
		return awake
	}
	return standby
}

// Needed reports whether we and a member have to stay in touch: one is in charge, or both play in a room that may
// be a mesh, or both look for a new host.
func (t *Table) Needed(now time.Duration, member *roster.Member) bool {
	room := t.Room
	return room.InCharge(member.ID) || room.InCharge(room.Self.ID) || !t.watches(member) && !room.ServedForGood || t.Election.Seeks(now, member)
}

// watches reports whether either end of the link to a member is a spectator.
func (t *Table) watches(member *roster.Member) bool { return t.Room.Self.Spectator || member.Spectator }
