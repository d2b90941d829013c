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
	rw, e := &rewinder{basics: b, outbox: &outbox{relevance: relevance{basics: b}}}, addPoint(b, 0, 1)
	rw.outbox.own, e.slot = []*entity{e}, 0
	rw.note(e, 1)
	rw.keepEdit(e, 0, pointAt(1), pointAt(50))
	assign(&e.value, pointAt(51))
	rw.note(e, 2)
	rw.recall(e, 1)
	want(t, "the value from which tick 2 is stepped again", xOf(e.value), 50)
}

func TestStepperReplaysFromALateInputAsFarAsRewindAllows(t *testing.T) {
	for rewind, ticks := range map[time.Duration]string{0: " 7", 20 * time.Millisecond: " (5) (6) 7", time.Second: " (4) (5) (6) 7"} {
		au, l := testAuthor()
		b, ct := au.basics, &controls{basics: au.basics}
		b.options.Rewind = rewind
		sp := &stepper{basics: b, outbox: au.outbox, controls: ct, rewinder: au.rewinder, author: au, predictor: &predictor{basics: b, controls: ct}}
		e := spawnPoint(t, au, Spawn{}, nil)
		// advance moves the point by one in each step, and lists the ticks with the replays in brackets.
		advance := func(ticks int) (stepped string) {
			b.clock.pass(b.clock.now+time.Duration(ticks)*b.clock.period, ticks)
			var s Step
			sp.steps(&s, func() bool {
				stepped += fmt.Sprintf(map[bool]string{false: " %d", true: " (%d)"}[s.Replay], s.Tick)
				assign(&e.value, pointAt(xOf(e.value)+1))
				return true
			})
			return stepped
		}
		advance(0)
		want(t, "the first ticks", advance(5), " 2 3 4 5 6")
		ct.takeInput(&l.inputs, 4, 0, [][]byte{{1}}, true)
		want(t, fmt.Sprint("the ticks after a late input, with a rewind of ", rewind), advance(1), ticks)
		want(t, "the place, with each tick counted once", xOf(e.value), 6)
		want(t, "the ticks after that", advance(1), " 8")
	}
}
