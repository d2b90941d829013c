package roster

import (
	"slices"

	"github.com/tandem/tandem/internal/rollback"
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
func (r *Roster) rewrite(frame int, change func(*rollback.Era)) {
	if r.Rules.NoRollback {
		frame = 0 // nothing is stepped, so one era will do. One for each of 64 joiners would overfill a snapshot
	}
	var eras []rollback.Era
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
		era.Seats = slices.Clone(era.Seats)
		if era.From < frame {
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
func (r *Roster) seat(m *Member, seats rollback.SeatSet, frame int) {
	m.Present, m.Awaited = true, false
	r.rewrite(frame, func(era *rollback.Era) {
		for seat := range seats.All() {
			was, p := era.Seats[seat], r.Profiles[seat]
			if !r.Rules.NoRollback && era.From <= frame && (was.State == rollback.Empty || was.Player != m.Peer) {
				era.Arrivals = append(slices.Clip(era.Arrivals), rollback.Arrival{Seat: seat, Name: p.Name, Data: p.Data})
			}
			era.Seats[seat] = rollback.Seat{State: rollback.Present, Player: m.Peer, Source: int(m.ID), Seated: r.Version}
		}
	})
}

// vacate, from a frame on, empties the seats of those who have left, and takes no
// more inputs from those who are not present.
func (r *Roster) vacate(frame int) {
	r.rewrite(frame, func(era *rollback.Era) {
		for i, seat := range era.Seats {
			switch m := r.ByPeer(seat.Player); {
			case seat.State == rollback.Empty:
			case m == nil:
				era.Seats[i] = rollback.Seat{}
			case !m.Present || seat.Source != int(m.ID) || seat.Seated != r.lastSeated(i):
				era.Seats[i] = rollback.Seat{State: rollback.Absent, Player: seat.Player}
			}
		}
	})
}

// lastSeated is the Version in which a seat was last taken.
func (r *Roster) lastSeated(seat int) int { return r.Eras[len(r.Eras)-1].Seats[seat].Seated }
