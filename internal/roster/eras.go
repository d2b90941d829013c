package roster

import (
	"slices"

	"github.com/tandem/tandem/internal/steer"
	"github.com/tandem/tandem/lockstep"
)

const (
	// eraMemory is how many frames back the roster keeps eras: further than any
	// peer can be supplied with frames.
	eraMemory = 2048
	// maxEras is out of reach, since each change takes a round trip and is undone by
	// a slower one.
	maxEras = 256
)

// rewrite changes every era from a frame on. It leaves the old eras as they were.
func (r *Roster) rewrite(frame int, change func(*steer.Era)) {
	var eras []steer.Era
	for i, era := range r.Eras {
		ends := maxNumber
		if i+1 < len(r.Eras) {
			ends = r.Eras[i+1].From
		}
		if era.From < frame && ends > frame-eraMemory {
			eras = append(eras, era)
		}
		if ends <= frame {
			continue
		}
		if era.Seats = slices.Clone(era.Seats); era.From < frame {
			era.From, era.Arrivals = frame, nil
		}
		change(&era)
		if n := len(eras); n == 0 || eras[n-1].Served != era.Served || !slices.Equal(eras[n-1].Seats, era.Seats) {
			eras = append(eras, era)
		}
	}
	r.Eras = eras
}

// seat makes a member present, giving inputs for these seats from a frame on.
func (r *Roster) seat(m *Member, seats lockstep.SeatSet, frame int) {
	m.Present, m.Awaited = true, false
	r.rewrite(frame, func(era *steer.Era) {
		for seat := range seats.All() {
			if was, p := era.Seats[seat], r.Profiles[seat]; era.From <= frame && (was.State == steer.Empty || was.Player != m.Peer) {
				era.Arrivals = append(slices.Clip(era.Arrivals), steer.Arrival{Seat: seat, Name: p.Name, Data: p.Data})
			}
			era.Seats[seat] = steer.Seat{State: steer.Present, Player: m.Peer, Source: int(m.ID), Tenure: r.Version}
		}
	})
}

// vacate, from a frame on, empties the seats of those who have left, and takes no
// more inputs from those who are not present.
func (r *Roster) vacate(frame int) {
	r.rewrite(frame, func(era *steer.Era) {
		for i, seat := range era.Seats {
			switch m := r.ByPeer(seat.Player); {
			case seat.State == steer.Empty:
			case m == nil:
				era.Seats[i] = steer.Seat{}
			case !m.Present || seat.Source != int(m.ID) || seat.Tenure != r.tenure(i):
				era.Seats[i] = steer.Seat{State: steer.Absent, Player: seat.Player}
			}
		}
	})
}

// tenure is the newest of a seat's.
func (r *Roster) tenure(seat int) int { return r.Eras[len(r.Eras)-1].Seats[seat].Tenure }
