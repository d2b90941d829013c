package pads

import "math/rand/v2"

// Generate makes up a two-player recording, the same one for the same seed.
// As with people, an input differs from the one before on about 35% of frames,
// and changes come in runs while a thumb travels.
func Generate(seed uint64, frames int) Recording {
	var hands [2]hand
	for i := range hands {
		hands[i].random = rand.New(rand.NewPCG(seed, uint64(i)))
	}
	r := Recording{columns: len(hands)}
	for range frames {
		for i := range hands {
			input := hands[i].next()
			r.add(input[:])
		}
	}
	return r
}

// hand flicks the stick from one resting place to the next, and taps buttons.
type hand struct {
	random      *rand.Rand
	stick, goal [2]int
	rest        int // frames for which the stick stays at its goal
	buttons     uint16
	hold        int // frames until the buttons change
}

func (h *hand) next() [4]byte {
	h.moveStick()
	h.moveFingers()
	return [4]byte{byte(h.buttons), byte(h.buttons >> 8), byte(h.stick[0]), byte(h.stick[1])}
}

func (h *hand) moveStick() {
	const reach = 100
	switch {
	case h.stick != h.goal:
		for i, goal := range h.goal {
			h.stick[i] = goal - (goal-h.stick[i])/3
		}
	case h.rest > 0:
		h.rest--
	default:
		h.rest = h.random.IntN(19)
		h.goal = [2]int{}
		if h.random.IntN(4) > 0 {
			h.goal = [2]int{h.random.IntN(2*reach+1) - reach, h.random.IntN(2*reach+1) - reach}
		}
	}
}

func (h *hand) moveFingers() {
	// Where a GameCube pad reports A, B, X, Y, Z, R and L.
	usual := [...]uint16{0x100, 0x200, 0x400, 0x800, 0x10, 0x20, 0x40}
	switch {
	case h.hold > 0:
		h.hold--
	case h.buttons != 0:
		h.buttons, h.hold = 0, h.random.IntN(30)
	default:
		h.buttons = usual[h.random.IntN(len(usual))]
		h.hold = 2 + h.random.IntN(8)
	}
}
