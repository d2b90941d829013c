package roster

import (
	"slices"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/wire"
)

// Command is one change of the roster. One field is set.
type Command struct {
	Join    *Join    `json:",omitempty"`
	Update  *Update  `json:",omitempty"`
	AddSeat *AddSeat `json:",omitempty"`
	Seat    *Seat    `json:",omitempty"`
	Drop    *Drop    `json:",omitempty"`
	Barrier *Barrier `json:"Seal,omitempty"`

	Settings *[]byte  `json:",omitempty"`
	Load     *uint64  `json:",omitempty"` // with this seed
	Start    *Start   `json:",omitempty"`
	Serve    *Serve   `json:",omitempty"`
	Verdict  *Verdict `json:",omitempty"`
	Hold     *Hold    `json:",omitempty"`
	End      *End     `json:",omitempty"`

	// Ban refuses an identity from now on, whether or not it is still a member's.
	Ban *wire.Identity `json:",omitempty"`

	Successors []wire.ID `json:"Heirs,omitempty"`
	Rekey      *Key      `json:",omitempty"`
}

// End goes back to the lobby. Final is the checksum of the match's last state, if the players have one.
type End struct {
	Final *uint32 `json:",omitempty"`
}

// Start begins the match. Its Seed counts only if there was no Load.
type Start struct {
	Served bool
	Seed   uint64
}

// Join adds a member. One with the same identity must not be present in a match,
// and is replaced.
type Join struct {
	ID        wire.ID
	Identity  wire.Identity
	Players   []Profile // one for each seat that it wants; none if it is headless
	Spectator bool      `json:",omitzero"`
}

// Serve says whether the host serves from a frame on.
type Serve struct {
	Frame  int
	Served bool
}

// Seat makes a member present: in a match, one that has caught up.
type Seat struct {
	ID          wire.ID
	Incarnation int `json:"Stint"`
	Frame       int
}

// Drop takes members out from a reserved frame on. That needs no barrier if they are not
// present, or if the host serves and so can fill in for them until then.
type Drop struct {
	Frame  int
	Absent []wire.ID `json:",omitempty"`
	Left   []Leaver  `json:",omitempty"`
}

// Names reports whether a member is among those that it takes out.
func (d Drop) Names(id wire.ID) bool {
	return slices.Contains(d.Absent, id) || slices.ContainsFunc(d.Left, func(l Leaver) bool { return l.ID == id })
}

// Leaver is a member that a Drop removes for good.
type Leaver struct {
	ID wire.ID
	Why
}

// Barrier is a Drop at the first frame that none of the others had settled when they
// stopped and reported. It also makes its proposer the host.
type Barrier struct {
	Drop
	Ballot Ballot
	Host   wire.ID
	// It may also pause the match, or finish it at a frame.
	Hold   *Hold `json:",omitempty"`
	Finish *int  `json:",omitempty"`
}

// Apply returns the roster after a command. One that does not fit changes nothing.
func (r *Roster) Apply(c Command) (*Roster, error) {
	next := r.clone()
	if !next.apply(c) {
		return r, ErrImpossible
	}
	if err := next.validate(); err != nil {
		return r, err
	}
	return next, nil
}

func (r *Roster) apply(c Command) bool {
	switch {
	case c.Join != nil:
		return r.join(*c.Join)
	case c.Start != nil && !r.Playing:
		r.start(*c.Start)
	case c.Update != nil:
		return r.update(*c.Update)
	case c.AddSeat != nil:
		return r.addSeat(*c.AddSeat)
	case c.Settings != nil && r.InLobby():
		r.Settings = *c.Settings
	case c.Load != nil && r.InLobby():
		r.load(*c.Load)
	case c.Verdict != nil && r.Playing:
		r.applyVerdict(*c.Verdict)
	case c.Hold != nil && r.Playing:
		return r.hold(*c.Hold)
	case c.End != nil && !r.InLobby():
		r.end(c.End.Final)
	case c.Ban != nil:
		r.ban(*c.Ban)
	case c.Seat != nil:
		m := r.Member(c.Seat.ID)
		if m == nil || m.Present || m.Spectator || m.Incarnation != c.Seat.Incarnation || !counts(c.Seat.Frame) {
			return false
		}
		r.Version++
		r.seat(m, m.Seats, c.Seat.Frame)
	case c.Drop != nil && counts(c.Drop.Frame):
		r.drop(*c.Drop)
	case c.Barrier != nil && counts(c.Barrier.Frame) && r.Ballot.Before(c.Barrier.Ballot):
		r.Host, r.Ballot = c.Barrier.Host, c.Barrier.Ballot
		r.applyBarrier(c.Barrier.Drop)
		if r.Playing {
			r.halt(*c.Barrier)
		}
	case c.Serve != nil && r.Rules.NoRollback:
		r.FansOut = c.Serve.Served
	case c.Serve != nil && r.Playing && counts(c.Serve.Frame):
		r.Version++
		r.rewrite(c.Serve.Frame, func(era *rollback.Era) { era.Served = c.Serve.Served })
	case c.Successors != nil:
		r.Successors = c.Successors
	case c.Rekey != nil:
		r.Key = *c.Rekey
	default:
		return false
	}
	return true
}

func (r *Roster) join(j Join) bool {
	m := Member{ID: j.ID, Identity: j.Identity, Peer: r.Joins, Order: r.Joins, Space: r.Spaces + 1, Spectator: j.Spectator}
	m.Present = !r.Playing && !r.Loading && !j.Spectator
	if old := r.ByIdentity(j.Identity); old != nil {
		// The same ID is the same process, proposed twice. With a new space, only one end of each link would start afresh.
		if old.ID == j.ID || old.Present && r.Playing || old.Seats.Len() != len(j.Players) || old.Spectator != j.Spectator {
			return false
		}
		m.Peer, m.Seats, m.Awaited = old.Peer, old.Seats, old.Awaited
		r.remove(old.ID)
		if !r.Loading {
			r.setProfiles(m.Seats, j.Players)
		}
	} else {
		m.Seats = r.seatsFor(j.Identity, len(j.Players))
		if m.Seats.Len() != len(j.Players) || j.Spectator && m.Seats != 0 || r.Refuses(j.Identity) {
			return false
		}
		r.setProfiles(m.Seats, j.Players)
	}
	r.Joins++
	r.Spaces = m.Space
	r.Members = append(r.Members, m)
	return true
}

// seatsFor picks free seats: those that this identity has held, then those that
// nobody may come back to, then any.
func (r *Roster) seatsFor(identity wire.Identity, n int) (picked rollback.SeatSet) {
	var own, others rollback.SeatSet
	for _, d := range r.Departed {
		if d.Identity == identity {
			own = d.Seats
		} else if r.Playing {
			others |= d.Seats
		}
	}
	free := r.Free()
	for _, choice := range []rollback.SeatSet{free & own, free &^ others, free} {
		for seat := range choice.All() {
			if picked.Len() < n {
				picked |= 1 << seat
			}
		}
	}
	return picked
}

func (r *Roster) applyBarrier(d Drop) {
	r.Version++
	r.drop(d)
	r.vacate(d.Frame)
	r.Barrier = r.Version
	r.BarrierFrame = d.Frame
	r.Barriers++
}

func (r *Roster) drop(d Drop) {
	players := len(d.Absent) > 0 // a spectator's going is nothing to the match
	for _, id := range d.Absent {
		if m := r.Member(id); m != nil && m.Present && r.Playing {
			m.Present, m.Awaited, m.Diverged = false, r.Rules.Wait, false
			m.Incarnation++
		}
	}
	for _, leaver := range d.Left {
		m := r.Member(leaver.ID)
		if m == nil {
			continue
		}
		players = players || !m.Spectator
		r.setProfiles(m.Seats, make([]Profile, m.Seats.Len()))
		r.Departed = last(append(r.Departed, Departure{ID: m.ID, Identity: m.Identity, Seats: m.Seats, Why: leaver.Why}), maxDeparted)
		switch leaver.Reason {
		case Removed:
			r.ban(m.Identity)
		case Misbehaved:
			r.Offenders = last(r.Offenders.with(m.Identity), maxOffenders*banSize)
		}
		r.remove(m.ID)
	}
	if players {
		r.Version++
		r.vacate(d.Frame)
	}
}

func (r *Roster) remove(id wire.ID) {
	r.Members = slices.DeleteFunc(r.Members, func(m Member) bool { return m.ID == id })
}

func last[L ~[]T, T any](list L, n int) L { return list[max(0, len(list)-n):] }
