package lockstep

import (
	"errors"
	"fmt"

	"github.com/tandem/tandem/internal/fields"
)

// plainCopy returns a copy of a game that shares nothing with it, or nil. The state of a Describer may be
// outside its struct.
func plainCopy(game Game) Game {
	if _, described := game.(Describer); described || game == nil {
		return nil
	}
	if copied, whole := fields.Clone(game); whole {
		return copied
	}
	return nil
}

// fresh returns a game that has never stepped, or nil.
func (t *SelfTest) fresh() Game {
	if t.New != nil {
		return t.New()
	}
	return plainCopy(t.blank)
}

// checkFresh finds what the game has built up without saving it. A rollback does not, since the game still has it then.
func (t *SelfTest) checkFresh(p pastStep) error {
	game := t.fresh()
	if game == nil {
		return nil
	}
	found := t.repeat(game, p)
	if found == nil {
		return nil
	}
	// A copy can be at fault, as when the game holds a pointer to one of its own fields. Then a copy of the game
	// as it is now, which lacks nothing, fails too.
	if t.New == nil {
		if control := plainCopy(t.Game); control != nil && t.repeat(control, p) != nil {
			t.blank = nil
			return t.replay(t.Game, []pastStep{p}, p.Frame) // in case the copies have changed a global variable
		}
	}
	found.Fresh = true
	return found
}

// repeat is the replay of one step by a game that may lack what it needs for that.
func (t *SelfTest) repeat(game Game, p pastStep) (found *NondeterminismError) {
	defer func() {
		if cause := recover(); cause != nil {
			found = &NondeterminismError{Frame: p.Frame + 1, First: p.after.state, Failure: fmt.Errorf("panic: %v", cause)}
		}
	}()
	if err := t.replay(game, []pastStep{p}, p.Frame); err != nil && !errors.As(err, &found) {
		return &NondeterminismError{Frame: p.Frame, Loaded: true, First: p.before.state, Failure: err}
	}
	return found
}
