package rollback

import (
	"bytes"
	"slices"
)

// timeline decides what the game must save, load and step so that its state
// follows the ledger. It knows nothing of peers or of time.
type timeline struct {
	rules     Rules
	predict   Predictor
	seed      uint64
	settings  []byte
	ledger    *ledger
	used      []ring           // the inputs as last stepped
	commanded [history]SeatSet // by frame: the seats that had commands when it was last stepped

	frame     int // the state that the game is in
	confirmed int
	reached   int // the furthest that it has been
	retraced  int // the steps below it were confirmed before the last adopted state took the game back
	kept      int // the oldest state that it keeps
	saved     int // the newest saved state, or -1
	end       int // the match's last state, or 0 while that is open
	suspect   int // the first frame whose era has changed since it was stepped
	stats     Stats

	copyEvery int           // so many frames apart, a save needs a copy; with 0, only the first does
	uncopied  [history]bool // by frame: its save was ChecksumOnly

	requests []Request // of this Advance
	inputs   [][]byte  // that their steps point into
	changes  []Change  // likewise
	guess    [MaxInput]byte
}

func newTimeline(c Config, l *ledger) timeline {
	t := timeline{rules: c.Rules, predict: c.Predict, seed: c.Seed, settings: slices.Clone(c.Settings), ledger: l, saved: -1, suspect: unreserved}
	for range l.final {
		t.used = append(t.used, newRing(history))
	}
	return t
}

// keepFrom is the newest saved state that is confirmed.
func (t *timeline) keepFrom() int {
	if t.rules.SaveConfirmedOnly {
		return max(t.saved, 0)
	}
	return t.confirmed
}

// open begins a new list of requests.
func (t *timeline) open() {
	t.requests, t.inputs, t.changes = t.requests[:0], t.inputs[:0], t.changes[:0]
}

func (t *timeline) ask(do Action, frame int) *Request {
	t.requests = append(t.requests, Request{})
	r := &t.requests[len(t.requests)-1]
	r.Do, r.Frame = do, frame
	return r
}

// reconsider notes the first guessed frame that new eras give other seats.
func (t *timeline) reconsider(old, eras []Era) {
	for f := max(t.confirmed, eras[0].From); f < min(t.frame, t.suspect); f++ {
		if !slices.Equal(eraAt(old, f).Seats, eraAt(eras, f).Seats) {
			t.suspect = f
		}
	}
}

// adopt puts the game in a state that another peer has sent.
func (t *timeline) adopt(frame int, state []byte) {
	t.ask(DoLoad, frame).State = state
	t.retraced = min(max(t.retraced, t.confirmed), t.ledger.settled)
	t.frame, t.confirmed, t.saved, t.kept, t.suspect = frame, frame, frame, frame, unreserved
	t.uncopied[frame%history] = false
	if t.last(frame) {
		t.ask(DoSave, frame) // for its checksum, which no later step will give
	}
}

// last reports whether a frame is the match's last state.
func (t *timeline) last(frame int) bool { return t.end > 0 && frame == t.end }

// saves reports whether the rules have the game save a frame.
func (t *timeline) saves(frame int) bool {
	return !t.rules.SaveConfirmedOnly || frame%Checkpoint == 0 || t.last(frame)
}

// hasCopy reports whether the game has a copy of a frame from kept to saved.
func (t *timeline) hasCopy(frame int) bool { return t.saves(frame) && !t.uncopied[frame%history] }

// repair replays whatever the news since the last call proves wrong.
func (t *timeline) repair() {
	present := t.frame
	from := t.firstWrong()
	if from < present {
		t.stats.Rollbacks++
	}
	t.confirmed = min(t.ledger.settled, present)
	if t.rules.SaveConfirmedOnly {
		// A checkpoint that was passed on guesses must be visited again to be saved.
		next := t.saved + Checkpoint
		if from < present || t.saved >= 0 && next <= t.confirmed && next < present {
			from = t.saved
		}
	}
	if from < present {
		t.ask(DoLoad, from)
		t.frame, t.saved = from, from
		t.stats.ReplayedFrames += present - from
		for t.frame < present {
			t.simulate()
			t.save()
		}
	}
	t.save()
}

// firstWrong returns the first frame that was stepped on a guess now known to be
// wrong, or the present frame.
func (t *timeline) firstWrong() int {
	end := min(t.frame, t.suspect)
	t.suspect = unreserved
	for f := t.confirmed; f < end; f++ {
		era := t.ledger.era(f)
		for seat := range era.Seats {
			if era.Seats[seat].State != Present {
				continue
			}
			if known := t.ledger.known(seat, f, era); known != nil && !bytes.Equal(known.at(f), t.used[seat].at(f)) {
				return f
			}
			if (t.ledger.batch(seat, f) != nil) != t.commanded[f%history].Has(seat) {
				return f
			}
		}
	}
	return end
}

// step simulates the next frame.
func (t *timeline) step() {
	if t.confirmed == t.frame && t.frame < t.ledger.settled {
		t.confirmed++
	}
	t.simulate()
	t.save()
}

func (t *timeline) simulate() {
	step := &t.ask(DoStep, t.frame).Step
	step.Replay = t.frame < t.reached
	step.Seed = t.seed
	step.Settings = t.settings
	step.CatchUp = t.frame < t.retraced
	era, first := t.ledger.era(t.frame), len(t.inputs)
	t.commanded[t.frame%history] = 0
	for seat := range era.Seats {
		if era.Seats[seat].State != Present {
			t.inputs = append(t.inputs, nil)
			continue
		}
		input, age := t.ledger.best(seat, t.frame, era)
		if age > 0 || era.Served && t.frame >= t.ledger.settled {
			step.Predicted |= 1 << seat
		}
		if age > 0 && t.predict != nil {
			input = t.predict(t.guess[:0], seat, input, age)
			input = input[:min(len(input), MaxInput)]
		}
		input = t.used[seat].set(t.frame, input)
		if t.ledger.changesHands(seat, t.frame, era) {
			input = empty
		}
		t.inputs = append(t.inputs, input)
		if b := t.ledger.batch(seat, t.frame); b != nil {
			step.Commands = b.appendCommands(step.Commands, seat)
			t.commanded[t.frame%history] |= 1 << seat
		}
	}
	step.Inputs = slices.Clip(t.inputs[first:])
	if era.From == t.frame {
		var before []Seat
		if t.frame > 0 {
			before = t.ledger.era(t.frame - 1).Seats
		}
		first = len(t.changes)
		t.changes = changes(t.changes, before, era)
		step.Changes = slices.Clip(t.changes[first:])
	}
	t.frame++
	t.reached = max(t.reached, t.frame)
}

// save asks for a copy of the present state, if one is wanted and missing.
func (t *timeline) save() {
	if t.frame == t.saved || !t.saves(t.frame) || t.rules.SaveConfirmedOnly && t.frame > t.confirmed {
		return
	}
	copied := t.copyEvery == 1 || t.frame == 0 || t.copyEvery > 0 && t.frame%t.copyEvery == 0
	t.ask(DoSave, t.frame).ChecksumOnly = !copied
	t.saved, t.uncopied[t.frame%history] = t.frame, !copied
}

// shareNewest asks for the newest confirmed state. If that has no copy, the match never guesses,
// so the game is still in that state and can save it now.
func (t *timeline) shareNewest() {
	frame := t.keepFrom()
	if t.uncopied[frame%history] {
		t.ask(DoSave, frame)
		t.uncopied[frame%history] = false
	}
	t.ask(DoShare, frame)
}
