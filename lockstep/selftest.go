package lockstep

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tandem/tandem/internal/fields"
)

// usualWindow is how far a SelfTest rolls back by default.
const usualWindow = 8

// SelfTest is a Game that wraps another and finds, without a network, what would become a desync. After every step it
//
//   - rolls the game back by the Window, and steps it on wrong guesses: inputs that the seats gave at other times;
//   - rolls it back again, and replays the true steps with other values of Predicted, Replay and CatchUp;
//   - has a fresh game load the last state and repeat the step.
//
// It compares each state, and a Checksummer's checksum, with the first run's. Its extra steps are all Replay and CatchUp.
// It cannot tell whether another processor computes alike. Package gametest can, and also runs it in a test.
type SelfTest struct {
	Game
	// Window is how many frames it rolls back. The default is 8.
	Window int
	// New makes a fresh game, or returns nil to do without. By default that is a copy of Game as it was before its first step, if it is plain data:
	// it holds no function, channel or lock, and is no Describer. Otherwise that part of the test is left out.
	New func() Game

	past  []pastStep // oldest first
	blank Game       // that copy, or nil
	begun bool
	seed  uint64 // of the match that blank is for
	state []byte
	err   error
}

type pastStep struct {
	Step
	// others has, for each seat, the last input that was not this step's, or nil.
	others        [][]byte
	before, after snapshot
}

// Err returns the first fault found: a *NondeterminismError, or an error of Load.
func (t *SelfTest) Err() error { return t.err }

// Load implements Game.
func (t *SelfTest) Load(state []byte) error {
	t.past = nil
	return t.Game.Load(state)
}

// Step implements Game.
func (t *SelfTest) Step(step Step) {
	if t.err != nil {
		t.Game.Step(step)
		return
	}
	if !t.begun || step.Frame == 0 || step.Seed != t.seed {
		t.begun = true
		t.seed = step.Seed
		t.past = nil
		t.blank = plainCopy(t.Game)
	}
	if len(t.past) > 0 && t.past[len(t.past)-1].Frame != step.Frame-1 {
		t.past = nil
	}
	newest := pastStep{Step: fields.Copy(step), others: make([][]byte, len(step.Inputs)), before: snapshotOf(t.Game, nil)}
	if len(t.past) > 0 {
		newest.follow(t.past[len(t.past)-1])
	}
	t.Game.Step(step)
	newest.after = snapshotOf(t.Game, nil)
	t.past = append(t.past[max(0, len(t.past)+1-max(cmp.Or(t.Window, usualWindow), 1)):], newest)
	t.err = t.check(newest)
	if found, ok := errors.AsType[*NondeterminismError](t.err); ok {
		t.explain(found)
	}
}

// follow takes over what it can of the step before.
func (p *pastStep) follow(last pastStep) {
	if bytes.Equal(p.before.state, last.after.state) {
		p.before.state = last.after.state // to hold each state once
	}
	copy(p.others, last.others)
	for seat, input := range last.Inputs[:min(len(last.Inputs), len(p.Inputs))] {
		if input != nil && !bytes.Equal(input, p.Inputs[seat]) {
			p.others[seat] = input
		}
	}
}

func (t *SelfTest) check(newest pastStep) error {
	if err := t.guess(newest.Frame); err != nil {
		return err
	}
	if err := t.replay(t.Game, t.past, newest.Frame); err != nil {
		return err
	}
	return t.checkFresh(newest)
}

// guess steps from the oldest state on wrong inputs. Its length varies with the turn, so that the extra steps
// do not always come to a multiple of some period of the game's.
func (t *SelfTest) guess(turn int) error {
	oldest := t.past[0]
	if err := t.load(t.Game, oldest); err != nil {
		return err
	}
	for _, p := range t.past[:len(t.past)-turn/2%len(t.past)] {
		// In turn a seat seems to hold an old input throughout, as in a match, and to be wrong in each frame.
		others := p.others
		if turn%2 == 0 {
			others = oldest.others
		}
		step := p.extra(0)
		step.Inputs = slices.Clone(step.Inputs)
		for seat, other := range others[:min(len(others), len(step.Inputs))] {
			if other != nil && step.Inputs[seat] != nil {
				step.Inputs[seat] = other
				step.Predicted |= 1 << seat
			}
		}
		t.Game.Step(step)
	}
	return nil
}

// replay loads the state before some steps, and repeats them.
func (t *SelfTest) replay(game Game, steps []pastStep, turn int) error {
	if err := t.load(game, steps[0]); err != nil {
		return err
	}
	for _, p := range steps {
		game.Step(p.extra(^SeatSet(turn))) // which goes through all sets of seats, the full one first
		if found := t.compare(game, p.Frame+1, p.after); found != nil {
			return found
		}
	}
	return nil
}

// extra returns the step as one that nobody is to see, with Predicted reversed for some seats.
func (p pastStep) extra(reversed SeatSet) Step {
	step := p.Step
	step.Replay, step.CatchUp = true, true
	for seat, input := range step.Inputs {
		if input != nil && reversed.Has(seat) {
			step.Predicted ^= 1 << seat
		}
	}
	return step
}

func (t *SelfTest) load(game Game, p pastStep) error {
	if err := game.Load(p.before.state); err != nil {
		return fmt.Errorf("the game could not load its own state of frame %d: %w", p.Frame, err)
	}
	if found := t.compare(game, p.Frame, p.before); found != nil {
		found.Loaded = true
		return found
	}
	return nil
}

type snapshot struct {
	state    []byte
	checksum uint64 // 0 unless the game has its own
}

func snapshotOf(game Game, buf []byte) snapshot {
	s := snapshot{state: game.Save(buf)}
	if own := OwnChecksum(game); own != nil {
		s.checksum = own.StateChecksum()
	}
	return s
}

func (t *SelfTest) compare(game Game, frame int, was snapshot) *NondeterminismError {
	now := snapshotOf(game, t.state[:0])
	t.state = now.state
	equal := bytes.Equal(was.state, now.state)
	if equal && now.checksum == was.checksum {
		return nil
	}
	return &NondeterminismError{
		Frame: frame, Offset: fields.FirstByte(was.state, now.state), First: was.state, Replay: bytes.Clone(now.state), Checksum: equal,
	}
}
