package p2p

import "slices"

// maxEffects bounds what a game that never calls Update can pile up.
const maxEffects = 1 << 16

// Effects turns what a game's steps emit into sounds and sparks that happen once, however often a frame is stepped.
// E describes one, such as struct{ Kind, Seat int }. Leave out of it what a rollback may change slightly, or the
// effect will be cancelled and come anew. Keep an Effects beside the state, and do not save it. The zero value is ready.
type Effects[E comparable] struct {
	emitted   []emitted[E] // since the last Update
	pending   []Effect[E]  // predicted, and not yet confirmed
	doubtful  []Effect[E]  // those of them whose frames have been stepped again
	news      []Effect[E]
	confirmed int
	furthest  int // the most that confirmed has been in this match; a repair lowers that for a while
}

type emitted[E comparable] struct {
	Effect[E]
	catchUp bool
}

// Effect is the news of one effect.
type Effect[E comparable] struct {
	What  E
	Frame int // whose step emitted it
	Stage EffectStage
}

// EffectStage is what has become of an effect.
type EffectStage string

// Each effect is predicted, and later confirmed or cancelled. If its frame is already final, both come in one call.
const (
	EffectPredicted EffectStage = "predicted" // play it
	EffectConfirmed EffectStage = "confirmed" // do what cannot be taken back
	EffectCancelled EffectStage = "cancelled" // stop it, if that can be done
)

// Emit is called by the game's Step.
func (fx *Effects[E]) Emit(step Step, effect E) {
	// An effect of a frame that was confirmed has been told already. Most of a self-test's steps are of such frames,
	// and must not use up maxEffects.
	told := step.Replay && (step.Frame < fx.confirmed || step.CatchUp && step.Frame < fx.furthest)
	if !told && len(fx.emitted) < maxEffects {
		fx.emitted = append(fx.emitted, emitted[E]{Effect[E]{effect, step.Frame, EffectPredicted}, step.CatchUp})
	}
}

// Update returns the news of a tick, which is valid until the next call. Call it after each Advance, or once the
// requests of Plan have been carried out. An effect that a rollback moves to another frame stays the same effect, and
// one from a catch-up is never told of.
func (fx *Effects[E]) Update(tick Tick) []Effect[E] {
	fx.news, fx.doubtful = fx.news[:0], fx.doubtful[:0]
	// After a load the game may take several calls to come back to an effect's frame, and only that step can judge it.
	goesOn := tick.Status == Playing || tick.Status == Stalled || tick.Status == CatchingUp
	fx.pending = slices.DeleteFunc(fx.pending, func(e Effect[E]) bool {
		awaited := goesOn && e.Frame >= tick.Frame+tick.Ahead
		doubtful := e.Frame >= tick.From && !awaited || tick.Status == Ended && e.Frame >= tick.Confirmed
		if doubtful {
			fx.doubtful = append(fx.doubtful, e)
		}
		return doubtful
	})
	fx.recognise(func(was, is Effect[E]) bool { return was == is })
	fx.recognise(func(was, is Effect[E]) bool { return was.What == is.What })
	for _, e := range fx.doubtful {
		fx.tell(e, EffectCancelled)
	}
	for _, e := range fx.emitted {
		if !e.catchUp {
			fx.tell(e.Effect, EffectPredicted)
			fx.pending = append(fx.pending, e.Effect)
		}
	}
	slices.SortStableFunc(fx.pending, func(a, b Effect[E]) int { return a.Frame - b.Frame })
	fx.pending = slices.DeleteFunc(fx.pending, func(e Effect[E]) bool {
		if e.Frame < tick.Confirmed {
			fx.tell(e, EffectConfirmed)
		}
		return e.Frame < tick.Confirmed
	})
	fx.emitted, fx.confirmed = fx.emitted[:0], tick.Confirmed
	fx.furthest = max(fx.furthest, tick.Confirmed)
	if tick.Status == Waiting {
		fx.furthest = 0
	}
	return fx.news
}

// recognise keeps each doubtful effect that has been emitted again.
func (fx *Effects[E]) recognise(same func(was, is Effect[E]) bool) {
	fx.emitted = slices.DeleteFunc(fx.emitted, func(e emitted[E]) bool {
		i := slices.IndexFunc(fx.doubtful, func(was Effect[E]) bool { return same(was, e.Effect) })
		if i >= 0 {
			fx.pending = append(fx.pending, e.Effect)
			fx.doubtful = slices.Delete(fx.doubtful, i, i+1)
		}
		return i >= 0
	})
}

func (fx *Effects[E]) tell(e Effect[E], stage EffectStage) {
	e.Stage = stage
	fx.news = append(fx.news, e)
}
