package rollback

import (
	"bytes"
)

// These calls give a desync report the inputs that led to it.

// Commands returns those that we have of the frames from first up to end, by frame.
func (s *Session) Commands(first, end int) map[int][]Command {
	commands := map[int][]Command{}
	for seat := range s.ledger.final {
		for _, a := range s.ledger.final[seat].attached.from(first) {
			if a.frame < min(end, s.ledger.settled) {
				commands[a.frame] = a.batch.appendCommands(commands[a.frame], seat)
			}
		}
	}
	return commands
}

// Inputs returns copies of the final inputs that we have of the frames from first up to end, and the first
// of those frames.
func (s *Session) Inputs(first, end int) (from int, inputs [][][]byte) {
	l := &s.ledger
	end = min(end, l.settled)
	for first < end && (!l.holds(first) || first < l.eras[0].From) {
		first++
	}
	for f := first; f < end; f++ {
		frame := make([][]byte, len(l.final))
		for seat, state := range l.era(f).Seats {
			if state.State == Present {
				frame[seat] = bytes.Clone(l.final[seat].at(f))
			}
		}
		inputs = append(inputs, frame)
	}
	return first, inputs
}
