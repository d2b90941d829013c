package guides

import (
	"context"
	"encoding/binary"

	"github.com/tandem/tandem/p2p"
)

// tug is a tug of war. Seat 0 pulls the rope to the left, and seat 1 to the right.
type tug struct{ Rope int32 }

func (g *tug) Save(buf []byte) []byte {
	return binary.LittleEndian.AppendUint32(buf, uint32(g.Rope))
}

func (g *tug) Load(state []byte) error {
	_, err := binary.Decode(state, binary.LittleEndian, g)
	return err
}

func (g *tug) Step(step p2p.Step) {
	for seat, input := range step.Inputs {
		if len(input) > 0 { // a seat has no input at first, or while nobody plays it
			g.Rope += int32(input[0]) * int32(2*seat-1)
		}
	}
}

// playTug takes a room from p2p.Host or p2p.Join, and plays until the context or the room ends.
func playTug(ctx context.Context, room *p2p.Room, pull func() byte, draw func(*tug)) error {
	var game tug
	for room.Wait(ctx) == nil {
		if _, err := room.Advance(&game, []byte{pull()}); err != nil {
			return err
		}
		draw(&game)
	}
	return nil
}
