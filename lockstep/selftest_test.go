package lockstep_test

import (
	"errors"
	"testing"

	"github.com/tandem/tandem/lockstep"
)

// flawed has four bytes of state, and the bug that its fields choose.
type flawed struct {
	state         [4]byte
	unsaved       byte
	leaksFrom     int
	forgetsOnLoad bool
}

func (g *flawed) Save(buf []byte) []byte { return append(buf, g.state[:]...) }

func (g *flawed) Load(state []byte) error {
	if copy(g.state[:], state); g.forgetsOnLoad {
		g.state[1] = 7
	}
	return nil
}

func (g *flawed) Step(s lockstep.Step) {
	g.state[0] += s.Inputs[0][0]
	if g.unsaved++; s.Frame >= g.leaksFrom {
		g.state[2] = g.unsaved
	}
}

func TestSelfTestNamesFrameAndByte(t *testing.T) {
	run := func(g *flawed) error {
		test, input := lockstep.SelfTest{Game: g}, []byte{0}
		for frame := range 100 {
			input[0]++
			test.Step(lockstep.Step{Frame: frame, Inputs: [][]byte{input}})
		}
		return test.Err()
	}
	if err := run(&flawed{leaksFrom: 100}); err != nil {
		t.Errorf("a sound game: %v", err)
	}
	var found *lockstep.NondeterminismError
	if err := run(&flawed{leaksFrom: 41}); !errors.As(err, &found) || found.Frame != 42 || found.Offset != 2 || found.Loaded {
		t.Errorf("state left out of Save: %v", err)
	}
	if err := run(&flawed{leaksFrom: 100, forgetsOnLoad: true}); !errors.As(err, &found) || found.Frame != 0 || found.Offset != 1 || !found.Loaded {
		t.Errorf("a faulty Load: %v", err)
	}
}

// drifting updates its checksum as it steps, and Load does not restore that.
type drifting struct {
	flawed
	sum uint64
}

func (g *drifting) Step(s lockstep.Step) {
	g.flawed.Step(s)
	g.sum++
}

func (g *drifting) StateChecksum() uint64 { return g.sum }

func TestSelfTestFindsAChecksumThatLoadDoesNotRestore(t *testing.T) {
	test := lockstep.SelfTest{Game: &drifting{flawed: flawed{leaksFrom: 100}}}
	test.Step(lockstep.Step{Inputs: [][]byte{{1}}})
	if found, ok := errors.AsType[*lockstep.NondeterminismError](test.Err()); !ok || !found.Checksum || !found.Loaded {
		t.Errorf("got %v", test.Err())
	}
}
