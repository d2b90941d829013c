package lockstep

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Game is a deterministic simulation: the same state and Step always lead to the
// same bytes from Save, on every machine that plays.
type Game interface {
	// Save appends the whole state to buf and returns the result.
	Save(buf []byte) []byte
	// Load restores a state that Save wrote. It must neither keep nor change it.
	Load(state []byte) error
	// Step simulates one frame.
	Step(Step)
}

// Runner carries out requests on a Game, and keeps its saved states. The zero
// value is ready. It reuses its buffers, so a steady match does not allocate.
type Runner struct {
	states []savedState
}

type savedState struct {
	frame int
	data  []byte
}

// Run carries out requests, and passes each checksum to saved, which is normally
// Session.Saved. keepFrom comes from the same tick: a load is always first, so
// older states are free by the time of any save.
func (r *Runner) Run(game Game, requests []Request, keepFrom int, saved func(frame int, checksum uint64) error) error {
	for i := range requests {
		switch request := &requests[i]; request.Do {
		case DoStep:
			game.Step(request.Step)
		case DoSave:
			state := r.place(request.Frame, keepFrom)
			state.data = game.Save(state.data[:0])
			if err := saved(request.Frame, xxhash.Sum64(state.data)); err != nil {
				return err
			}
		case DoLoad:
			at := r.find(request.Frame)
			if at < 0 {
				return fmt.Errorf("%w: frame %d was not saved by this Runner", ErrUsage, request.Frame)
			}
			if err := game.Load(r.states[at].data); err != nil {
				return fmt.Errorf("the game could not load its own state of frame %d: %w", request.Frame, err)
			}
		}
	}
	return nil
}

func (r *Runner) find(frame int) int {
	return slices.IndexFunc(r.states, func(s savedState) bool { return s.frame == frame })
}

// place returns where to save a frame: over its earlier copy, or over one that is
// no longer needed.
func (r *Runner) place(frame, keepFrom int) *savedState {
	at := r.find(frame)
	if at < 0 {
		at = slices.IndexFunc(r.states, func(s savedState) bool { return s.frame < keepFrom })
	}
	if at < 0 {
		at, r.states = len(r.states), append(r.states, savedState{})
	}
	r.states[at].frame = frame
	return &r.states[at]
}
