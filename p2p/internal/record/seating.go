package record

import (
	"slices"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match/event"
)

// seating is who sits where in a playback, by seat, with nil for nobody. A Player in it never changes.
type seating struct{ now, told []*replay.Player }

func (s *seating) start(players []replay.Player) {
	clear(s.now)
	for _, player := range players {
		s.now[player.Seat] = &player
	}
}

func (s *seating) change(c lockstep.Change) {
	player := replay.Player{Seat: c.Seat, Peer: c.Peer, Name: c.Name, Data: slices.Clone(c.Data)}
	if was := s.now[c.Seat]; was != nil && c.Kind != lockstep.SeatJoined {
		player = *was
	}
	player.Absent = c.Kind == lockstep.SeatAbsent
	s.now[c.Seat] = &player
	if c.Kind == lockstep.SeatLeft {
		s.now[c.Seat] = nil
	}
}

// tell appends the events that lead from what the game was last told to the present.
func (s *seating) tell(events []event.Event) []event.Event {
	for seat, now := range s.now {
		was := s.told[seat]
		s.told[seat] = now
		tell := func(kind event.Type, about *replay.Player) {
			events = append(events, event.Event{Type: kind, Peer: about.Peer, Seat: seat, Frame: -1})
		}
		if was != nil && (now == nil || now.Peer != was.Peer) {
			tell(event.Left, was)
			was = nil
		}
		if now == nil {
			continue
		}
		if was == nil {
			tell(event.Joined, now)
		}
		switch wasAbsent := was != nil && was.Absent; {
		case now.Absent && !wasAbsent:
			tell(event.Absent, now)
		case wasAbsent && !now.Absent:
			tell(event.Returned, now)
		}
	}
	return events
}
