package rollback

import (
	"errors"
	"fmt"

	"github.com/tandem/tandem/internal/fault"
)

var (
	// ErrInvalid means that a setting or an input is out of range.
	ErrInvalid = fault.ErrInvalid
	// ErrUsage means that a call came out of order. It has changed nothing.
	ErrUsage = errors.New("call out of order")
	// ErrBacklog means that a command was not sent, because too many are under way.
	ErrBacklog = errors.New("too many commands are under way")
	// ErrMalformed means that a packet is not one that a Session would send.
	ErrMalformed = errors.New("malformed packet")
)

// MissingChecksum is the ErrUsage of a game that calls Advance before it has answered a DoSave.
func MissingChecksum(frame int) error {
	return fmt.Errorf("%w: report the checksum of frame %d, which the last call asked to save", ErrUsage, frame)
}

// MissingState is the ErrUsage of a game that calls Advance before it has answered a DoShare.
func MissingState(frame int) error {
	return fmt.Errorf("%w: give the state of frame %d, which the last call asked to share", ErrUsage, frame)
}

// UnwantedState is the ErrUsage of a game that gives a state for which there was no DoShare.
func UnwantedState(frame int) error {
	return fmt.Errorf("%w: got a state of frame %d, which was not asked for", ErrUsage, frame)
}
