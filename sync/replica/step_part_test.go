package replica

import (
	"fmt"
	"testing"
	"time"
)

func TestPredictorTakesBackOnlyAWrongGuess(t *testing.T) {
	for truth, from := range map[int32]int{2: 5, 9: 3} {
		b, _ := testBasics()
		pr := &predictor{basics: b, drawing: &drawing{basics: b}, controls: &controls{basics: b, ahead: 4}, rewinder: &rewinder{basics: b}, guessGroup: group{guess: true}}
		e := addPoint(b, 1, 1)
		pr.setMode(e, Predicted)
		pr.newGuess(e, 1)
		for tick := 2; tick <= 4; tick++ {
			assign(&e.guess.value, pointAt(int32(tick)))
			pr.rewinder.note(e.guess, tick)
		}
		e.guess.played, b.clock.guessed, e.tick, e.value = 4, 4, 2, pointAt(truth)
		want(t, fmt.Sprint("the first tick to step, if the owner had ", truth), pr.planGuesses().from, from)
	}
}

func TestRewinderKeepsWhatWasSetBetweenTicks(t *testing.T) {
	b, _ := testBasics()
	b.clock.stepping, b.options.Rewind = true, time.Second
	rw, e := &rewinder{basics: b, outbox: &outbox{basics: b}}, addPoint(b, 0, 1)
	rw.outbox.own, e.slot = []*entity{e}, 0
	rw.note(e, 1)
	rw.keepEdit(e, 0, pointAt(1), pointAt(50))
	assign(&e.value, pointAt(51))
	rw.note(e, 2)
	rw.recall(e, 1)
	want(t, "the value from which tick 2 is stepped again", xOf(e.value), 50)
}
