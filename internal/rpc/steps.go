package rpc

import (
	"iter"

	"github.com/tandem/tandem/sync/replica"
)

// stepper lets the game walk through World.Steps, one call for each.
type stepper struct {
	step *replica.Step // the open one
	next func() (*replica.Step, bool)
	stop func()
}

// endSteps passes over any steps that the game has not asked for.
func (s *stepper) endSteps() {
	if s.stop != nil {
		s.stop()
	}
	*s = stepper{}
}

type stepParams struct {
	Set []update `json:"set"`
}

type stepResult struct {
	Step *worldStep `json:"step"` // nil after the last
}

type worldStep struct {
	Tick      int          `json:"tick"`
	Predicted bool         `json:"predicted"`
	Replay    bool         `json:"replay"`
	Entities  []stepEntity `json:"entities"`
	Inputs    []peerInputs `json:"inputs"`
}

type stepEntity struct {
	Entity     entityID `json:"entity"`
	Input      []byte   `json:"input"`
	Seen       float64  `json:"seen"`
	Components values   `json:"components"`
}

type peerInputs struct {
	Peer   int      `json:"peer"`
	Inputs [][]byte `json:"inputs"`
}

func (w *world) nextStep(p *stepParams) (any, error) {
	if err := w.write(p.Set); err != nil {
		return nil, err
	}
	if w.next == nil {
		w.next, w.stop = iter.Pull(w.Steps())
	}
	result := &stepResult{}
	w.step, _ = w.next()
	if w.step == nil {
		w.endSteps()
		return result, nil
	}
	s := w.step
	result.Step = &worldStep{s.Tick, s.Predicted, s.Replay, []stepEntity{}, []peerInputs{}}
	for _, e := range s.Entities {
		result.Step.Entities = append(result.Step.Entities, stepEntity{entityID(e), s.Input(e), s.Seen(e), w.current(e)})
	}
	for _, member := range w.owners.View().Members {
		if inputs := s.Inputs(member.Number); len(inputs) > 0 {
			given := peerInputs{Peer: member.Number}
			for _, input := range inputs {
				given.Inputs = append(given.Inputs, list(input))
			}
			result.Step.Inputs = append(result.Step.Inputs, given)
		}
	}
	return result, nil
}

type modeParams struct {
	entityParam
	Mode string `json:"mode"`
}

func (w *world) setMode(p *modeParams) (any, error) {
	mode, err := constant[replica.Mode]("mode", p.Mode, modes)
	if err != nil {
		return nil, err
	}
	return nil, w.SetMode(p.Entity.entity(), mode)
}
