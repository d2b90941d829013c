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
	}
	if w.drawing.stage.actorOf(e) == nil { // a replay shows it as it was seen
		w.predictor.setMode(e, m)
	}
	return nil
}

// predictor keeps a guess at each entity that is Predicted, and takes it back when its owner's state differs.
type predictor struct {
	basics
	drawing  *drawing
	controls *controls
	rewinder *rewinder

	predicted   []*entity
	guesses     []*entity // their predictions, in this call of Steps
	guessGroup  group     // stands in for the group of each
	corrections []correction
}

func (pr *predictor) setMode(e *entity, m Mode) {
	if e.speculative() || e.changing().mode == m {
		return
	}
	pr.drawing.startFade(e)
	if i := slices.Index(pr.guesses, e.guess); i >= 0 {
		pr.guesses[i] = nil // Steps may be running, with more ticks to come
	}
	e.mode, e.guess = m, nil
	if m == Predicted && !slices.Contains(pr.predicted, e) {
		pr.predicted = append(pr.predicted, e)
	}
}

// correction is a prediction that is being stepped again, as it was before.
type correction struct {
	e    *entity
	was  codec.Value
	tick int // whose new value takes the place of was
}

func (pr *predictor) newGuess(e *entity, tick int) {
	e.changing().guess = &entity{id: e.id, slot: none, group: &pr.guessGroup, controller: e.controller, shape: e.shape, played: tick}
	assign(&e.guess.value, e.value)
	pr.rewinder.note(e.guess, tick)
}

// confirmed is the newest tick for which we know a group's true state.
func (g *group) confirmed() int {
	tick := g.asOf
	for _, e := range g.members {
		tick = max(tick, e.tick)
		if e.from != nil && e.from.token.Epoch == g.Epoch && !e.from.served {
			tick = max(tick, e.from.link.settled)
		}
	}
	return tick
}

// planGuesses compares each predicted group with its owner's state, and takes back those that are wrong.
func (pr *predictor) planGuesses() tickRange {
	pr.predicted = slices.DeleteFunc(pr.predicted, func(e *entity) bool {
		if e.ours() || e.draft != nil {
			e.guess = nil
		}
		return pr.store.byID[e.id] != e || e.mode != Predicted
	})
	pr.store.beginWalk()
	pr.corrections = pr.corrections[:0]
	for _, e := range pr.predicted {
		if g := e.group; g.visited != pr.store.visits && !e.ours() && e.draft == nil && !e.speculative() {
			g.visited = pr.store.visits
			pr.review(g)
		}
	}
	c := tickRange{entities: &pr.guesses, from: pr.controls.ahead + 1, to: pr.controls.ahead, fresh: pr.clock.guessed + 1, predicted: true}
	pr.guesses = pr.guesses[:0]
	for _, e := range pr.predicted {
		if e.guess == nil {
			continue
		}
		// What a step has spawned is undone with that step. A spawner comes first in the list.
		if by := pr.store.byID[e.origin().by]; e.speculative() && by != nil && by.change != nil && by.guess != nil && by.guess.played < e.guess.life.born {
			e.guess.played = by.guess.played
			e.guess.life.undo(by.guess.played)
		}
		e.guess.played = max(e.guess.played, pr.controls.ahead-pr.clock.rate)
		pr.guesses = append(pr.guesses, e.guess)
		c.from = min(c.from, e.guess.played+1)
	}
	return c
}

func (e *entity) predicted() bool { return e.change != nil && e.mode == Predicted }

func (pr *predictor) review(g *group) {
	tick := min(g.confirmed(), pr.controls.ahead)
	back := pr.controls.ahead
	wrong := false
	begun := true
	for _, e := range g.members {
		if !e.predicted() {
			continue
		}
		if e.from != nil {
			e.from.owner.wantAnswers()
		}
		begun = begun && e.guess != nil
		if e.guess != nil && tick > g.checked {
			wrong = wrong || pr.mistaken(e, tick)
		}
		if h := pr.controls.inputsOf(e.controller); h != nil && h.redo > 0 {
			back = min(back, max(h.redo-1, tick))
		}
	}
	g.checked = max(g.checked, tick)
	if wrong {
		pr.stats.Corrections++
	}
	truth := wrong || !begun
	snaps := pr.controls.ahead-tick > pr.clock.wholeTicks(pr.options.MaxReplay)
	switch {
	case truth && snaps:
		back = max(pr.clock.guessed, pr.controls.ahead-1)
		if wrong {
			pr.stats.Snaps++
		}
	case truth:
		back = tick
	case snaps:
		return
	}
	for _, e := range g.members {
		if e.predicted() {
			pr.takeBack(e, back, truth, snaps)
		}
	}
}

// mistaken reports whether our prediction of a tick differs from the owner's state.
func (pr *predictor) mistaken(e *entity, tick int) bool {
	guess := e.guess
	if l := guess.life; l != nil && l.died != 0 && l.died <= tick {
		return e.tick > l.died || tick > l.died+pr.confirmTicks() // its despawn may be on its way
	}
	return tick > guess.played || guess.shown.before(tick) < 0 || !e.shape.Agree(guess.valueAt(tick), e.value, flowsTo(e.controller, pr.peers.self.Number))
}

// takeBack has a prediction stepped again from a tick: from the owner's state, or else from its own.
func (pr *predictor) takeBack(e *entity, tick int, truth, snaps bool) {
	guess := e.guess
	if guess == nil {
		if !snaps && (e.fade.shape == nil || !e.fade.pending) {
			pr.drawing.startFade(e)
		}
		pr.newGuess(e, tick)
		return
	}
	if tick >= guess.played && !truth {
		return
	}
	if !snaps {
		pr.corrections = slices.Grow(pr.corrections, 1)[:len(pr.corrections)+1]
		c := &pr.corrections[len(pr.corrections)-1]
		c.e, c.tick = e, pr.clock.guessed
		if tick > pr.clock.guessed { // after a pause, the owner's state has overtaken us
			c.tick = max(tick, pr.controls.ahead-1)
		}
		assign(&c.was, guess.value)
	}
	pr.rewinder.recall(guess, tick)
	if truth {
		e.shape.Restore(guess.value, e.value, flowsTo(e.controller, pr.peers.self.Number))
	}
	guess.played = tick
	if snaps {
		guess.shown.count = 0
		e.fade.shape = nil
	}
	guess.life.undo(tick)
	if truth && guess.life != nil {
		guess.life.died = 0
	}
	pr.rewinder.note(guess, tick)
}

// smoothCorrections follows the steps, which have changed ticks that were drawn already.
func (pr *predictor) smoothCorrections() {
	for _, c := range pr.corrections {
		guess := c.e.guess
		if guess != nil && guess.shape == c.e.shape && len(c.was.Ints) == len(guess.value.Ints) && !c.e.correctedByJump() {
			pr.drawing.nudge(c.e, c.was, guess.valueAt(c.tick))
		}
	}
	for _, e := range pr.predicted {
		if e.jumps != nil {
			e.jumps.fresh = false
		}
	}
}
