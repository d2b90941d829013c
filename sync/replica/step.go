package replica

import (
	"iter"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// Step is one tick for the game to simulate. It is valid until the loop goes on.
type Step struct {
	// Tick is in the owner's time. A prediction's is ahead of World.Tick.
	Tick int
	// Entities are the ones to move on. Others that we own or predict read as they were then.
	Entities []Entity
	// Predicted says that they are other peers', and that what is set will not be sent.
	Predicted bool
	// Replay says that this tick has been stepped before. Play no effects in it.
	Replay bool

	w *World
}

// stepping is what Steps keeps between calls.
type stepping struct {
	inUse            bool
	stepped, guessed int // the newest ticks, of our own entities and of predictions
	steppedPlayed    int // World.played, at stepped
	unstepped        int // our own ticks that are still to come in this call
	rewoundTo        int // in this call, the last tick that late inputs leave as it was
	skipped          int // the last tick that the game did not simulate
	phase            float64
	predicted        []*entity
	guesses          []*entity
	guessGroup       group // stands in for the group of each
	origins          map[origin]birth
	births           queue[birth] // in the order of their ticks
	corrections      []correction
	steady           steadyRun
	step             Step
}

// course is a run of ticks for a cast of entities. Each has been stepped up to its played + offset.
type course struct {
	cast             *[]*entity
	from, to, offset int
	fresh            int // the first tick that is no replay
	predicted        bool
}

// Steps yields the ticks to simulate now: first those of our own entities, if we have any or are the
// host, and then those of the ones that we predict. The same code serves for both: Get each entity,
// apply its Input, and Set it. Call it after every Begin, in place of Due, and run the loop to its end.
func (w *World) Steps() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		w := w.outlet()
		if w.step.w != nil {
			return // it is running already
		}
		w.inUse, w.step.w = true, w
		defer func() { w.step.w, w.unstepped = nil, 0 }()
		more := true
		offer := func(s *Step) { more = more && yield(s) }
		w.run(w.planOwn(), offer)
		w.stepped, w.steppedPlayed, w.unstepped = w.tick, w.played, 0
		w.reapOwn()
		w.run(w.planGuesses(), offer)
		w.smoothCorrections()
		w.guessed = w.ahead
		w.reapGuesses()
		for _, l := range w.links {
			l.inputs.redo = 0
		}
	}
}

// planOwn takes our entities back to before a late input, if the options allow that.
func (w *World) planOwn() course {
	c := course{cast: &w.own, from: w.tick + 1, to: w.tick, offset: w.tick - w.played, fresh: w.stepped + 1}
	back, limit := w.tick, w.stepped-int(w.ticks(w.options.Rewind)+0.5)
	for _, l := range w.links {
		if redo := l.inputs.redo; redo > 0 && redo <= w.stepped && limit < w.stepped && c.offset == w.steady.offset {
			back = min(back, max(redo-1, limit, w.steady.since))
		}
	}
	if c.offset != w.steady.offset { // our tick has leapt, and the past cannot be stepped as it was
		w.steady = steadyRun{c.offset, w.tick}
	}
	w.rewoundTo = back
	for _, e := range w.own {
		if e == nil {
			continue
		}
		w.limitCatchUp(e)
		if done := e.played + c.offset; back < done && e.shown.count > 0 {
			w.note(e, done)
			e.played = max(back, e.shown.at(0).Tick) - c.offset
			e.life.undo(back)
		}
		c.from = min(c.from, e.played+c.offset+1)
	}
	if w.host == w.self.Number { // its game may act on inputs before it owns anything
		c.from = min(c.from, w.tick+1-min(w.played-w.steppedPlayed, w.rate))
	}
	return c
}

// limitCatchUp bounds how many ticks one of our entities is stepped through in one call.
func (w *World) limitCatchUp(e *entity) {
	if e.change == nil || !e.inherited {
		e.played = max(e.played, w.played-w.rate)
		return
	}
	e.inherited = false
	// Our own entities take our newest input, so those that we gave ahead of time need ticks of their own.
	if e.controller == w.self.Number && !w.idle {
		e.played -= max(0, w.ahead-w.tick)
	}
	e.played = max(e.played, w.played-maxCatchUp, w.played-w.tick+1)
}

// steadyRun is a time in which every tick has been played.
type steadyRun struct{ offset, since int }

func (w *World) run(c course, offer func(*Step)) {
	s, rewound := &w.step, c.from < c.fresh
	for tick := c.from; tick <= c.to; tick++ {
		s.Tick, s.Entities, s.Predicted, s.Replay = tick, s.Entities[:0], c.predicted, tick < c.fresh
		for _, e := range *c.cast {
			if e == nil {
				continue
			}
			done := e.played + c.offset
			switch {
			case e.shown.count == 0:
				w.note(e, min(done, c.to))
			case rewound && tick == c.from && done >= c.fresh-1:
				w.note(e, done) // it may have been set since its last step
			}
			if rewound && done >= tick-1 {
				w.recall(e, tick-1)
			}
			if e.life.enter(tick) && done < tick && !e.singleton && !e.group.Frozen {
				s.Entities = append(s.Entities, e.id)
			}
		}
		if s.Replay {
			w.stats.Replayed++
		}
		if !c.predicted {
			if w.unstepped = c.to - tick; !s.Replay {
				w.mergeLate(tick)
			}
		}
		offer(s)
		for _, e := range *c.cast {
			if e != nil && (e.played+c.offset < tick || e.shown.count == 0) {
				e.played = tick - c.offset
				w.note(e, tick)
			}
		}
	}
	for _, e := range *c.cast {
		if e != nil && rewound && e.shown.count > 0 {
			w.recall(e, c.to)
		}
		if e != nil {
			e.life.enter(c.to + 1)
		}
	}
}

// memory is how many ticks of the past are kept for rewinding, aiming and drawing.
func (w *World) memory() int {
	return int(w.ticks(w.options.Rewind+max(w.options.Lookback, w.options.DrawOffset))) + 3
}

// note keeps the value that an entity which we step has at the end of a tick, and forgets any later.
func (w *World) note(e *entity, tick int) {
	h := &e.shown
	if h.dropFrom(tick); h.count == 0 || !equal(h.newest().Value, e.value) {
		h.add(tick, 0, e.value)
	}
	if e.group.guess {
		h.keepFrom(tick - int(w.ticks(max(w.options.MaxReplay, w.options.DrawOffset))) - 3)
	} else {
		h.keepFrom(tick - w.memory())
	}
}

// valueAt is what note has kept for a tick, or the earliest that it has.
func (e *entity) valueAt(tick int) codec.Value {
	if e.shown.count == 0 {
		return e.value
	}
	return e.shown.at(max(0, e.shown.before(tick))).Value
}

func (w *World) recall(e *entity, tick int) {
	if then := e.valueAt(tick); !equal(then, e.value) {
		if e.shape.Restore(e.value, then, codec.Every&^codec.ToOwner); e.ours() {
			w.touch(e, codec.Public)
			w.charge(e, max(e.charge, e.footprint()))
		}
	}
	w.redoEdits(e, tick)
}

func (s *Step) input(peer int) *input {
	w, tick := s.w, s.Tick
	if peer == w.self.Number && !s.Predicted {
		tick += w.ahead - w.tick // our own entities take our newest input
	}
	if h := w.inputsOf(peer); h != nil {
		return h.at(tick, w.hold(s.Predicted))
	}
	return &input{}
}

// Inputs returns a peer's inputs for this tick, one for each of its seats. If they have not come, its
// last stand in for 250 ms, and after that there are none. The game must not change or keep them.
func (s *Step) Inputs(peer int) [][]byte { return s.input(peer).seats }

// Input is the first of those of an entity's controller, or nil.
func (s *Step) Input(id Entity) []byte {
	if e := s.w.byID[id]; e != nil {
		return s.input(e.controller).seat(0)
	}
	return nil
}

// Seen is the tick that an entity's controller was drawing when it gave this tick's input: the one to
// give Component.At, to judge its aim. It lies at most Options.Lookback before this tick.
func (s *Step) Seen(id Entity) float64 {
	e := s.w.byID[id]
	if e == nil || !s.Predicted && e.controller == s.w.self.Number {
		return float64(s.Tick)
	}
	return float64(s.Tick) - max(0, min(float64(s.input(e.controller).lag)*lagUnit, s.w.ticks(s.w.options.Lookback)))
}
