package requests

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

// grantEvery keeps one member's changes of mind from filling the log.
const grantEvery = 50 * time.Millisecond

// Grants turns the members' requests into commands, on the host. Profiles and settings depend on nothing else
// in the log, so each member has one such command under way whatever the others do. The leader proposes the rest
// one at a time.
type Grants struct {
	// Impossible counts the requests that could never be granted.
	Impossible uint64

	room    *roster.Copy
	own     *Own
	members map[wire.ID]*member
}

// member is one member's requests, which may be our own, and what we have done about them in this term.
type member struct {
	*control.Requests
	update  uint64 // the index of its last Update
	updated time.Duration
	held    time.Duration // when its last request for a pause, or for its end, was taken up
}

func newMember(r *control.Requests) *member {
	return &member{Requests: r, updated: clock.LongAgo, held: clock.LongAgo}
}

// NewGrants returns one that knows only our own requests.
func NewGrants(own *Own) *Grants {
	return &Grants{room: own.Room, own: own, members: map[wire.ID]*member{own.Room.Self.ID: newMember(&own.Requests)}}
}

// Take replaces a member's requests. It may have heard before us that we are the host.
func (g *Grants) Take(from wire.ID, r *control.Requests) {
	if g.members[from] == nil {
		g.members[from] = newMember(r)
	}
	g.members[from].Requests = r
}

// Forget drops a member that has left.
func (g *Grants) Forget(id wire.ID) { delete(g.members, id) }

// NewTerm forgets what was proposed in the last.
func (g *Grants) NewTerm() {
	for id, m := range g.members {
		g.members[id] = newMember(m.Requests)
	}
}

// all yields the members that have asked for anything, with their entries in the roster, and last ourselves.
func (g *Grants) all(yield func(*member, *roster.Member) bool) {
	for other := range g.room.Others() {
		if m := g.members[other.ID]; m != nil && !yield(m, other) {
			return
		}
	}
	yield(g.members[g.room.Self.ID], &g.room.Self)
}

// possible reports whether a command could be applied, and drops all the member's requests if not.
func (g *Grants) possible(m *member, c roster.Command) bool {
	_, err := g.room.Apply(c)
	if err != nil {
		g.Impossible++
		*m.Requests = control.Requests{Update: roster.Update{Round: -1}}
	}
	return err == nil
}

// ProposeUpdates proposes our orders and the profiles that the roster lacks.
func (g *Grants) ProposeUpdates(now time.Duration) {
	log := g.room.Log
	if log.Applied(g.own.ordered) {
		g.own.ProposeOrders()
	}
	for m, entry := range g.all {
		rested := entry.ID == g.room.Self.ID || now-m.updated >= grantEvery
		if !rested || !log.Applied(m.update) || !g.room.Changes(m.Update) {
			continue
		}
		if c := (roster.Command{Update: new(m.Update)}); g.possible(m, c) {
			m.update, _ = log.Propose(c) // failing that, it is tried again
			m.updated = now
		}
	}
}

// AnyUnready reports whether a player has taken its ready flag back, though the roster may not show it yet.
func (g *Grants) AnyUnready() bool {
	for m := range g.all {
		if m.Round == g.room.Round && slices.ContainsFunc(m.Profiles, func(p roster.Profile) bool { return !p.Ready }) {
			return true
		}
	}
	return false
}

// mayStop reports whether a member may pause or finish the running match.
func (g *Grants) mayStop(m *member, entry *roster.Member) bool {
	return g.room.Playing && !entry.Spectator && m.Round == g.room.Round
}

// Finish returns the lowest frame at which a player wants the match to end, unless the roster has that, or nil.
func (g *Grants) Finish() (lowest *int) {
	for m, entry := range g.all {
		if f := m.Finish; g.mayStop(m, entry) && f != nil && !g.room.Finishes(*f) && (lowest == nil || *f < *lowest) {
			lowest = f
		}
	}
	return lowest
}

// AddSeat returns one more seat for a member that wants one, without its frame, or nil.
func (g *Grants) AddSeat() *roster.AddSeat {
	for m, entry := range g.all {
		if len(m.Add) == 0 || m.Have != entry.Seats.Len() || g.room.Free() == 0 || g.room.Loading {
			continue
		}
		if add := (&roster.AddSeat{ID: entry.ID, Have: m.Have, Profile: m.Add[0]}); g.possible(m, roster.Command{AddSeat: add}) {
			return add
		}
	}
	return nil
}

// Hold takes up a request for a pause, or for its end, or returns nil. These can be made again and again, so
// the members take turns.
func (g *Grants) Hold(now time.Duration) *roster.Hold {
	var next *member
	var id wire.ID
	for m, entry := range g.all {
		asks := g.mayStop(m, entry) && m.Hold != nil && m.Holds > entry.Holds
		rested := entry.ID == g.room.Self.ID || now-m.held >= grantEvery
		if asks && rested && (next == nil || m.held < next.held) {
			next, id = m, entry.ID
		}
	}
	if next == nil {
		return nil
	}
	next.held = now
	return &roster.Hold{ID: id, Number: next.Holds, Hold: *next.Hold}
}
