package p2p

import (
	"time"

	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

// Tick is the outcome of one call of Advance. State N is the state before step N.
type Tick struct {
	// Status is Waiting in the lobby and while games load, and then Playing, Paused, or Stalled for overdue inputs. It is
	// CatchingUp for a peer that comes into a running match, and Ended once this peer is out of the room.
	Status Status
	// Frame is the state that the game is in.
	Frame int
	// Ahead is how many frames beyond that it has been stepped by Options.RunAhead. The next call takes them back.
	Ahead int
	// From is the first frame that this call has stepped, or has skipped by loading another peer's state. If it is
	// below the last call's Frame, the game has rolled back.
	From int
	// Fraction is how far the time is from this tick to the next, from 0 to 1. A game that draws faster than it ticks
	// shows that much of the way from its previous state to its present one. It is 1 while the game stands still.
	Fraction float64
	// Ticks is how many ticks of the match this call has run: how often a game that replicates
	// entities should simulate now. After a hitch under NoRollback, it runs ahead of Frame for a moment.
	Ticks int
	// Confirmed is the first frame whose step may still change. Every step below it
	// is final, and the same on all peers that stay present. It falls only with a load
	// that brings its own State.
	Confirmed int
	// KeepFrom is the oldest saved state that Plan may still ask for.
	KeepFrom int
	// InputFrame is the frame that this call's inputs were given to, or -1 if they
	// were not taken: the match has not started, is stalled, or the call was early.
	// Such inputs are dropped. A call that runs several ticks gives the inputs to as
	// many frames, this one last. A Button counts each press once through both.
	InputFrame int
	// Next is how long after this call the next should come. Wait sleeps that long.
	// A game that cannot vary its tick may ignore it.
	Next time.Duration
	// Messages is how many this call has brought to World.Messages. A game without entities can
	// leave Room.World alone until there are some, and so save its cost in every tick.
	Messages int
	// Events are the news since the last call. They are for the screen, and must
	// not change the simulation. The slice is valid until the next call.
	Events []Event
}

// Status says what a match is doing.
type Status string

// The statuses of a match.
const (
	Waiting Status = "waiting" // in the lobby, or while games load
	Playing Status = "playing"
	Paused  Status = "paused"  // by Hold
	Stalled Status = "stalled" // the prediction window is full; inputs are overdue
	// CatchingUp is for a peer that comes into a running match, or back to it. It waits
	// for a state if it needs one, and steps quickly until it can take its seats. A replay has it during a seek.
	CatchingUp Status = "catching_up"
	Ended      Status = "ended" // for this peer; an event says why
)

// Path is the way that packets take to a peer.
type Path = event.Path

// The paths to a peer.
const (
	NoPath  Path = "none"
	Direct  Path = "direct"
	ViaHost Path = "host"  // forwarded by the host
	Relay   Path = "relay" // through the node
	// RelayTCP is through the node too, for a player whose network blocks UDP.
	RelayTCP Path = "relay-tcp"
)

// fill also marks the steps of a catch-up. confirmed is the last tick's.
func (public *Tick) fill(t *game.Tick, confirmed int, events []Event) {
	status := Playing
	switch {
	case t.Ended:
		status = Ended
	case t.CatchingUp:
		status = CatchingUp
	case !t.Started:
		status = Waiting
	case t.Paused:
		status = Paused
	case t.Stalled:
		status = Stalled
	}
	public.Status, public.Frame, public.Confirmed, public.KeepFrom = status, t.Frame, t.Confirmed, t.KeepFrom
	public.InputFrame, public.Next, public.Events = t.InputFrame, t.Next, events
	public.Ahead = t.Ahead
	public.From = t.Frame + t.Ahead
	public.Fraction = t.Fraction
	for i := range t.Requests {
		switch r := &t.Requests[i]; {
		case r.Do == DoStep:
			public.From = min(public.From, r.Frame)
			r.CatchUp = r.CatchUp || t.CatchingUp
		case r.State != nil:
			public.From = min(public.From, r.Frame, confirmed)
		}
	}
}
