package lockstep

import (
	"bytes"
	"fmt"
)

// selfTestDepth is how far a SelfTest rolls back: the usual prediction window.
const selfTestDepth = 8

// NondeterminismError says where a replay left the course of the first run.
type NondeterminismError struct {
	// Frame is the first saved state that differs. Step Frame-1 led to it, unless
	// Loaded is set: then Load did not restore what Save had written.
	Frame  int
	Loaded bool
	// Offset is the first byte that differs, or the end of the shorter state.
	Offset        int
	First, Replay []byte // the two states
	// Checksum says that the states are equal, and that a Checksummer gave them different checksums.
	Checksum bool
}

func (e *NondeterminismError) Error() string {
	if e.Checksum {
		return fmt.Sprintf("the game is not deterministic: state %d has another StateChecksum after a rollback; it must depend only on what Save writes, and Load must restore it",
			e.Frame)
	}
	if e.Loaded {
		return fmt.Sprintf("the game is not deterministic: after Load, state %d differs at byte %d; Load must restore all that Save writes",
			e.Frame, e.Offset)
	}
	return fmt.Sprintf("the game is not deterministic: replaying step %d changed state %d at byte %d; look for state that Save leaves out, map order, clocks and unseeded randomness",
		e.Frame-1, e.Frame, e.Offset)
}

// SelfTest is a Game that wraps another and finds, without a network, what would
// become a desync. After every step it rolls the game back up to eight frames,
// replays them, and compares each state, and a Checksummer's checksum, with the first run's.
type SelfTest struct {
	Game
	past  []pastStep // oldest first
	state []byte
	err   error
}

type pastStep struct {
	Step
	before, after snapshot
}

type snapshot struct {
	state    []byte
	checksum uint64 // 0 unless the game has its own
}

func (t *SelfTest) snapshot(buf []byte) snapshot {
	s := snapshot{state: t.Save(buf)}
	if own := OwnChecksum(t); own != nil {
		s.checksum = own.StateChecksum()
	}
	return s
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
	newest := pastStep{Step: step, before: t.snapshot(nil)}
	newest.Replay, newest.CatchUp, newest.Inputs = true, true, make([][]byte, len(step.Inputs))
	for seat, input := range step.Inputs {
		newest.Inputs[seat] = bytes.Clone(input)
	}
	t.Game.Step(step)
	newest.after = t.snapshot(nil)
	t.past = append(t.past[max(0, len(t.past)+1-selfTestDepth):], newest)
	t.err = t.replay()
}

func (t *SelfTest) replay() error {
	oldest := t.past[0]
	if err := t.Game.Load(oldest.before.state); err != nil {
		return fmt.Errorf("the game could not load its own state of frame %d: %w", oldest.Frame, err)
	}
	if err := t.compare(oldest.Frame, oldest.before, true); err != nil {
		return err
	}
	for _, p := range t.past {
		t.Game.Step(p.Step)
		if err := t.compare(p.Frame+1, p.after, false); err != nil {
			return err
		}
	}
	return nil
}

func (t *SelfTest) compare(frame int, was snapshot, loaded bool) error {
	now, first := t.snapshot(t.state[:0]), was.state
	t.state = now.state
	equal := bytes.Equal(first, t.state)
	if equal && now.checksum == was.checksum {
		return nil
	}
	offset := 0
	for offset < min(len(first), len(t.state)) && first[offset] == t.state[offset] {
		offset++
	}
	return &NondeterminismError{Frame: frame, Loaded: loaded, Offset: offset, First: first, Replay: t.state, Checksum: equal}
}
