package rollback

import (
	"errors"
	"fmt"

	"github.com/tandem/tandem/internal/delta"
)

// Limits of a match.
const (
	MaxSeats      = 16
	MaxInput      = delta.MaxInput // 256 bytes, for one seat and frame
	MinTickRate   = 10
	MaxTickRate   = 240
	MaxWindow     = 120 // frames
	MaxInputDelay = 60  // frames
	MaxPacket     = 1100
	MaxCommand    = 32 << 10 // bytes

	MaxTickOnlySeats = 64

	// A seat may have so many commands under way, of so many bytes together.
	maxQueuedCommands, maxQueuedBytes = 256, 4 * MaxCommand
)

// Rules are the settings that all peers must share.
type Rules struct {
	// TickRate is the number of frames a second.
	TickRate int
	// Window is how many frames the game may run on guessed inputs. With 0 it
	// waits for every input, and never rolls back.
	Window int
	// SaveConfirmedOnly suits a game whose saves cost more than its steps. It is
	// then asked to save only every eighth frame, once that is confirmed, and a
	// rollback replays up to eight frames more.
	SaveConfirmedOnly bool
}

// Validate returns an error that wraps ErrInvalid if a rule is out of range.
func (r Rules) Validate() error {
	return errors.Join(
		within("tick rate", r.TickRate, MinTickRate, MaxTickRate),
		within("prediction window", r.Window, 0, MaxWindow),
	)
}

// A Predictor guesses an input that has not arrived, and appends it to guess.
// last is the seat's newest known input, which is age frames older. Peers need
// not guess alike. Anything beyond MaxInput bytes is cut off.
type Predictor func(guess []byte, seat int, last []byte, age int) []byte

// A Merger combines an input that reached the host too late for its frame with a
// later one, and appends the result to merged. For buttons, OR the two: a short press
// is then not lost. Anything beyond MaxInput bytes is cut off.
type Merger func(merged []byte, seat int, late, next []byte) []byte

// Config describes one peer's part in a match. lockstep.Config documents the fields that it has too.
type Config struct {
	Rules
	Self                       int
	InputDelay, AutoInputDelay int
	Seed                       uint64
	Settings                   []byte
	Predict                    Predictor
	Send                       func(peer int, packet []byte)

	View View
	// SendAll, if it is set, sends one packet to several spectators. It keeps neither argument.
	SendAll func(peers []int, packet []byte)
	// HasRoom and SendPaced, if they are set, put the chunks of large commands under a link's congestion control.
	HasRoom   func(peer int) bool
	SendPaced func(peer int, packet []byte)
	// TickOnly is for a match without rollback. The session then only follows the host's clock: it takes
	// no inputs, asks nothing of the game, and never stalls.
	TickOnly bool
	// Spectate marks a follower that wants no seat.
	Spectate bool
	// Merge is used while this peer serves. By default a late input is dropped.
	Merge Merger
	// RunAhead is the most frames to step beyond the present, for drawing.
	RunAhead int
}

func (c Config) validate() error {
	seats, most := 0, MaxSeats
	if len(c.View.Eras) > 0 {
		seats = len(c.View.Eras[0].Seats)
	}
	if c.TickOnly {
		most = MaxTickOnlySeats
	}
	return errors.Join(
		c.Validate(),
		within("number of seats", seats, 1, most),
		within("input delay", c.InputDelay, 0, MaxInputDelay),
		within("greatest input delay", c.AutoInputDelay, 0, MaxInputDelay),
	)
}

// CheckInputs returns the error that Advance would give for these inputs on a peer with so many seats.
func CheckInputs(inputs [][]byte, seats int) error {
	if len(inputs) != seats {
		return fmt.Errorf("%w inputs: got %d, and this peer has %d seats; give one for each", ErrInvalid, len(inputs), seats)
	}
	for _, input := range inputs {
		if len(input) > MaxInput {
			return fmt.Errorf("%w input: it has %d bytes, and the limit is %d", ErrInvalid, len(input), MaxInput)
		}
	}
	return nil
}

func within(what string, value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("%w %s %d: choose from %d to %d", ErrInvalid, what, value, least, most)
	}
	return nil
}
