package leader

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/game"
	"github.com/tandem/tandem/p2p/internal/match/liveness"
)

// collectPatience, beyond the patience for silence, is how long the leader waits for an answer from a member
// that is otherwise lively, or for frames that one has reported.
const collectPatience = 2 * time.Second

// Barrier finds the frame from which a match goes on without some members or under a new host, or after which
// it can stop. Every present member stops settling frames, and reports how far it has got. The leader takes the
// frames that it lacks from whoever is furthest, and the log then fixes the next frame. No survivor has settled
// that one, so nobody has to take anything back.
type Barrier struct {
	Room    *roster.Copy
	Monitor *liveness.Monitor
	Out     *control.Sender
	Game    func() game.Status

	promise roster.Ballot // of the newest barrier that we have stopped for
	attempt int           // ours so far in this term
	open    *collection
}

// collection is the leader's side of an open barrier.
type collection struct {
	opened, asked time.Duration
	settled       map[wire.ID]int
	hold          *roster.Hold
	finish        *int
}

// NewLog forgets the last one's barriers.
func (b *Barrier) NewLog() { b.promise, b.attempt, b.open = roster.Ballot{}, 0, nil }

// NewTerm forgets our own attempts.
func (b *Barrier) NewTerm() { b.attempt, b.open = 0, nil }

// Cancel gives up on ours. We stay stopped until a later one closes.
func (b *Barrier) Cancel() { b.open = nil }

// IsOpen reports whether we are collecting.
func (b *Barrier) IsOpen() bool { return b.open != nil }

// Unanswered reports whether we have stopped for a barrier that the roster has yet to close.
func (b *Barrier) Unanswered() bool { return b.Room.Ballot.Before(b.promise) }

// Open begins one, as the leader, which may also pause or finish the match. It returns true.
func (b *Barrier) Open(now time.Duration, hold *roster.Hold, finish *int) bool {
	b.attempt++
	b.open = &collection{opened: now, asked: clock.LongAgo, settled: map[wire.ID]int{}, hold: hold, finish: finish}
	b.promise = roster.Ballot{Term: b.Room.Log.Term(), Attempt: b.attempt}
	if session := b.Game().Session; session != nil {
		session.Freeze(int(b.Room.Self.ID))
	}
	return true
}

// Freeze stops for the leader's barrier, and answers it.
func (b *Barrier) Freeze(now time.Duration, from wire.ID, f control.Freeze) {
	room, session := b.Room, b.Game().Session
	current := from == room.Log.Leader() && f.Ballot.Term == room.Log.Term() && f.Barrier == room.Barrier
	newest := !f.Ballot.Before(b.promise) && room.Ballot.Before(f.Ballot)
	if current && newest && session != nil && session.Loaded() && room.Self.Present {
		b.promise = f.Ballot
		b.Out.Send(now, from, control.Message{Frozen: &control.Frozen{Ballot: f.Ballot, Active: b.Monitor.Active(now), Settled: session.Freeze(int(from))}})
	}
}

// Frozen takes such an answer.
func (b *Barrier) Frozen(now time.Duration, from wire.ID, f control.Frozen) {
	if b.open == nil || f.Ballot != b.promise {
		return
	}
	b.open.settled[from] = f.Settled
	if f.Active {
		b.Monitor.Member(from).Playing(now)
	}
}

// Collect asks those who have yet to answer, other than the members of d. Once we have all the frames that
// anyone has settled, it returns the command that closes the barrier and drops them. Until then it returns nil.
func (b *Barrier) Collect(now time.Duration, d roster.Drop) *roster.Command {
	c, room := b.open, b.Room
	if room.Playing {
		ask := control.Due(now, c.asked)
		if ask {
			c.asked = now
		}
		session := b.Game().Session
		overdue := now-c.opened >= b.Monitor.Patience()+collectPatience
		complete := true
		d.Frame = session.Settled()
		for other := range room.Others() {
			switch settled, answered := c.settled[other.ID]; {
			case !other.Present || d.Names(other.ID) || answered && settled <= d.Frame:
			case overdue:
				d.Absent = append(d.Absent, other.ID)
			default:
				complete = false
				if ask && !answered {
					b.Out.Send(now, other.ID, control.Message{Freeze: &control.Freeze{Ballot: b.promise, Barrier: room.Barrier}})
				}
			}
		}
		if !complete {
			return nil
		}
		session.Freeze(int(wire.Node)) // frames that came in now would lie beyond the barrier
	}
	b.open = nil
	return &roster.Command{Barrier: &roster.Barrier{Drop: d, Ballot: b.promise, Host: room.Self.ID, Hold: c.hold, Finish: c.finish}}
}
