package replica

// stepper runs the game through the ticks that are due, of our own entities and then of predictions.
type stepper struct {
	basics
	outbox    *outbox
	controls  *controls
	rewinder  *rewinder
	author    *author
	predictor *predictor

	steppedPlayed int // ticker.played, at the last tick of our own that was stepped
	steady        steadyRun
}

// tickRange is the ticks through which some entities are to be stepped. Each has been stepped up to its played +
// offset.
type tickRange struct {
	entities         *[]*entity
	from, to, offset int
	fresh            int // the first tick that is no replay
	predicted        bool
}

// steps fills in s for each tick, and calls play. That returns false if the game has detached the
// world meanwhile, after which another goroutine may be using it.
func (sp *stepper) steps(s *Step, play func() bool) {
	if !sp.run(sp.planOwn(), s, play) {
		return
	}
	sp.clock.finishOwn()
	sp.steppedPlayed = sp.clock.played
	sp.reapOwn()
	if !sp.run(sp.predictor.planGuesses(), s, play) {
		return
	}
	sp.predictor.smoothCorrections()
	sp.clock.finishGuesses(sp.controls.ahead)
	sp.predictor.reapGuesses()
	sp.controls.redone()
}

// planOwn takes our entities back to before a late input, if the options allow that.
func (sp *stepper) planOwn() tickRange {
	c := tickRange{entities: &sp.outbox.own, from: sp.clock.tick + 1, to: sp.clock.tick, offset: sp.clock.tick - sp.clock.played, fresh: sp.clock.stepped + 1}
	back := sp.clock.tick
	limit := sp.clock.stepped - sp.clock.wholeTicks(sp.options.Rewind)
	for _, l := range sp.peers.links {
		if redo := l.inputs.redo; redo > 0 && redo <= sp.clock.stepped && limit < sp.clock.stepped && c.offset == sp.steady.offset {
			back = min(back, max(redo-1, limit, sp.steady.since))
		}
	}
	if c.offset != sp.steady.offset { // our tick has leapt, and the past cannot be stepped as it was
		sp.steady = steadyRun{c.offset, sp.clock.tick}
	}
	sp.rewinder.beginRewind(back)
	for _, e := range sp.outbox.own {
		if e == nil {
			continue
		}
		sp.limitCatchUp(e)
		if done := e.played + c.offset; back < done && e.shown.count > 0 {
			sp.rewinder.note(e, done)
			e.played = max(back, e.shown.at(0).Tick) - c.offset
			e.life.undo(back)
		}
		c.from = min(c.from, e.played+c.offset+1)
	}
	if sp.peers.host == sp.peers.self.Number { // its game may act on inputs before it owns anything
		c.from = min(c.from, sp.clock.tick+1-min(sp.clock.played-sp.steppedPlayed, sp.clock.rate))
	}
	return c
}

// limitCatchUp bounds how many ticks one of our entities is stepped through in one call.
func (sp *stepper) limitCatchUp(e *entity) {
	if e.change == nil || !e.inherited {
		e.played = max(e.played, sp.clock.played-sp.clock.rate)
		return
	}
	e.inherited = false
	// Our own entities take our newest input, so those that we gave ahead of time need ticks of their own.
	if e.controller == sp.peers.self.Number && !sp.clock.idle {
		e.played -= max(0, sp.controls.ahead-sp.clock.tick)
	}
	e.played = max(e.played, sp.clock.played-maxCatchUp, sp.clock.played-sp.clock.tick+1)
}

// steadyRun is the time since our tick last leapt, in which it has stayed offset ahead of the ticks played.
type steadyRun struct{ offset, since int }

// run steps a range of ticks, and reports whether play has let it finish.
func (sp *stepper) run(c tickRange, s *Step, play func() bool) bool {
	rewound := c.from < c.fresh
	for tick := c.from; tick <= c.to; tick++ {
		s.Tick = tick
		s.Entities = s.Entities[:0]
		s.Predicted = c.predicted
		s.Replay = tick < c.fresh
		for _, e := range *c.entities {
			if e == nil {
				continue
			}
			done := e.played + c.offset
			switch {
			case e.shown.count == 0:
				sp.rewinder.note(e, min(done, c.to))
			case rewound && tick == c.from && done >= c.fresh-1:
				sp.rewinder.note(e, done) // it may have been set since its last step
			}
			if rewound && done >= tick-1 {
				sp.rewinder.recall(e, tick-1)
			}
			if e.life.enter(tick) && done < tick && !e.singleton && !e.group.Frozen {
				s.Entities = append(s.Entities, e.id)
			}
		}
		if s.Replay {
			sp.stats.Replayed++
		}
		if !c.predicted {
			sp.clock.enterStep(tick)
			if !s.Replay {
				sp.controls.mergeLate(tick)
			}
		}
		if !play() {
			return false
		}
		for _, e := range *c.entities {
			if e != nil && (e.played+c.offset < tick || e.shown.count == 0) {
				e.played = tick - c.offset
				sp.rewinder.note(e, tick)
			}
		}
	}
	for _, e := range *c.entities {
		if e != nil && rewound && e.shown.count > 0 {
			sp.rewinder.recall(e, c.to)
		}
		if e != nil {
			e.life.enter(c.to + 1)
		}
	}
	return true
}

func (sp *stepper) reapOwn() {
	for _, e := range sp.outbox.own {
		if e != nil && e.life != nil && !e.group.draft() && (e.life.undone || e.life.died != 0 && sp.clock.tick-e.life.died >= sp.clock.wholeTicks(sp.options.Rewind)) {
			sp.author.despawn(e, viewEnded)
		}
	}
}
