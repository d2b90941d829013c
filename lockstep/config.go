package lockstep

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tandem/tandem/internal/delta"
	"github.com/tandem/tandem/internal/fault"
	"github.com/tandem/tandem/internal/steer"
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

// Config describes one peer's part in a match.
type Config struct {
	Rules
	// Seats holds, for each seat, the number of the peer that plays it. The
	// peer in seat 0 chooses the moment of the start.
	Seats []int
	// Self is this peer's number.
	Self int
	// InputDelay is how many frames lie between an input and the step that uses it.
	InputDelay int
	// AutoInputDelay, if it is above InputDelay, lets the session choose between the two.
	AutoInputDelay int
	// Seed and Settings are passed on in every Step.
	Seed     uint64
	Settings []byte
	// Predict replaces the default guess, which repeats the last input.
	Predict Predictor
	// Send is called during Advance and Repeat, with packets of at most MaxPacket bytes.
	// It must neither keep the packet nor call the Session.
	Send func(peer int, packet []byte)
}

func (c Config) validate(part *steer.Part) error {
	seats, most := 0, MaxSeats
	if len(part.View.Eras) > 0 {
		seats = len(part.View.Eras[0].Seats)
	}
	if part.Free {
		most = steer.MaxFreeSeats
	}
	return errors.Join(
		c.Validate(),
		within("number of seats", seats, 1, most),
		within("input delay", c.InputDelay, 0, MaxInputDelay),
		within("greatest input delay", c.AutoInputDelay, 0, MaxInputDelay),
	)
}

// checkSeats is for a session without a room.
func (c Config) checkSeats() error {
	if err := within("number of seats", len(c.Seats), 1, MaxSeats); err != nil {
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

func within(what string, value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("%w %s %d: choose from %d to %d", ErrInvalid, what, value, least, most)
	}
	return nil
}
