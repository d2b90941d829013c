package guides

import (
	"encoding/binary"

	"github.com/tandem/tandem/p2p"
)

// gallery is a shooting gallery. Each press fires one shot, and each purchase adds ten rounds.
type gallery [2]struct {
	Trigger      p2p.ButtonState
	Rounds, Shot uint16
}

func (g *gallery) Step(step p2p.Step) {
	for _, command := range step.Commands {
		if string(command.Data) == "buy" {
			g[command.Seat].Rounds += 10
		}
	}
	for seat, input := range step.Inputs {
		player := &g[seat]
		player.Trigger.Update(input, 0) // byte 0 is the button; do this in every step
		if player.Trigger.Pressed() && player.Rounds > 0 {
			player.Rounds--
			player.Shot++
		}
	}
}

// playGallery is one frame of the loop. The trigger lives outside the game's state.
func playGallery(room *p2p.Room, game *gallery, trigger *p2p.Button, keyIsDown, buy bool) error {
	trigger.Set(keyIsDown)
	tick, err := room.Advance(game, []byte{byte(*trigger)})
	if err == nil && buy && tick.Status != p2p.Waiting {
		err = room.SendCommand(room.Seats()[0], []byte("buy"))
	}
	return err
}

func (g *gallery) Save(buf []byte) []byte {
	buf, _ = binary.Append(buf, binary.LittleEndian, g)
	return buf
}

func (g *gallery) Load(state []byte) error {
	_, err := binary.Decode(state, binary.LittleEndian, g)
	return err
}
