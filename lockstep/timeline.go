package lockstep

import (
	"bytes"
	"math"
)

// checkpoint is the number of frames between the saves of SaveConfirmedOnly, and
// between the checksums that peers exchange.
const checkpoint = 8

// timeline decides what the game must save, load and step so that its state
// follows the inputs known so far. It knows nothing of peers or of time.
type timeline struct {
	rules   Rules
	predict Predictor
	seats   SeatSet
	inputs  []lane // as the players gave them
	used    []lane // as last stepped; next marks how far they are known to be right

	frame     int // the state that the game is in
	confirmed int
	saved     int // the newest saved state, or -1
	stats     Stats

	requests []Request // of this Advance
	slices   [][]byte  // that their Inputs point into
	guess    [MaxInput]byte
}

func newTimeline(rules Rules, seats int, predict Predictor) timeline {
	return timeline{
		rules: rules, predict: predict, seats: 1<<seats - 1, saved: -1,
		inputs: make([]lane, seats), used: make([]lane, seats),
	}
}

// known is the first frame for which one of these seats has no input yet.
func (t *timeline) known(seats SeatSet) int {
	frame := math.MaxInt
	for seat := range seats.All() {
		frame = min(frame, t.inputs[seat].next)
	}
	return frame
}

// canStep reports whether one more step stays within the window.
func (t *timeline) canStep() bool { return t.frame < t.known(t.seats)+t.rules.Window }

func (t *timeline) keepFrom() int {
	if t.rules.SaveConfirmedOnly {
		return max(t.saved, 0)
	}
	return t.confirmed
}

// repair opens a new list of requests, and replays whatever the inputs that have
// arrived since the last call prove wrong.
func (t *timeline) repair() {
	t.requests, t.slices = t.requests[:0], t.slices[:0]
	present := t.frame
	from := t.firstWrong()
	if from < present {
		t.stats.Rollbacks++
	}
	t.confirmed = min(t.known(t.seats), present)
	if t.rules.SaveConfirmedOnly {
		// A checkpoint that was passed on guesses must be visited again to be saved.
		next := t.saved + checkpoint
		if from < present || t.saved >= 0 && next <= t.confirmed && next < present {
			from = t.saved
		}
	}
	if from < present {
		t.requests = append(t.requests, Request{Do: DoLoad, Step: Step{Frame: from}})
		t.frame, t.saved = from, from
		t.stats.ReplayedFrames += present - from
		for t.frame < present {
			t.simulate(true)
			t.save()
		}
	}
	t.save()
}

// firstWrong returns the first frame that was stepped on a guess now known to be
// wrong, or the present frame.
func (t *timeline) firstWrong() int {
	wrong := t.frame
	for seat := range t.inputs {
		given, used := &t.inputs[seat], &t.used[seat]
		end := min(given.next, t.frame)
		for f := used.next; f < min(end, wrong); f++ {
			if !bytes.Equal(given.at(f), used.at(f)) {
				wrong = f
			}
		}
		used.next = end
	}
	return wrong
}

// step simulates a new frame.
func (t *timeline) step() {
	t.simulate(false)
	t.confirmed = min(t.known(t.seats), t.frame)
	t.save()
}

func (t *timeline) simulate(replay bool) {
	step := Step{Frame: t.frame, Replay: replay}
	first := len(t.slices)
	for seat := range t.inputs {
		given := &t.inputs[seat]
		input := given.at(min(t.frame, given.next-1))
		if t.frame >= given.next {
			step.Predicted |= 1 << seat
			if t.predict != nil {
				input = t.predict(t.guess[:0], seat, input, t.frame-given.next+1)
				input = input[:min(len(input), MaxInput)]
			}
		}
		t.used[seat].set(t.frame, input)
		t.slices = append(t.slices, t.used[seat].at(t.frame))
	}
	step.Inputs = t.slices[first:len(t.slices):len(t.slices)]
	t.requests = append(t.requests, Request{Do: DoStep, Step: step})
	t.frame++
}

// save asks for a copy of the present state, if one is wanted and missing.
func (t *timeline) save() {
	if t.frame == t.saved || t.rules.SaveConfirmedOnly && (t.frame%checkpoint != 0 || t.frame > t.confirmed) {
		return
	}
	t.requests = append(t.requests, Request{Do: DoSave, Step: Step{Frame: t.frame}})
	t.saved = t.frame
}
