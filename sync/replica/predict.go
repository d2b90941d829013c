package replica

import (
	"fmt"
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// Mode is how this peer shows another's entity.
type Mode uint8

const (
	// Interpolated draws it a moment in the past, between the values that have come. It is the default.
	Interpolated Mode = iota
	// Predicted has Steps run it on from its owner's newest value to the tick of our inputs. Get, Set
	// and Draw then work on the prediction.
	Predicted
	// Raw draws the newest value.
	Raw
)

// SetMode chooses how an entity is shown here, for whenever another peer owns it.
func (w *World) SetMode(id Entity, m Mode) error {
	e, err := w.known(id)
	switch {
	case err != nil:
		return err
	case m > Raw:
		return fmt.Errorf("%w mode %d", ErrInvalid, m)
	case e.invented() || e.changing().mode == m:
		return nil
	}
	w.startFade(e)
	if i := slices.Index(w.guesses, e.guess); i >= 0 {
		w.guesses[i] = nil // Steps may be running, and has more ticks to offer
	}
	if e.mode, e.guess = m, nil; m == Predicted && !slices.Contains(w.predicted, e) {
		w.predicted = append(w.predicted, e)
	}
	return nil
}

// correction is a prediction that is being stepped again, as it was before.
type correction struct {
	e    *entity
	was  codec.Value
	tick int // whose new value takes the place of was
}

func (w *World) newGuess(e *entity, tick int) {
	e.changing().guess = &entity{id: e.id, slot: none, group: &w.guessGroup, controller: e.controller, shape: e.shape, played: tick}
	assign(&e.guess.value, e.value)
	w.note(e.guess, tick)
}

// confirmed is the newest tick for which we know a group's true state.
func (g *group) confirmed() int {
	tick := g.asOf
	for _, e := range g.members {
		if tick = max(tick, e.tick); e.from != nil && e.from.token.Epoch == g.Epoch {
			tick = max(tick, e.from.link.settled)
		}
	}
	return tick
}

// planGuesses holds each predicted group against its owner's word, and takes back those that are wrong.
func (w *World) planGuesses() course {
	w.predicted = slices.DeleteFunc(w.predicted, func(e *entity) bool {
		if e.ours() || e.draft != nil {
			e.guess = nil
		}
		return w.byID[e.id] != e || e.mode != Predicted
	})
	w.sender.visit++
	w.corrections = w.corrections[:0]
	for _, e := range w.predicted {
		if g := e.group; g.visited != w.sender.visit && !e.ours() && e.draft == nil && !e.invented() {
			g.visited = w.sender.visit
			w.review(g)
		}
	}
	c := course{cast: &w.guesses, from: w.ahead + 1, to: w.ahead, fresh: w.guessed + 1, predicted: true}
	w.guesses = w.guesses[:0]
	for _, e := range w.predicted {
		if e.guess == nil {
			continue
		}
		// What a step has spawned is undone with that step. A spawner comes first in the list.
		if by := w.byID[e.spawner()]; e.invented() && by != nil && by.change != nil && by.guess != nil && by.guess.played < e.guess.life.born {
			e.guess.played = by.guess.played
			e.guess.life.undo(by.guess.played)
		}
		e.guess.played = max(e.guess.played, w.ahead-w.rate)
		w.guesses, c.from = append(w.guesses, e.guess), min(c.from, e.guess.played+1)
	}
	return c
}

func (e *entity) predicted() bool { return e.change != nil && e.mode == Predicted }

func (w *World) review(g *group) {
	tick, back, wrong, begun := min(g.confirmed(), w.ahead), w.ahead, false, true
	for _, e := range g.members {
		if !e.predicted() {
			continue
		}
		if e.from != nil {
			e.from.link.predicted = true
		}
		if begun = begun && e.guess != nil; e.guess != nil && tick > g.checked {
			wrong = wrong || w.mistaken(e, tick)
		}
		if h := w.inputsOf(e.controller); h != nil && h.redo > 0 {
			back = min(back, max(h.redo-1, tick))
		}
	}
	if g.checked = max(g.checked, tick); wrong {
		w.stats.Corrections++
	}
	truth := wrong || !begun
	snaps := w.ahead-tick > int(w.ticks(w.options.MaxReplay)+0.5)
	switch {
	case truth && snaps:
		if back = max(w.guessed, w.ahead-1); wrong {
			w.stats.Snaps++
		}
	case truth:
		back = tick
	case snaps:
		return
	}
	for _, e := range g.members {
		if e.predicted() {
			w.takeBack(e, back, truth, snaps)
		}
	}
}

// mistaken reports whether our prediction of a tick differs from the owner's state.
func (w *World) mistaken(e *entity, tick int) bool {
	guess := e.guess
	if l := guess.life; l != nil && l.died != 0 && l.died <= tick {
		return e.tick > l.died || tick > l.died+w.patience() // its despawn may be on its way
	}
	return tick > guess.played || guess.shown.before(tick) < 0 || !e.shape.Agree(guess.valueAt(tick), e.value, flowsTo(e.controller, w.self.Number))
}

// takeBack has a prediction stepped again from a tick: from the owner's state, or else from its own.
func (w *World) takeBack(e *entity, tick int, truth, snaps bool) {
	guess := e.guess
	if guess == nil {
		if !snaps && (e.fade.shape == nil || !e.fade.pending) {
			w.startFade(e)
		}
		w.newGuess(e, tick)
		return
	}
	if tick >= guess.played && !truth {
		return
	}
	if !snaps {
		w.corrections = slices.Grow(w.corrections, 1)[:len(w.corrections)+1]
		c := &w.corrections[len(w.corrections)-1]
		if c.e, c.tick = e, w.guessed; tick > w.guessed { // after a pause, the owner's word has overtaken us
			c.tick = max(tick, w.ahead-1)
		}
		assign(&c.was, guess.value)
	}
	if w.recall(guess, tick); truth {
		e.shape.Restore(guess.value, e.value, flowsTo(e.controller, w.self.Number))
	}
	if guess.played = tick; snaps {
		guess.shown.count, e.fade.shape = 0, nil
	}
	if guess.life.undo(tick); truth && guess.life != nil {
		guess.life.died = 0
	}
	w.note(guess, tick)
}

// smoothCorrections follows the steps, which have changed ticks that were drawn already.
func (w *World) smoothCorrections() {
	for _, c := range w.corrections {
		if guess := c.e.guess; guess != nil && guess.shape == c.e.shape && len(c.was.Ints) == len(guess.value.Ints) {
			w.nudge(c.e, c.was, guess.valueAt(c.tick))
		}
	}
}
