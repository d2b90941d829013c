package lockstep

import (
	"fmt"
	"slices"
)

// View is who takes part in a match, and how, as all its peers have agreed. Package
// authority keeps that agreement. A match whose peers never change needs none:
// Config.Seats stands for it.
type View struct {
	// Version rises with every change of Eras, Host or Present.
	Version int
	// Sealed is the Version of the last seal, and SealFrame the first frame that no
	// present peer had then settled. Packets from before a seal are refused.
	Sealed, SealFrame int
	Host              int
	// Stop, unless it is 0, is a frame that nobody steps.
	Stop int
	// Audited is the Version of the last verdict on a desync. Checksums from before it
	// are ignored, and comparing starts afresh.
	Audited int
	// Retain keeps the last seconds' states, so that the first bad one can be shared.
	Retain bool
	// Present are the peers that settle frames. Followers only receive them.
	Present, Followers []int
	// Own are this peer's seats, whether or not it is present.
	Own SeatSet
	// Eras are in the order of their frames. The Session keeps them, unchanged.
	Eras []Era
}

// Era is a run of frames, up to the next era's, in which nobody comes or goes.
type Era struct {
	From int
	// Served means that the host collects the inputs and sends out final frames.
	// Otherwise each peer sends its inputs to all.
	Served bool
	Seats  []Seat
	// Arrivals describe the players who join in its first frame.
	Arrivals []Arrival `json:",omitempty"`
}

// Arrival is what the game is told of a player who takes a seat.
type Arrival struct {
	Seat int
	Name string `json:",omitzero"`
	Data []byte `json:",omitempty"`
}

// Seat is the state of one seat in an era.
type Seat struct {
	State SeatState `json:",omitzero"`
	// Player is the number by which the game knows its holder.
	Player int `json:",omitzero"`
	// Source is the peer that gives its inputs, and Tenure the Version in which that
	// peer sat down. Inputs of an earlier tenure are void.
	Source int `json:",omitzero"`
	Tenure int `json:",omitzero"`
}

// SeatState says whether a seat has a player, and gives inputs.
type SeatState uint8

// The states of a seat.
const (
	Empty SeatState = iota
	Present
	Absent
)

// changes appends what the game must be told in the first step of an era.
func changes(list []Change, before []Seat, era *Era) []Change {
	for seat, now := range era.Seats {
		var was Seat
		if before != nil {
			was = before[seat]
		}
		if was.State != Empty && (now.State == Empty || now.Player != was.Player) {
			list, was = append(list, Change{Seat: seat, Peer: was.Player, Kind: SeatLeft}), Seat{}
		}
		if was.State == Empty && now.State != Empty {
			joined := Change{Seat: seat, Peer: now.Player, Kind: SeatJoined}
			for _, a := range era.Arrivals {
				if a.Seat == seat {
					joined.Name, joined.Data = a.Name, slices.Clone(a.Data)
				}
			}
			list, was.State = append(list, joined), Present
		}
		switch {
		case was.State == Present && now.State == Absent:
			list = append(list, Change{Seat: seat, Peer: now.Player, Kind: SeatAbsent})
		case was.State == Absent && now.State == Present:
			list = append(list, Change{Seat: seat, Peer: now.Player, Kind: SeatReturned})
		}
	}
	return list
}

// fixedView is the view of a match whose peers never change.
func fixedView(seats []int, self int) *View {
	v := &View{Host: seats[0], Eras: []Era{{}}}
	for seat, peer := range seats {
		v.Eras[0].Seats = append(v.Eras[0].Seats, Seat{State: Present, Player: peer, Source: peer})
		if !slices.Contains(v.Present, peer) {
			v.Present = append(v.Present, peer)
		}
		if peer == self {
			v.Own |= 1 << seat
		}
	}
	return v
}

func (v *View) validate(seats int) error {
	ordered := len(v.Eras) > 0 && v.Own < 1<<seats
	for i, era := range v.Eras {
		ordered = ordered && len(era.Seats) == seats && (i == 0 || era.From > v.Eras[i-1].From)
	}
	if !ordered {
		return fmt.Errorf("%w view: it needs eras in the order of their frames, each with %d seats", ErrInvalid, seats)
	}
	return nil
}

// SetView replaces the view. Every peer must be given the same views in the same
// order, though not at the same time. A change may only touch frames from one that
// the host has reserved, or from SealFrame in a seal.
func (s *Session) SetView(v View) error {
	if err := v.validate(len(s.ledger.final)); err != nil {
		return err
	}
	if v.Host != s.view.Host {
		s.pursuit.Forget()
	}
	sealed := v.Sealed != s.view.Sealed
	if sealed || v.Audited != s.view.Audited {
		s.restartChecks()
	}
	s.view, s.present = v, slices.Contains(v.Present, s.self)
	s.timeline.reconsider(s.ledger.eras, v.Eras)
	s.ledger.adopt(v.Eras, s.keepFrom())
	s.meetRemotes(sealed)
	if sealed {
		s.ledger.dropPartial()
		s.horizon, s.reserved = v.SealFrame, unreserved
	}
	return nil
}

// Freeze stops this peer from settling frames, for a seal, and returns the first
// that it has not settled. It then sends its settled frames to the collector, which
// accepts them from every present peer until it has the most.
func (s *Session) Freeze(collector int) int {
	if s.rules.Free {
		return 0 // there is nothing to agree on
	}
	s.frozen, s.collector = true, collector
	return s.ledger.settled
}

// Thaw undoes Freeze, once the view has the seal.
func (s *Session) Thaw() { s.frozen = false }

// Settled is the first frame whose inputs are not all final here.
func (s *Session) Settled() int { return s.ledger.settled }

// Stable is the first frame that, as far as we know, some present peer has not settled.
func (s *Session) Stable() int {
	switch {
	case !s.present:
		return s.ledger.settled // a follower is sent no others
	case !s.hosting() && !s.meshed():
		return min(s.ledger.settled, s.hostStable)
	}
	stable := s.ledger.settled
	for _, r := range s.remotes {
		if r.present {
			stable = min(stable, r.settled)
		}
	}
	return stable
}

// Reserve gives the host a frame at which a change can take effect. Nobody
// settles it before Release, which follows the view that has the change.
func (s *Session) Reserve() int {
	s.reserved = unreserved
	s.extendHorizon()
	s.reserved = max(s.horizon, s.ledger.settled)
	return s.reserved
}

// Release ends a reservation.
func (s *Session) Release() { s.reserved = unreserved }

// Hold makes the host stop the match within moments, and fill in for nobody.
func (s *Session) Hold(hold bool) { s.held = hold }

// Served reports whether the host serves the frame that the game is at.
func (s *Session) Served() bool { return s.ledger.era(s.timeline.frame).Served }
