package p2p

import (
	"time"

	"github.com/tandem/tandem/p2p/internal/match"
)

// Tick is the outcome of one call of Advance. State N is the state before step N.
type Tick struct {
	Status Status
	// Frame is the state that the game is in.
	Frame int
	// Confirmed is the first frame whose step may still change. Every step below it
	// is final, and the same on all peers.
	Confirmed int
	// KeepFrom is the oldest saved state that Plan may still ask for.
	KeepFrom int
	// InputFrame is the frame that this call's inputs were given to, or -1 if they
	// were not taken: the match has not started, is stalled, or the call was early.
	// Such inputs are dropped, so hold a short press until it has been taken. A call
	// that runs several ticks gives the inputs to as many frames, this one last.
	InputFrame int
	// Next is how long after this call the next should come. Wait sleeps that long.
	// A game that cannot vary its tick may ignore it.
	Next time.Duration
	// Events are the news since the last call. They are for the screen, and must
	// not change the simulation. The slice is valid until the next call.
	Events []Event
}

// Status says what a match is doing.
type Status string

// The statuses of a match.
const (
	Waiting Status = "waiting" // for the other players
	Playing Status = "playing"
	Stalled Status = "stalled" // the prediction window is full; inputs are overdue
	Ended   Status = "ended"
)

func (s Status) String() string { return string(s) }

// Event is one piece of news. Numbers that do not apply to its Type are -1.
type Event struct {
	Type              EventType
	Peer, Seat, Frame int
	Path              Path
	Reason            string
}

// EventType tells events apart. Later releases add types; ignore unknown ones.
type EventType string

const (
	// Joined says that Peer has taken Seat. It comes for our own seats too.
	Joined EventType = match.Joined
	// Started comes with the first step of the match.
	Started EventType = match.Started
	// Left says that Peer has given up Seat, for the Reason "quit" or "timeout".
	// In the lobby a guest's seat opens again. Otherwise the match ends.
	Left EventType = match.Left
	// Desync says that Peer's game and ours have differed since state Frame.
	Desync EventType = match.Desync
	// PathChanged says that packets to Peer now take Path, or that the Reason why
	// it is not Direct has changed. See PeerStats.Reason.
	PathChanged EventType = match.PathChanged
)

// Path is the way that packets take to a peer.
type Path string

// The paths to a peer.
const (
	NoPath Path = "none"
	Direct Path = "direct"
	Relay  Path = "relay" // through the node
	// RelayTCP is through the node too, for a player whose network blocks UDP.
	RelayTCP Path = "relay-tcp"
)

func (r *Room) publish(t match.Tick) Tick {
	r.events = r.events[:0]
	for _, e := range t.Events {
		event := Event{Type: EventType(e.Type), Peer: e.Peer, Seat: e.Seat, Frame: e.Frame, Reason: e.Reason}
		if event.Type == PathChanged {
			event.Path = Path(e.Route.String())
		}
		r.events = append(r.events, event)
	}
	status := Playing
	switch {
	case t.Ended:
		status = Ended
	case !t.Started:
		status = Waiting
	case t.Stalled:
		status = Stalled
	}
	return Tick{
		Status: status, Frame: t.Frame, Confirmed: t.Confirmed, KeepFrom: t.KeepFrom,
		InputFrame: t.InputFrame, Next: t.Next, Events: r.events,
	}
}
