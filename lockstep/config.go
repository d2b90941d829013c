package lockstep

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tandem/tandem/internal/delta"
	"github.com/tandem/tandem/internal/fault"
)

// Limits of a match.
const (
	MaxSeats     = 16
	MaxFreeSeats = 32             // under Rules.Free
	MaxInput     = delta.MaxInput // 256 bytes, for one seat and frame
	MinTickRate  = 10
	MaxTickRate  = 240
	MaxWindow    = 120 // frames
	MaxDelay     = 60  // frames
	MaxPacket    = 1100
)

var (
	// ErrInvalid means that a setting or an input is out of range.
	ErrInvalid = fault.ErrInvalid
	// ErrUsage means that a call came out of order. It has changed nothing.
	ErrUsage = errors.New("call out of order")
	// ErrMalformed means that a packet is not one that a Session would send.
	ErrMalformed = errors.New("malformed packet")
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
	// Free keeps only the tick, by the host's clock. It takes no inputs, asks nothing of the
	// game, and never stalls.
	Free bool `json:",omitzero"`
}

// Validate returns an error that wraps ErrInvalid if a rule is out of range.
func (r Rules) Validate() error {
	return errors.Join(
		within("tick rate", r.TickRate, MinTickRate, MaxTickRate),
		within("prediction window", r.Window, 0, MaxWindow),
	)
}

// Seats is the most that a match under these rules can have.
func (r Rules) Seats() int {
	if r.Free {
		return MaxFreeSeats
	}
	return MaxSeats
}

// A Predictor guesses an input that has not arrived, and appends it to guess.
// last is the seat's newest known input, which is age frames older. Peers need
// not guess alike. Anything beyond MaxInput bytes is cut off.
type Predictor func(guess []byte, seat int, last []byte, age int) []byte

// A Merger combines an input that reached the host too late for its frame with a
// later one, and appends the result to merged. For buttons, OR the two: a short press
// is then not lost. Anything beyond MaxInput bytes is cut off.
type Merger func(merged []byte, seat int, late, next []byte) []byte

// Config describes one peer's part in a match.
type Config struct {
	Rules
	// Seats holds, for each seat, the number of the peer that plays it. The
	// peer in seat 0 chooses the moment of the start.
	Seats []int
	// View takes the place of Seats in a match whose peers may change.
	View *View
	// Self is this peer's number.
	Self int
	// Delay is how many frames lie between an input and the step that uses it.
	Delay int
	// AutoDelay, if it is above Delay, lets the session choose a delay between the two.
	AutoDelay int
	// Seed and Settings are passed on in every Step.
	Seed     uint64
	Settings []byte
	// Spectate marks a follower that wants no seat. It stays Lag frames behind.
	Spectate bool
	Lag      int
	// Merge is used when this peer serves. By default a late input is dropped.
	Merge Merger
	// Predict replaces the default guess, which repeats the last input.
	Predict Predictor
	// Send is called during Advance with packets of at most MaxPacket bytes. It
	// must neither keep the packet nor call the Session.
	Send func(peer int, packet []byte)
}

func (c Config) validate() error {
	seats := len(c.Seats)
	if c.View != nil && len(c.View.Eras) > 0 {
		seats = len(c.View.Eras[0].Seats)
	}
	if err := errors.Join(
		c.Validate(),
		within("number of seats", seats, 1, c.Rules.Seats()),
		within("input delay", c.Delay, 0, MaxDelay),
		within("greatest input delay", c.AutoDelay, 0, MaxDelay),
		within("lag", c.Lag, 0, maxBacklog-finalHistory),
	); err != nil || c.View != nil {
		return err
	}
	if !slices.Contains(c.Seats, c.Self) {
		return fmt.Errorf("%w seats: peer %d has none of %v", ErrInvalid, c.Self, c.Seats)
	}
	if c.Send == nil && slices.ContainsFunc(c.Seats, func(peer int) bool { return peer != c.Self }) {
		return fmt.Errorf("%w config: a match with other peers needs a Send function", ErrInvalid)
	}
	return nil
}

// CheckInputs returns the error that Advance would give for these inputs on a
// peer with so many seats.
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
