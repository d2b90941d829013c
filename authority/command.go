package authority

import (
	"slices"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/lockstep"
)

// Command is one change of the roster. One field is set.
type Command struct {
	Join  *Join     `json:",omitempty"`
	Start *Topology `json:",omitempty"`
	Seat  *Seat     `json:",omitempty"`
	Drop  *Drop     `json:",omitempty"`
	Seal  *Seal     `json:",omitempty"`
	Serve *Topology `json:",omitempty"`
	Heirs []wire.ID `json:",omitempty"`
	Rekey []byte    `json:",omitempty"`
}

// Join adds a member. One with the same identity must not be present in a match,
// and is replaced.
type Join struct {
	ID       wire.ID
	Identity Identity
	Seats    int
}

// Topology says how inputs travel from a frame on.
type Topology struct {
	Frame  int
	Served bool
}

// Seat makes a member that has caught up present.
type Seat struct {
	ID           wire.ID
	Stint, Frame int
}

// Drop takes members out from a reserved frame on. That needs no seal if they are not
// present, or if the host serves and so can fill in for them until then.
type Drop struct {
	Frame  int
	Absent []wire.ID `json:",omitempty"`
	Left   []Leaver  `json:",omitempty"`
}

// Leaver is a member that a Drop removes for good.
type Leaver struct {
	ID wire.ID
	Why
}

// Seal is a Drop at the first frame that none of the others had settled when they
// stopped and reported. It also makes its proposer the host.
type Seal struct {
	Drop
	Ballot Ballot
	Host   wire.ID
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
		r.start(c.Start.Served)
	case c.Seat != nil && r.Playing:
		m := r.Member(c.Seat.ID)
		if m == nil || m.Present || m.Stint != c.Seat.Stint || !counts(c.Seat.Frame) {
			return false
		}
		r.Version++
		r.seat(m, c.Seat.Frame)
	case c.Drop != nil && counts(c.Drop.Frame):
		r.drop(*c.Drop)
	case c.Seal != nil && counts(c.Seal.Frame) && r.Ballot.Before(c.Seal.Ballot):
		r.Host, r.Ballot = c.Seal.Host, c.Seal.Ballot
		r.drop(c.Seal.Drop)
		r.Sealed, r.SealFrame = r.Version, c.Seal.Frame
	case c.Serve != nil && r.Playing && counts(c.Serve.Frame):
		r.Version++
		r.rewrite(c.Serve.Frame, func(era *lockstep.Era) { era.Served = c.Serve.Served })
	case c.Heirs != nil:
		r.Heirs = c.Heirs
	case c.Rekey != nil:
		r.Key = c.Rekey
	default:
		return false
	}
	return true
}

func (r *Roster) join(j Join) bool {
	m := Member{ID: j.ID, Identity: j.Identity, Peer: r.Joins, Order: r.Joins, Present: !r.Playing}
	if old := r.ByIdentity(j.Identity); old != nil {
		if old.Present && r.Playing || old.Seats.Len() != j.Seats {
			return false
		}
		m.Peer, m.Seats, m.Awaited = old.Peer, old.Seats, old.Awaited
		r.remove(old.ID)
	} else if m.Seats = r.seatsFor(j.Identity, j.Seats); j.Seats < 1 || m.Seats.Len() != j.Seats || slices.Contains(r.Banned, j.Identity) {
		return false
	}
	r.Joins++
	r.Members = append(r.Members, m)
	return true
}

// seatsFor picks free seats: those that this identity has held, then those that
// nobody may come back to, then any.
func (r *Roster) seatsFor(identity Identity, n int) (picked lockstep.SeatSet) {
	var own, others lockstep.SeatSet
	for _, d := range r.Departed {
		if d.Identity == identity {
			own = d.Seats
		} else if r.Playing {
			others |= d.Seats
		}
	}
	free := r.Free()
	for _, choice := range []lockstep.SeatSet{free & own, free &^ others, free} {
		for seat := range choice.All() {
			if picked.Len() < n {
				picked |= 1 << seat
			}
		}
	}
	return picked
}

func (r *Roster) start(served bool) {
	r.Version++
	r.Playing, r.Sealed, r.SealFrame = true, r.Version, 0
	r.Eras = []lockstep.Era{{Served: served, Seats: make([]lockstep.Seat, r.Rules.Players)}}
	for i := range r.Members {
		r.seat(&r.Members[i], 0)
	}
}

func (r *Roster) drop(d Drop) {
	for _, id := range d.Absent {
		if m := r.Member(id); m != nil && m.Present && r.Playing {
			m.Present, m.Awaited = false, r.Rules.Wait
			m.Stint++
		}
	}
	for _, leaver := range d.Left {
		m := r.Member(leaver.ID)
		if m == nil {
			continue
		}
		r.Departed = last(append(r.Departed, Departure{ID: m.ID, Identity: m.Identity, Seats: m.Seats, Why: leaver.Why}), maxDeparted)
		if leaver.Reason == Removed {
			r.Banned = last(append(r.Banned, m.Identity), maxBanned)
		}
		r.remove(m.ID)
	}
	r.Version++
	r.vacate(d.Frame)
}

func (r *Roster) remove(id wire.ID) {
	r.Members = slices.DeleteFunc(r.Members, func(m Member) bool { return m.ID == id })
}

func last[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }

// Refounding describes a new log, founded by one member when the old can no longer
// gather a majority.
type Refounding struct {
	Lineage uint32
	Founder wire.ID
	// Frame is the first that the founder has not settled. Version is beyond any that
	// the members who stay have seen.
	Frame, Version int
	// Left are the members that do not stay. The others load the founder's state.
	Left []Leaver
}

// Refound returns the first roster of a new lineage.
func (r *Roster) Refound(f Refounding) *Roster {
	r = r.clone()
	r.Lineage, r.Host, r.Ballot, r.Version = f.Lineage, f.Founder, Ballot{}, min(max(r.Version, f.Version), maxNumber/2)
	r.Split = slices.ContainsFunc(f.Left, func(l Leaver) bool { return l.Reason == TimedOut })
	for i := range r.Members {
		if m := &r.Members[i]; m.ID != f.Founder && r.Playing {
			m.Awaited = m.Awaited || m.Present
			m.Present = false
			m.Stint++
		}
	}
	r.drop(Drop{Frame: f.Frame, Left: f.Left})
	r.Sealed, r.SealFrame = r.Version, f.Frame
	if founder := r.Member(f.Founder); !founder.Present {
		r.seat(founder, f.Frame)
	}
	return r
}
