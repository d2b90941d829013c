// Package event has the news that a room gives its game, and the queue in which that waits.
package event

import (
	"slices"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/wire"
)

// The types of Event, as package p2p documents them.
const (
	Knocked         = "knocked"
	Joined          = "joined"
	SpectatorJoined = "spectator_joined"
	SpectatorLeft   = "spectator_left"
	SeatRefused     = "seat_refused"
	LobbyChanged    = "lobby"
	Loading         = "loading"
	Held            = "held"
	Resumed         = "resumed"
	Finished        = "finished"
	Repaired        = "repaired"
	RepairFailed    = "repair_failed"
	ReportFailed    = "report_failed"
	Started         = "started"
	Absent          = "absent"
	Returned        = "returned"
	Left            = "left"
	HostChanged     = "host_changed"
	TopologyChanged = "topology"
	Split           = "split"
	CodeChanged     = "code_changed"
	Transfer        = "transfer"
	TransferFailed  = "transfer_failed"
	Desync          = "desync"
	PathChanged     = "path"
	NodeRefused     = "node_refused"
	NodeRestored    = "node_restored"
	Ended           = "dismissed"
)

// The reasons for Ended, beside those for which any member leaves.
const (
	StateTooLarge = "state_too_large"
	Diverging     = "diverging" // for RepairFailed
	Stranded      = "stranded"  // nobody in reach has a state
	Broken        = "broken"    // the host sent what no Tandem would
)

// Event is news for the screen.
type Event struct {
	Type              string
	Peer, Seat, Frame int // -1 where they do not apply
	Route             path.Route
	Reason, Text      string
	Topology          string
	Done, Total       int
	Joiner            int
	Identity          wire.Identity
}

// About returns the event for a peer, or with -1 for the room, with no seat or frame.
func (e Event) About(peer int) Event {
	e.Peer, e.Seat, e.Frame = peer, -1, -1
	return e
}

// At returns the event with a frame.
func (e Event) At(frame int) Event {
	e.Frame = frame
	return e
}

// maxEvents is only reached by a game that leaves a busy room unattended. Those that a later one makes
// needless are then dropped, and failing that the oldest.
const maxEvents = 4096

// Queue holds events until the game's next call. The zero value is empty.
type Queue struct{ waiting, taken []Event }

// Add appends events.
func (q *Queue) Add(events ...Event) {
	for _, e := range events {
		if len(q.waiting) == maxEvents {
			q.dropSuperseded()
		}
		if len(q.waiting) == maxEvents {
			q.waiting = slices.Delete(q.waiting, 0, maxEvents/8)
		}
		q.waiting = append(q.waiting, e)
	}
}

// dropSuperseded keeps only the last of the events that say how something stands.
func (q *Queue) dropSuperseded() {
	type subject struct {
		kind string
		peer int
	}
	later := map[subject]int{}
	for _, e := range q.waiting {
		later[subject{e.Type, e.Peer}]++
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(e Event) bool {
		later[subject{e.Type, e.Peer}]--
		return later[subject{e.Type, e.Peer}] > 0 && (e.Type == LobbyChanged || e.Type == Transfer || e.Type == PathChanged)
	})
}

// Take returns the waiting events. They are valid until the next Take.
func (q *Queue) Take() []Event {
	q.taken, q.waiting = q.waiting, q.taken[:0]
	return q.taken
}
