package steer

import (
	"fmt"

	"github.com/tandem/tandem/internal/delta"
	"github.com/tandem/tandem/internal/fault"
)

// CheckInputs returns the error that a session's Advance would give for these
// inputs on a peer with so many seats.
func CheckInputs(inputs [][]byte, seats int) error {
	if len(inputs) != seats {
		return fmt.Errorf("%w inputs: got %d, and this peer has %d seats; give one for each", fault.ErrInvalid, len(inputs), seats)
	}
	for _, input := range inputs {
		if len(input) > delta.MaxInput {
			return fmt.Errorf("%w input: it has %d bytes, and the limit is %d", fault.ErrInvalid, len(input), delta.MaxInput)
		}
	}
	return nil
}
