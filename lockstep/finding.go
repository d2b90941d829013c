package lockstep

import (
	"fmt"

	"github.com/tandem/tandem/internal/fields"
)

// Describer is a Game that says what is in its saved states, so that a desync names a field and not a byte. A game
// whose state is in its own struct needs none: it is made to load both states, and is read by reflection.
type Describer interface {
	// DescribeState decodes what Save wrote into any value, such as a struct or a map[string]any, or returns nil
	// if it cannot. The state may be another peer's. It must not change the game.
	DescribeState(state []byte) any
}

// Difference is a field's Path, and the values that it has in two states: Got and Want. It prints as
// "players[2].x: 1041 against 1040".
type Difference = fields.Difference

// NondeterminismError says where a replay left the course of the first run.
type NondeterminismError struct {
	// Frame is the first saved state that differs. Step Frame-1 led to it, unless
	// Loaded is set: then Load did not restore what Save had written.
	Frame  int
	Loaded bool
	// Fields are the first that differ, with the replay's value against the first run's. There may be none.
	Fields []Difference
	// Offset is the first byte that differs, or the end of the shorter state.
	Offset        int
	First, Replay []byte // the two states
	// Checksum says that the states are equal, and that a Checksummer gave them different checksums.
	Checksum bool
	// Reads is "Predicted", "Replay" or "CatchUp" if that field of the Step alone changes the state.
	Reads string
	// Fresh says that the replay was by a new game that had loaded the state, as a late joiner's does.
	// If that panicked or could not load, Failure says so and there is no Replay.
	Fresh   bool
	Failure error
	// Unloaded are the fields that a new game lacks after a Load, with its values against the game's. What Save or Load
	// has forgotten is among them, and so is what is rightly no part of the state.
	Unloaded []Difference
}

func (e *NondeterminismError) Error() string {
	text := "the game is not deterministic: "
	if e.Fresh {
		text += "in a fresh game, "
	}
	where := fmt.Sprintf("at byte %d", e.Offset)
	if len(e.Fields) > 0 {
		where = "in " + fields.List(e.Fields)
	}
	switch {
	case e.Failure != nil:
		text += fmt.Sprintf("state %d could not be reached: %v; Save and Load must cover all that Step uses", e.Frame, e.Failure)
	case e.Reads != "":
		text += fmt.Sprintf("Step.%s changed state %d %s; it differs among peers, so use it only for what is seen and heard", e.Reads, e.Frame, where)
	case e.Checksum:
		text += fmt.Sprintf("state %d has another StateChecksum after a rollback; it must depend only on what Save writes, and Load must restore it", e.Frame)
	case e.Loaded:
		text += fmt.Sprintf("after Load, state %d differs %s; Load must restore all that Save writes", e.Frame, where)
	default:
		text += fmt.Sprintf("replaying step %d changed state %d %s; look for state that Save leaves out or that a wrong guess leaves behind, map order, clocks and unseeded randomness",
			e.Frame-1, e.Frame, where)
	}
	if len(e.Unloaded) > 0 {
		text += "; Load does not restore " + fields.List(e.Unloaded)
	}
	return text
}

// Unwrap returns Failure.
func (e *NondeterminismError) Unwrap() error { return e.Failure }
