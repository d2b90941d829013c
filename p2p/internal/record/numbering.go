package record

import (
	"slices"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

// numbering gives each match that a peer plays a higher number than the last, since scenes are found by it. That is the
// room's own number, unless the parts of a split room have merged and taken the peer back to one that it has used.
type numbering struct {
	inMatch bool // as of the last tick
	next    int  // the room's lowest number that is above that of the last match
	seed    uint64
	over    bool // the last match has finished
	shift   int
}

// follow notes a tick, and returns the number of the room's match.
func (n *numbering) follow(tick *game.Tick, room *roster.Roster) int {
	n.over = n.over || slices.ContainsFunc(tick.Events, func(e event.Event) bool { return e.Type == event.Finished })
	inMatch := tick.Started || len(tick.Requests) > 0
	if inMatch && !n.inMatch {
		if resumed := room.Round == n.next-1 && room.Seed == n.seed && !n.over; !resumed {
			n.shift += max(0, n.next-room.Round)
		}
		n.next, n.seed, n.over = room.Round+1, room.Seed, false
	}
	n.inMatch = inMatch
	return n.of(room)
}

func (n *numbering) of(room *roster.Roster) int { return room.Round + n.shift }
