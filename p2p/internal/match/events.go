package match

import (
	"slices"

	"github.com/tandem/tandem/internal/path"
)

// The types of Event, as package p2p documents them.
const (
	Joined      = "joined"
	Started     = "started"
	Left        = "left"
	Desync      = "desync"
	PathChanged = "path"
)

// Event is news for the screen. Numbers that do not apply are -1.
type Event struct {
	Type              string
	Peer, Seat, Frame int
	Route             path.Route
	Reason            string
}

// maxEvents is only reached by a game that leaves a busy room unattended. The
// oldest are then dropped.
const maxEvents = 4096

type eventQueue struct{ waiting, taken []Event }

func (q *eventQueue) add(e Event) {
	if len(q.waiting) == maxEvents {
		q.waiting = slices.Delete(q.waiting, 0, 1)
	}
	q.waiting = append(q.waiting, e)
}

// seats adds an event for each of a member's seats.
func (q *eventQueue) seats(e Event, member entry) {
	for seat := range member.Seats.All() {
		e.Peer, e.Seat, e.Frame = member.Peer, seat, -1
		q.add(e)
	}
}

// take returns the waiting events. They are valid until the next take.
func (q *eventQueue) take() []Event {
	q.taken, q.waiting = q.waiting, q.taken[:0]
	return q.taken
}
