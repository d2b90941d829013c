package p2p

import (
	"fmt"
	"time"

	"github.com/tandem/tandem/lockstep"
)

// MaxCommand is the size of the largest command: 32 KiB.
const MaxCommand = lockstep.MaxCommand

// SendCommand sends a copy of 1 to MaxCommand bytes for one of this peer's seats. Every peer finds them in the Commands
// of the same Step, exactly once, and after the seat's earlier ones. Call it from the game's loop, and never from Step.
//
// The commands of a seat that is absent wait for its return. Close delivers those that are under way. When a match
// finishes, or this peer is put out, the rest are stepped by nobody. A split may undo some, with their frames.
//
// It fails with ErrBacklog while the seat has 256 commands or 128 KiB under way, and with ErrUsage unless a match
// with rollback is running.
func (r *Room) SendCommand(seat int, data []byte) error {
	return r.do(func(time.Duration) error {
		if r.entities.match == nil {
			return fmt.Errorf("%w: a replay takes no commands", ErrUsage)
		}
		return r.entities.match.SendCommand(seat, data)
	})
}
