package arena

import (
	"bytes"
	"testing"

	"github.com/tandem/tandem/p2p"
)

func TestStandInsPlayFromTheStateAloneAndGiveWay(t *testing.T) {
	const frames = 60 * TickRate
	g, inputs := Filled{New(4)}, make([][]byte, 4)
	for frame := range frames {
		step, joiner := p2p.Step{Frame: frame, Seed: 7, Inputs: inputs}, Filled{New(4)}
		if err := joiner.Load(g.Save(nil)); err != nil {
			t.Fatal(err)
		}
		g.Step(step)
		if joiner.Step(step); !bytes.Equal(g.Save(nil), joiner.Save(nil)) {
			t.Fatalf("a peer that loads state %d goes another way", frame)
		}
	}
	for seat, f := range g.Fighters {
		if f.Score == 0 || inputs[seat] != nil {
			t.Errorf("seat %d scored %d, and left the input %v", seat, f.Score, inputs[seat])
		}
	}

	inputs[2] = []byte{}
	g.Step(p2p.Step{Frame: frames, Inputs: inputs, Changes: []p2p.Change{{Seat: 2, Kind: p2p.SeatJoined}}})
	g.Step(p2p.Step{Frame: frames + 1, Inputs: inputs})
	if f := g.Fighters[2]; f.Score != 0 || f.Shield == 0 || f.Velocity != (Vector{}) {
		t.Errorf("the person who took seat 2 has %+v", f)
	}
}
