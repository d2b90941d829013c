package lockstep

import (
	"bytes"

	"github.com/tandem/tandem/internal/fields"
)

// explain adds what more can be learnt of a fault, by trying things on the game. Its state no longer matters.
func (t *SelfTest) explain(found *NondeterminismError) {
	if found.Checksum {
		return
	}
	if !found.Loaded && !found.Fresh {
		found.Reads = t.flagRead(t.past[found.Frame-1-t.past[0].Frame])
	}
	if found.Reads == "" {
		found.Unloaded = t.unloaded()
	}
	if found.Failure == nil {
		found.Fields, _ = fields.Between(t.Game, found.Replay, found.First) // a failed Load would only hide the finding
	}
}

// flagRead names the field of a Step that changes its outcome, or none if the step comes out differently in any case.
func (t *SelfTest) flagRead(p pastStep) string {
	alike := func(step Step) bool {
		if t.Game.Load(p.before.state) != nil {
			return false
		}
		t.Game.Step(step)
		return bytes.Equal(t.Save(nil), p.after.state)
	}
	predicted, replay, catchUp := p.Step, p.Step, p.Step
	predicted.Predicted = p.extra(^SeatSet(t.past[len(t.past)-1].Frame)).Predicted
	replay.Replay, catchUp.CatchUp = true, true
	for _, trial := range []struct {
		name string
		step Step
	}{{"Predicted", predicted}, {"Replay", replay}, {"CatchUp", catchUp}} {
		// The unchanged step is tried on both sides, so that chance is seldom blamed on a field.
		if alike(p.Step) && !alike(trial.step) && alike(p.Step) && !alike(trial.step) && alike(p.Step) {
			return trial.name
		}
	}
	return ""
}

// unloaded compares the game with a fresh one that has loaded its state.
func (t *SelfTest) unloaded() []Difference {
	defer func() { _ = recover() }() // the finding may be that Load panics
	_, described := t.Game.(Describer)
	if fresh := t.fresh(); !described && fresh != nil && fresh.Load(t.Save(nil)) == nil {
		return fields.Compare(fresh, t.Game)
	}
	return nil
}
