package gametest

import (
	"cmp"

	"github.com/tandem/tandem/lockstep"
)

// SelfTest plays a script under a [lockstep.SelfTest], as fast as the CPU allows. It returns the first fault, which is
// usually a *lockstep.NondeterminismError.
func SelfTest(script Script) error {
	if err := script.check(); err != nil {
		return err
	}
	err := script.selfTest(flagged{SelfTest: &lockstep.SelfTest{Window: script.Window, New: script.New}})
	// Those extra steps are all both Replay and CatchUp. Short tests follow with the other mixtures that a match has.
	for _, f := range []flagged{{predicted: true}, {replay: true}, {predicted: true, replay: true}, {catchUp: true}} {
		if err == nil {
			f.SelfTest = &lockstep.SelfTest{Window: 1, New: func() lockstep.Game { return nil }}
			err = script.selfTest(f)
		}
	}
	return err
}

func (s *Script) selfTest(test flagged) error {
	test.Game = s.New()
	err := s.play(test, func(position) bool { return test.Err() == nil })
	return cmp.Or(test.Err(), err)
}

// flagged is a self-test whose first run of each step has these flags.
type flagged struct {
	*lockstep.SelfTest
	predicted, replay, catchUp bool
}

func (f flagged) Step(step lockstep.Step) {
	step.Replay, step.CatchUp = f.replay, f.catchUp
	for seat, input := range step.Inputs {
		if f.predicted && input != nil {
			step.Predicted |= 1 << seat
		}
	}
	f.SelfTest.Step(step)
}
