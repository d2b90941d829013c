package rpc

import (
	"slices"

	"github.com/tandem/tandem/p2p"
)

const maxEffectBytes = 256

// effects keeps a game's effects between its calls.
type effects struct {
	p2p.Effects[string]
	tick  p2p.Tick
	steps []p2p.Step // of the last advance, without their slices
	open  bool       // that advance has yet to be followed by a call of effects
	news  []effectNews
}

type effectsParams struct {
	Emitted []struct {
		Frame  *integer `json:"frame"`
		Effect string   `json:"effect"`
	} `json:"emitted"`
}

type effectsResult struct {
	Effects []effectNews `json:"effects"`
}

type effectNews struct {
	Effect string          `json:"effect"`
	Frame  int             `json:"frame"`
	Stage  p2p.EffectStage `json:"stage"`
}

// follow takes an advance. If the last was given no effects, its steps have emitted none.
func (fx *effects) follow(tick p2p.Tick, requests []p2p.Request) {
	fx.update()
	fx.tick, fx.steps, fx.open = tick, fx.steps[:0], true
	for _, r := range requests {
		if r.Do == p2p.DoStep {
			fx.steps = append(fx.steps, p2p.Step{Frame: r.Frame, Replay: r.Replay, CatchUp: r.CatchUp})
		}
	}
}

// update needs no bound: only a call of effects adds any, and that takes the news.
func (fx *effects) update() {
	if fx.open {
		for _, e := range fx.Update(fx.tick) {
			fx.news = append(fx.news, effectNews{e.What, e.Frame, e.Stage})
		}
	}
	fx.open = false
}

func (st *stay) updateEffects(p *effectsParams) (any, error) {
	fx := &st.effects
	steps := make([]p2p.Step, len(p.Emitted))
	for i, e := range p.Emitted {
		at := slices.IndexFunc(fx.steps, func(s p2p.Step) bool { return e.Frame != nil && s.Frame == int(*e.Frame) })
		switch {
		case !fx.open:
			return nil, refuse(outOfOrder, "give all the effects of an advance in one call, after it")
		case at < 0:
			return nil, refuse(invalidParams, `"emitted"[%d] needs the "frame" of a step in the last answer`, i)
		case len(e.Effect) > maxEffectBytes:
			return nil, refuse(invalidParams, `"emitted"[%d] has an "effect" of %d bytes; use at most %d`, i, len(e.Effect), maxEffectBytes)
		}
		steps[i] = fx.steps[at]
	}
	for i, e := range p.Emitted {
		fx.Emit(steps[i], e.Effect)
	}
	fx.update()
	news := list(fx.news)
	fx.news = nil
	return effectsResult{news}, nil
}
