package rollback

import (
	"bytes"
	"slices"
)

const (
	// finalHistory is how far back a peer can supply another with final frames.
	finalHistory = 1024
	// maxBacklog bounds the final frames that wait for a state to arrive, or for a
	// slow game: nine minutes at 60 Hz.
	maxBacklog = 1 << 15
	// maxLate is how long after its frame an input can still be merged.
	maxLate = 64
)

// ledger holds every seat's inputs: the tentative ones as their players give them, and the final ones
// of the frames that are settled.
type ledger struct {
	eras      []Era
	tentative []tentative
	final     []ring // some may be ahead of settled, as packets come
	settled   int

	merge          Merger
	merged, result [MaxInput]byte
}

// tentative holds the inputs that a seat's present player has given.
type tentative struct {
	ring
	source, seated int
	since          int // the first frame that this player has the seat for
	consumed       int // the host has taken up the inputs below this frame
}

func newLedger(seats int, merge Merger) ledger {
	l := ledger{merge: merge}
	for range seats {
		l.tentative = append(l.tentative, tentative{ring: newRing(history), seated: -1})
		l.final = append(l.final, newRing(finalHistory))
	}
	return l
}

func (l *ledger) era(frame int) *Era { return eraAt(l.eras, frame) }

func eraAt(eras []Era, frame int) *Era {
	i := len(eras) - 1
	for i > 0 && eras[i].From > frame {
		i--
	}
	return &eras[i]
}

// adopt takes newer eras, and keeps those of ours that reach back to keepFrom.
func (l *ledger) adopt(eras []Era, keepFrom int) {
	older := slices.DeleteFunc(slices.Clone(l.eras), func(e Era) bool { return e.From >= eras[0].From })
	for len(older) > 1 && older[1].From < keepFrom {
		older = older[1:]
	}
	l.eras = append(older, eras...)
	for _, era := range l.eras {
		for seat, s := range era.Seats {
			if given := &l.tentative[seat]; s.State == Present && s.Seated > given.seated {
				given.source, given.seated, given.since, given.consumed = s.Source, s.Seated, era.From, era.From
				given.restart(era.From)
			}
		}
	}
}

// meshSpan returns the frames of the last run of eras that are not served.
func (l *ledger) meshSpan() (from, to int) {
	from, to = unreserved, unreserved
	for i := len(l.eras) - 1; i >= 0; i-- {
		switch era := &l.eras[i]; {
		case !era.Served:
			from = era.From
		case from != unreserved:
			return from, to
		default:
			to = era.From
		}
	}
	return from, to
}

func (l *ledger) hasTentative(seat, frame int, era *Era) bool {
	given := &l.tentative[seat]
	return given.seated == era.Seats[seat].Seated && given.has(frame)
}

func (l *ledger) allTentative(frame int, era *Era) bool {
	for seat := range era.Seats {
		if era.Seats[seat].State == Present && !l.hasTentative(seat, frame, era) {
			return false
		}
	}
	return true
}

// known returns the ring that has a present seat's input for a frame, or nil.
func (l *ledger) known(seat, frame int, era *Era) *ring {
	switch {
	case frame < l.settled:
		return &l.final[seat]
	case l.hasTentative(seat, frame, era):
		return &l.tentative[seat].ring
	}
	return nil
}

// best returns what is known of a present seat's input for a frame. If that is only
// an earlier input, age says how many frames earlier.
func (l *ledger) best(seat, frame int, era *Era) (input []byte, age int) {
	if known := l.known(seat, frame, era); known != nil {
		return known.at(frame), 0
	}
	if given := &l.tentative[seat]; given.next > l.settled && given.next <= frame && l.hasTentative(seat, given.next-1, era) {
		return given.at(given.next - 1), frame - given.next + 1
	}
	return l.final[seat].at(l.settled - 1), frame - l.settled + 1
}

// settle settles what it can below horizon. Only the host settles served frames, and it does not
// wait for the inputs of those below deadline.
func (l *ledger) settle(horizon, keepFrom int, host bool, deadline int) {
	for ; l.settled < horizon; l.settled++ {
		frame, era := l.settled, l.era(l.settled)
		if era.Served && !host || (!era.Served || frame >= deadline) && !l.allTentative(frame, era) || !l.makeRoom(frame, keepFrom) {
			return
		}
		for seat := range era.Seats {
			switch final := &l.final[seat]; {
			case final.next > frame:
			case era.Seats[seat].State != Present:
				final.push(nil)
			case era.Served:
				final.push(l.choose(seat, frame, era))
				l.settleBatch(seat, era)
			default:
				final.push(l.tentative[seat].at(frame))
				l.settleBatch(seat, era)
			}
		}
	}
}

// changesHands reports whether a present seat's inputs came from another source in the frame before. Its input is then empty
// for one frame, so that a game never compares one player's input with another's.
func (l *ledger) changesHands(seat, frame int, era *Era) bool {
	if frame != era.From || frame == 0 {
		return false
	}
	was := l.era(frame - 1).Seats[seat]
	return was.State == Present && was.Seated != era.Seats[seat].Seated
}

// awaitsFirst reports whether a seat has lately been taken, and its final inputs since are all empty.
func (l *ledger) awaitsFirst(seat, frame int) bool {
	since, final := l.tentative[seat].since, &l.final[seat]
	if frame-since > MaxInputDelay+maxLate {
		return false
	}
	for f := frame - 1; f >= since; f-- {
		if !final.has(f) || len(final.at(f)) > 0 {
			return false
		}
	}
	return true
}

// choose picks a seat's final input: the one for this frame, or failing that its newest. Inputs that
// came too late for their own frames are merged in. A player's first input is taken even if it is late, since
// presses are counted from it.
func (l *ledger) choose(seat, frame int, era *Era) []byte {
	given, final := &l.tentative[seat], &l.final[seat]
	newest := min(frame, given.next-1)
	if l.changesHands(seat, frame, era) {
		return empty
	}
	if !l.hasTentative(seat, newest, era) {
		return final.at(frame - 1)
	}
	if l.awaitsFirst(seat, frame) {
		for f := max(given.from, frame-maxLate); f < newest; f++ {
			if given.has(f) && len(given.at(f)) > 0 {
				newest = f
			}
		}
	}
	input := given.at(newest)
	for late := newest - 1; l.merge != nil && late >= max(given.consumed, given.from, frame-maxLate); late-- {
		if !bytes.Equal(given.at(late), final.at(late)) {
			input = l.result[:copy(l.result[:], l.merge(l.merged[:0], seat, given.at(late), input))]
		}
	}
	given.consumed = newest + 1
	return input
}

// makeRoom reports whether a final frame can be stored without losing keepFrom.
func (l *ledger) makeRoom(frame, keepFrom int) bool {
	for frame-keepFrom+1 >= len(l.final[0].slots) {
		if len(l.final[0].slots) >= maxBacklog {
			return false
		}
		for seat := range l.final {
			l.final[seat].lengthen()
		}
	}
	return true
}

// tally settles the frames whose final inputs have all arrived.
func (l *ledger) tally() {
	l.settled = l.final[0].next
	for seat := range l.final {
		l.settled = min(l.settled, l.final[seat].next)
	}
}

// dropPartial forgets final inputs of frames that are not whole.
func (l *ledger) dropPartial() {
	for seat := range l.final {
		final := &l.final[seat]
		final.from = max(final.from, final.next-len(final.slots))
		final.next = l.settled
		final.attached.cut(l.settled)
	}
}

// restart forgets all final frames, to begin again from a state that is sent to us.
func (l *ledger) restart(frame int) {
	l.settled = frame
	for seat := range l.final {
		l.final[seat].restart(frame)
	}
}

// holds reports whether we have every seat's final input for a frame.
func (l *ledger) holds(frame int) bool {
	for seat := range l.final {
		if !l.final[seat].has(frame) {
			return false
		}
	}
	return true
}
