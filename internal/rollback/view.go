package rollback

import (
	"fmt"
	"slices"
)

// changes appends what the game must be told in the first step of an era.
func changes(list []Change, before []Seat, era *Era) []Change {
	for seat, now := range era.Seats {
		var was Seat
		if before != nil {
			was = before[seat]
		}
		if was.State != Empty && (now.State == Empty || now.Player != was.Player) {
			list = append(list, Change{Seat: seat, Peer: was.Player, Kind: SeatLeft})
			was = Seat{}
		}
		if was.State == Empty && now.State != Empty {
			joined := Change{Seat: seat, Peer: now.Player, Kind: SeatJoined}
			for _, a := range era.Arrivals {
				if a.Seat == seat {
					joined.Name, joined.Data = a.Name, slices.Clone(a.Data)
				}
			}
			list = append(list, joined)
			was.State = Present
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

func checkView(v *View, seats int) error {
	ordered := len(v.Eras) > 0 && v.Own>>seats == 0
	for i, era := range v.Eras {
		ordered = ordered && len(era.Seats) == seats && (i == 0 || era.From > v.Eras[i-1].From)
	}
	if !ordered {
		return fmt.Errorf("%w view: it needs eras in the order of their frames, each with %d seats", ErrInvalid, seats)
	}
	return nil
}

// SetView replaces the view. Every peer must be given the same views in the same order, though not at the
// same time. A change may only touch frames from one that the host has reserved, or from BarrierFrame on.
func (s *Session) SetView(v View) error {
	if err := checkView(&v, len(s.ledger.final)); err != nil {
		return err
	}
	if v.Host != s.view.Host {
		s.schedule.pursuit.Forget()
		s.losses = losses{}
	}
	newBarrier := v.Barrier != s.view.Barrier
	if newBarrier || v.Audited != s.view.Audited {
		s.restartChecks()
	}
	s.view = v
	s.own = SeatSet(v.Own)
	s.present = slices.Contains(v.Present, s.self)
	if s.hosting() { // only a founder can lack the batches' numbers, and the others will take theirs from it
		for seat := range s.ledger.final {
			s.ledger.final[seat].attached.learn(0)
		}
	}
	s.timeline.end, s.timeline.copyEvery = v.End, s.copyEvery()
	s.timeline.reconsider(s.ledger.eras, v.Eras)
	s.ledger.adopt(v.Eras, s.keepFrom())
	s.meetRemotes(newBarrier)
	if newBarrier {
		s.ledger.dropPartial()
		s.horizon, s.reserved = v.BarrierFrame, unreserved
	}
	return nil
}

// Standing reports whether the game stands at the view's Stop, and whether this peer waits for a state or
// hurries after the others.
func (s *Session) Standing() (stopped, catchingUp bool) {
	return s.stopped(), !s.tickOnly && s.catchingUp()
}
