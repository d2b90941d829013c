package guides

import (
	"encoding/binary"

	"github.com/tandem/tandem/p2p"
)

// loudTug adds a sound and smooth motion to the tug of war.
type loudTug struct {
	state struct{ Before, Now tug }

	// These are for the screen, and are not saved.
	creaks p2p.Effects[string]
	rope   p2p.Blend
}

func (g *loudTug) Step(step p2p.Step) {
	g.state.Before = g.state.Now
	g.state.Now.Step(step)
	if g.state.Before.Rope/100 != g.state.Now.Rope/100 {
		g.creaks.Emit(step, "creak")
	}
}

// show follows each call of Advance.
func (g *loudTug) show(tick p2p.Tick, play, stop func(sound string), drawRope func(x float64)) {
	for _, effect := range g.creaks.Update(tick) {
		switch effect.Stage {
		case p2p.EffectPredicted:
			play(effect.What)
		case p2p.EffectCancelled:
			stop(effect.What)
		}
	}
	drawRope(g.rope.At(tick, float64(g.state.Before.Rope), float64(g.state.Now.Rope)))
}

func (g *loudTug) Save(buf []byte) []byte { return g.state.Now.Save(g.state.Before.Save(buf)) }

func (g *loudTug) Load(state []byte) error {
	_, err := binary.Decode(state, binary.LittleEndian, &g.state)
	return err
}
