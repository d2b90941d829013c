package lockstep

import (
	"fmt"
	"slices"

	"github.com/tandem/tandem/internal/steer"
)

// changes appends what the game must be told in the first step of an era.
func changes(list []Change, before []steer.Seat, era *steer.Era) []Change {
	for seat, now := range era.Seats {
		var was steer.Seat
		if before != nil {
			was = before[seat]
		}
		if was.State != steer.Empty && (now.State == steer.Empty || now.Player != was.Player) {
			list, was = append(list, Change{Seat: seat, Peer: was.Player, Kind: SeatLeft}), steer.Seat{}
		}
		if was.State == steer.Empty && now.State != steer.Empty {
			joined := Change{Seat: seat, Peer: now.Player, Kind: SeatJoined}
			for _, a := range era.Arrivals {
				if a.Seat == seat {
					joined.Name, joined.Data = a.Name, slices.Clone(a.Data)
				}
			}
			list, was.State = append(list, joined), steer.Present
		}
		switch {
		case was.State == steer.Present && now.State == steer.Absent:
			list = append(list, Change{Seat: seat, Peer: now.Player, Kind: SeatAbsent})
		case was.State == steer.Absent && now.State == steer.Present:
			list = append(list, Change{Seat: seat, Peer: now.Player, Kind: SeatReturned})
		}
	}
	return list
}

// fixedView is the view of a match whose peers never change.
func fixedView(seats []int, self int) steer.View {
	v := steer.View{Host: seats[0], Eras: []steer.Era{{}}}
	for seat, peer := range seats {
		v.Eras[0].Seats = append(v.Eras[0].Seats, steer.Seat{State: steer.Present, Player: peer, Source: peer})
		if !slices.Contains(v.Present, peer) {
			v.Present = append(v.Present, peer)
		}
		if peer == self {
			v.Own |= 1 << seat
		}
	}
	return v
}

func checkView(v *steer.View, seats int) error {
	ordered := len(v.Eras) > 0 && v.Own < 1<<seats
	for i, era := range v.Eras {
		ordered = ordered && len(era.Seats) == seats && (i == 0 || era.From > v.Eras[i-1].From)
	}
	if !ordered {
		return fmt.Errorf("%w view: it needs eras in the order of their frames, each with %d seats", ErrInvalid, seats)
	}
	return nil
}

func (s *Session) setView(v steer.View) error {
	if err := checkView(&v, len(s.ledger.final)); err != nil {
		return err
	}
	if v.Host != s.view.Host {
		s.pursuit.Forget()
	}
	sealed := v.Sealed != s.view.Sealed
	if sealed || v.Audited != s.view.Audited {
		s.restartChecks()
	}
	s.view, s.own, s.present = v, SeatSet(v.Own), slices.Contains(v.Present, s.self)
	s.timeline.end = v.End
	s.timeline.reconsider(s.ledger.eras, v.Eras)
	s.ledger.adopt(v.Eras, s.keepFrom())
	s.meetRemotes(sealed)
	if sealed {
		s.ledger.dropPartial()
		s.horizon, s.reserved = v.SealFrame, unreserved
	}
	return nil
}

func (s helm) Freeze(collector int) int {
	if s.free {
		return 0 // there is nothing to agree on
	}
	s.frozen, s.collector = true, collector
	return s.ledger.settled
}

func (s helm) Thaw() { s.frozen = false }

func (s helm) Settled() int { return s.ledger.settled }

// stable is the first frame that, as far as we know, some present peer has not settled.
func (s *Session) stable() int {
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

func (s helm) Reserve() int {
	s.reserved = unreserved
	s.extendHorizon()
	s.reserved = max(s.horizon, s.ledger.settled)
	return s.reserved
}

func (s helm) Release() { s.reserved = unreserved }

func (s helm) Hold(hold bool) { s.held = hold }

// servedNow reports whether the host serves the frame that the game is at.
func (s *Session) servedNow() bool { return s.ledger.era(s.timeline.frame).Served }
