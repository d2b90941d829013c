// Package event has the news that a room gives its game, and the queue in which that waits.
package event

import (
	"crypto/ed25519"
	"slices"

	"github.com/tandem/tandem/internal/roster"
)

// Event is news for the screen. Package p2p documents it for games, with each type's fields.
type Event struct {
	Type              Type
	Peer, Seat, Frame int // -1 where they do not apply
	Reason, Text      string
	Path              Path
	Topology          roster.Topology
	Done, Total       int
	Joiner            int
	Identity          ed25519.PublicKey
}

// Type tells events apart.
type Type string

// Path names a path.Route.
type Path string

// The types of Event.
const (
	Knocked         Type = "knocked"
	Mismatched      Type = "mismatched"
	Joined          Type = "joined"
	SpectatorJoined Type = "spectator_joined"
	SpectatorLeft   Type = "spectator_left"
	SeatRefused     Type = "seat_refused"
	LobbyChanged    Type = "lobby"
	Loading         Type = "loading"
	Held            Type = "held"
	Resumed         Type = "resumed"
	Finished        Type = "finished"
	Repaired        Type = "repaired"
	RepairFailed    Type = "repair_failed"
	ReportFailed    Type = "report_failed"
	Started         Type = "started"
	Absent          Type = "absent"
	Returned        Type = "returned"
	Left            Type = "left"
	HostChanged     Type = "host_changed"
	TopologyChanged Type = "topology"
	Split           Type = "split"
	CodeChanged     Type = "code_changed"
	Transfer        Type = "transfer"
	TransferFailed  Type = "transfer_failed"
	Desync          Type = "desync"
	PathChanged     Type = "path"
	NodeRefused     Type = "node_refused"
	NodeRestored    Type = "node_restored"
	Dismissed       Type = "dismissed"
	DesyncReport    Type = "desync_report"
	RecordingFailed Type = "recording_failed"
)

// These are reasons, beside those for which any member leaves.
const (
	StateTooLarge = "state_too_large"
	Diverging     = "diverging" // repairs do not last
	Stranded      = "stranded"  // nobody in reach has a state
	Broken        = "broken"    // the host sent what no Tandem would
)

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
		kind Type
		peer int
	}
	later := map[subject]int{}
	for _, e := range q.waiting {
		later[subject{e.Type, e.Peer}]++
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(e Event) bool {
		later[subject{e.Type, e.Peer}]--
		return later[subject{e.Type, e.Peer}] > 0 && (e.Type == LobbyChanged || e.Type == Transfer || e.Type == PathChanged || e.Type == Mismatched)
	})
}

// Take returns the waiting events. They are valid until the next Take.
func (q *Queue) Take() []Event {
	q.taken, q.waiting = q.waiting, q.taken[:0]
	return q.taken
}
