package lockstep

import (
	"bytes"
	"slices"

	"github.com/tandem/tandem/internal/steer"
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

// ledger holds the inputs. A player offers an input; a frame is settled, and its
// inputs final, once every present seat has offered, or the host has ruled.
type ledger struct {
	eras    []steer.Era
	offers  []offers
	final   []lane // some may be ahead of settled, as packets come
	settled int

	merge          Merger
	merged, result [MaxInput]byte
}

// offers are the inputs of a seat's newest tenure.
type offers struct {
	lane
	source, tenure int
	since          int // the tenure's first frame
	ruled          int // the host has taken up the offers below this frame
}

func newLedger(seats int, merge Merger) ledger {
	l := ledger{merge: merge}
	for range seats {
		l.offers = append(l.offers, offers{lane: newLane(history), tenure: -1})
		l.final = append(l.final, newLane(finalHistory))
	}
	return l
}

func (l *ledger) era(frame int) *steer.Era { return eraAt(l.eras, frame) }

func eraAt(eras []steer.Era, frame int) *steer.Era {
	i := len(eras) - 1
	for i > 0 && eras[i].From > frame {
		i--
	}
	return &eras[i]
}

// adopt takes newer eras, and keeps those of ours that reach back to keepFrom.
func (l *ledger) adopt(eras []steer.Era, keepFrom int) {
	older := slices.DeleteFunc(slices.Clone(l.eras), func(e steer.Era) bool { return e.From >= eras[0].From })
	for len(older) > 1 && older[1].From < keepFrom {
		older = older[1:]
	}
	l.eras = append(older, eras...)
	for _, era := range l.eras {
		for seat, s := range era.Seats {
			if o := &l.offers[seat]; s.State == steer.Present && s.Tenure > o.tenure {
				o.source, o.tenure, o.since, o.ruled = s.Source, s.Tenure, era.From, era.From
				o.restart(era.From)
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

func (l *ledger) offered(seat, frame int, era *steer.Era) bool {
	o := &l.offers[seat]
	return o.tenure == era.Seats[seat].Tenure && o.has(frame)
}

func (l *ledger) allOffered(frame int, era *steer.Era) bool {
	for seat := range era.Seats {
		if era.Seats[seat].State == steer.Present && !l.offered(seat, frame, era) {
			return false
		}
	}
	return true
}

// known returns the lane that has a present seat's input for a frame, or nil.
func (l *ledger) known(seat, frame int, era *steer.Era) *lane {
	switch {
	case frame < l.settled:
		return &l.final[seat]
	case l.offered(seat, frame, era):
		return &l.offers[seat].lane
	}
	return nil
}

// best returns what is known of a present seat's input for a frame. If that is only
// an earlier input, age says how many frames earlier.
func (l *ledger) best(seat, frame int, era *steer.Era) (input []byte, age int) {
	if known := l.known(seat, frame, era); known != nil {
		return known.at(frame), 0
	}
	if o := &l.offers[seat]; o.next > l.settled && o.next <= frame && l.offered(seat, o.next-1, era) {
		return o.at(o.next - 1), frame - o.next + 1
	}
	return l.final[seat].at(l.settled - 1), frame - l.settled + 1
}

// settle settles what it can below horizon. Only the host rules on served frames,
// and it does not wait for offers to those below deadline.
func (l *ledger) settle(horizon, keepFrom int, host bool, deadline int) {
	for ; l.settled < horizon; l.settled++ {
		frame, era := l.settled, l.era(l.settled)
		if era.Served && !host || (!era.Served || frame >= deadline) && !l.allOffered(frame, era) || !l.makeRoom(frame, keepFrom) {
			return
		}
		for seat := range era.Seats {
			switch final := &l.final[seat]; {
			case final.next > frame:
			case era.Seats[seat].State != steer.Present:
				final.push(nil)
			case era.Served:
				final.push(l.rule(seat, frame, era))
			default:
				final.push(l.offers[seat].at(frame))
			}
		}
	}
}

// rule chooses a seat's input: its offer, or failing that its newest. Offers that
// came too late for their own frames are merged in.
func (l *ledger) rule(seat, frame int, era *steer.Era) []byte {
	o, final := &l.offers[seat], &l.final[seat]
	newest := min(frame, o.next-1)
	if !l.offered(seat, newest, era) {
		return final.at(frame - 1)
	}
	input := o.at(newest)
	for late := newest - 1; l.merge != nil && late >= max(o.ruled, o.from, frame-maxLate); late-- {
		if !bytes.Equal(o.at(late), final.at(late)) {
			input = l.result[:copy(l.result[:], l.merge(l.merged[:0], seat, o.at(late), input))]
		}
	}
	o.ruled = newest + 1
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
		final.from, final.next = max(final.from, final.next-len(final.slots)), l.settled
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
