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

// Checksummer is a Game that has a checksum of its own, such as one that it updates as it steps. Its saved
// states are then not hashed, and in a match with no Window it is saved only when a state is needed.
type Checksummer interface {
	// StateChecksum is that of the present state. It must be equal for equal states on every machine,
	// also after Load. A desync in what it leaves out goes unnoticed.
	StateChecksum() uint64
}

// Runner carries out requests on a Game, and keeps its saved states. The zero
// value is ready. It reuses its buffers, so a steady match does not allocate.
type Runner struct {
	// Hash gives the checksum of a saved state, unless the game is a Checksummer. The default is XXH64.
	Hash func(state []byte) uint64

	states []savedState
}

type savedState struct {
	frame  int
	data   []byte
	shared bool // another holds data, so it must not be reused
}

// Answers takes what a game has to report. A Session takes checksums itself.
type Answers interface {
	Saved(frame int, checksum uint64) error
}

// Sharer is the Answers of a match in which states are shared. It may keep the state.
type Sharer interface {
	Shared(frame int, state []byte) error
}

// Run carries out requests. keepFrom comes from the same tick: a load is always
// first, so older states are free by the time of any save.
func (r *Runner) Run(game Game, requests []Request, keepFrom int, answers Answers) (err error) {
	for i := 0; i < len(requests) && err == nil; i++ {
		switch request := &requests[i]; request.Do {
		case DoStep:
			game.Step(request.Step)
		case DoSave:
			err = answers.Saved(request.Frame, r.save(game, request, keepFrom))
		case DoLoad:
			err = r.load(game, request)
		case DoShare:
			err = r.share(request.Frame, answers)
		}
	}
	return err
}

// save returns the game's own checksum, or else the hash of its state.
func (r *Runner) save(game Game, request *Request, keepFrom int) uint64 {
	own := OwnChecksum(game)
	if own != nil && request.ChecksumOnly {
		return own.StateChecksum()
	}
	state := r.place(request.Frame, keepFrom)
	state.data = game.Save(state.data[:0])
	if request.ChecksumOnly {
		state.frame = -1 // the next save may have its buffer
	}
	switch {
	case own != nil:
		return own.StateChecksum()
	case r.Hash != nil:
		return r.Hash(state.data)
	}
	return xxhash.Sum64(state.data)
}

// OwnChecksum returns a game as a Checksummer, or the game inside it if it is a SelfTest, or nil.
func OwnChecksum(game Game) Checksummer {
	if test, ok := game.(*SelfTest); ok {
		game = test.Game
	}
	own, _ := game.(Checksummer)
	return own
}

// Trim frees saved states from before keepFrom, until at most the given number of states remain.
func (r *Runner) Trim(keepFrom, most int) {
	for at := len(r.states) - 1; at >= 0 && len(r.states) > most; at-- {
		if r.states[at].frame < keepFrom {
			r.states = slices.Delete(r.states, at, at+1)
		}
	}
}

func (r *Runner) load(game Game, request *Request) error {
	if request.State != nil {
		r.states = []savedState{{frame: request.Frame, data: request.State}}
	}
	at := r.find(request.Frame)
	if at < 0 {
		return fmt.Errorf("%w: frame %d was not saved by this Runner", ErrUsage, request.Frame)
	}
	if err := game.Load(r.states[at].data); err != nil {
		return fmt.Errorf("the game could not load the state of frame %d: %w", request.Frame, err)
	}
	return nil
}

func (r *Runner) share(frame int, answers Answers) error {
	at := r.find(frame)
	sharer, ok := answers.(Sharer)
	if at < 0 || !ok {
		return fmt.Errorf("%w: frame %d cannot be shared", ErrUsage, frame)
	}
	r.states[at].shared = true
	return sharer.Shared(frame, r.states[at].data)
}

func (r *Runner) find(frame int) int {
	for i := range r.states {
		if r.states[i].frame == frame {
			return i
		}
	}
	return -1
}

// place returns where to save a frame: over its earlier copy, or over one that is
// no longer needed.
func (r *Runner) place(frame, keepFrom int) *savedState {
	at := r.find(frame)
	if at < 0 {
		at = slices.IndexFunc(r.states, func(s savedState) bool { return s.frame < keepFrom })
	}
	if at < 0 {
		at = len(r.states)
		r.states = append(r.states, savedState{})
	}
	if r.states[at].shared {
		r.states[at] = savedState{}
	}
	r.states[at].frame = frame
	return &r.states[at]
}
