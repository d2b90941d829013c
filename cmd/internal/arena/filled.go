package arena

import "github.com/tandem/tandem/p2p"

const (
	// FilledName is the Name of a match in which everyone plays Filled.
	FilledName = Name + "+bots/1"
	// thinkFrames lie between a stand-in's actions: slow enough for a newcomer to beat.
	thinkFrames = 24
)

// Filled is the game with a stand-in in each seat that has no input. Unlike a Bot, a
// stand-in is part of the simulation, and has no memory. So it holds no seat that a person
// could want, costs no traffic, and does not leave with the host.
type Filled struct{ *Game }

// Step simulates one frame. Whoever takes a seat starts without its stand-in's score.
func (f Filled) Step(step p2p.Step) {
	for _, change := range step.Changes {
		if change.Kind == p2p.SeatJoined {
			f.vacate(change.Seat)
		}
	}
	var inputs [MaxPlayers][]byte
	var pads [MaxPlayers][4]byte
	copy(inputs[:], step.Inputs)
	for seat := range f.Fighters {
		if inputs[seat] == nil {
			inputs[seat] = f.standIn(seat, step).Append(pads[seat][:0])
		}
	}
	step.Inputs = inputs[:]
	f.Game.Step(step)
}

func (f Filled) standIn(seat int, step p2p.Step) Pad {
	clock := step.Frame + 7*seat // so that they do not all act at once
	dice := step.Seed + uint64(clock/thinkFrames*MaxPlayers+seat)*0x9e3779b97f4a7c15
	// Not math/rand, whose numbers may change between the peers' versions of Go.
	roll := func(n int) int {
		dice = (dice^dice>>31)*6364136223846793005 + 1442695040888963407
		return int(dice >> 33 % uint64(n))
	}
	wobble := Vector{int32(roll(81) - 40), int32(roll(81) - 40)}
	aim, action := f.tactic(seat, roll)
	aim = aim.resized(fullTilt * 3 / 4).plus(wobble)
	if clock%thinkFrames != 0 {
		action = 0
	}
	return Pad{Buttons: action, X: int8(aim.X), Y: int8(aim.Y)}
}
