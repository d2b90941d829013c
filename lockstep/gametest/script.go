package gametest

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/lockstep"
)

// Script is a game and a match for it. Give New, and either Recording or Input.
type Script struct {
	_ [0]func() // rules out unkeyed literals, so that any field can be added

	// New returns a game as it is before a match. It is called for every frame, so let the games share their assets.
	New func() lockstep.Game
	// Window is how many frames SelfTest rolls back: that of the game's rules. The default is the recording's, or 8.
	Window int

	// Recording names a file that Options.Record wrote. Its states and steps are used, and its checksums are not.
	// The fields below then have no effect.
	Recording string

	// Input returns a seat's input in a frame. It is asked more than once, and must always answer alike.
	Input func(frame, seat int) []byte
	// Commands, if it is set, likewise returns the commands of a frame.
	Commands func(frame int) []lockstep.Command
	// Seats are all taken in frame 0. The default is 2.
	Seats int
	// Frames is the length of the match. The default is 600.
	Frames int
	// Seed and Settings are given to each step.
	Seed     uint64
	Settings []byte
}

// check refuses a script that would test nothing, and fills in the defaults.
func (s *Script) check() error {
	s.Seats = cmp.Or(s.Seats, 2)
	s.Frames = cmp.Or(s.Frames, 600)
	switch {
	case s.New == nil || (s.Input == nil) == (s.Recording == ""):
		return fmt.Errorf("%w script: give New, and either Recording or Input", lockstep.ErrInvalid)
	case s.Seats < 1 || s.Seats > lockstep.MaxSeats || s.Frames < 1 || s.Window < 0:
		return fmt.Errorf("%w script: it needs 1 to %d Seats, and Frames and a Window that are not negative", lockstep.ErrInvalid, lockstep.MaxSeats)
	case s.Recording == "":
		return nil
	}
	reader, err := replay.Open(files.Disk{}, s.Recording)
	if err != nil {
		return err
	}
	defer reader.Close()
	s.Window = cmp.Or(s.Window, max(reader.Rules.Window, 8))
	for _, m := range reader.Matches {
		if m.Steps > 0 && !reader.Rules.NoRollback {
			return nil
		}
	}
	return fmt.Errorf("%w script: the recording %q has no steps", lockstep.ErrInvalid, s.Recording)
}

// position names a state of a script.
type position struct{ match, frame int }

// play plays the script on a game. It calls reached in each state, until that returns false.
func (s *Script) play(game lockstep.Game, reached func(position) bool) error {
	if s.Recording != "" {
		return s.playRecording(game, reached)
	}
	for frame := 0; reached(position{frame: frame}) && frame < s.Frames; frame++ {
		game.Step(s.step(frame))
	}
	return nil
}

func (s *Script) step(frame int) lockstep.Step {
	step := lockstep.Step{Frame: frame, Seed: s.Seed, Settings: s.Settings}
	for seat := range s.Seats {
		step.Inputs = append(step.Inputs, append([]byte{}, s.Input(frame, seat)...)) // nil would be an empty seat
		if frame == 0 {
			step.Changes = append(step.Changes, lockstep.Change{Seat: seat, Peer: seat, Kind: lockstep.SeatJoined})
		}
	}
	if s.Commands != nil {
		step.Commands = s.Commands(frame)
	}
	return step
}

func (s *Script) playRecording(game lockstep.Game, reached func(position) bool) error {
	reader, err := replay.Open(files.Disk{}, s.Recording)
	if err != nil {
		return err
	}
	defer reader.Close()
	for at := (position{}); ; {
		e, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case e.Finished:
			continue
		case e.Start != nil:
			at = position{e.Start.Match, e.Start.Frame}
			if err := game.Load(e.Start.State); err != nil {
				return fmt.Errorf("the game could not load the recording's state of frame %d: %w", at.frame, err)
			}
		default:
			at.frame = e.Step.Frame + 1
			game.Step(e.Step)
		}
		if !reached(at) {
			return nil
		}
	}
}
