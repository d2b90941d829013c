package replica

import (
	"math"
	"time"

	"github.com/tandem/tandem/internal/custody"
)

// All worlds count ticks alike, and none holds anything from its future: a world that hears a later
// tick than its own moves up to it. A leap over ticks costs predictors a correction, and puts this world
// ahead, so that the others leap in turn. When frames come unevenly that would never end. So a world
// that is only a little behind borrows: it plays its next ticks early, and leaves them out when they come.

const (
	// maxLoan is in ticks. It covers a frame that is a tick late here and one that is a tick early there.
	maxLoan = 3
	// loanTerm is how long a world stays in debt before it accepts that the others' clocks are ahead.
	loanTerm = time.Second
	// Frames are uneven if the ticks stray so far from the clock. Steady ones stray by up to a half.
	unevenBy = 0.7
)

// loan is the ticks that have been played early.
type loan struct {
	ticks int
	since time.Duration // when there were last none

	drift  float64       // how far the clock is ahead of our ticks, less the mean of that
	uneven time.Duration // until when our frames count as that
}

// framesAreEven reports whether our own frames have kept to the clock lately. If we are behind even so, we
// would be again after repaying, so what we have borrowed is ours to keep.
func (w *World) framesAreEven(elapsed time.Duration, ticks int) bool {
	l := &w.loan
	l.drift += w.ticks(elapsed) - float64(ticks)
	if l.drift -= l.drift / 16; math.Abs(l.drift) > unevenBy {
		l.drift, l.uneven = max(-1, min(l.drift, 1)), w.now+2*loanTerm
	}
	return w.now >= l.uneven
}

// pass moves the world on by ticks that the game is to simulate, less those that it has already.
func (w *World) pass(elapsed time.Duration, ticks int) {
	if w.framesAreEven(elapsed, ticks) || w.loan.ticks == 0 || w.now-w.loan.since > loanTerm {
		w.loan.ticks, w.loan.since = 0, w.now
	}
	repaid := min(ticks, w.loan.ticks)
	w.loan.ticks -= repaid
	w.tick += ticks - repaid
	w.played += ticks - repaid
	w.idle = w.idle && ticks == 0
}

// hear notes the tick of a packet.
func (w *World) hear(l *link, tick int) {
	if tick > l.tick {
		l.tick, l.heard = tick, w.arrived
	}
}

// keepUp moves up to the tick of any peer that is ahead.
func (w *World) keepUp() {
	for _, l := range w.links {
		w.reach(l.tick)
		if l.Number == w.host {
			w.tick = max(w.tick, min(l.tick, custody.MaxTick))
		}
		trip := l.RTT().Min()
		if l.ping.Known() { // the conduit's may date from a slower path, if only inputs have passed since
			trip = min(trip, l.ping.Min())
		}
		age := w.now - l.heard
		// Where it should be by now is a guess, so being one tick short of that is no reason to move.
		if theirs := l.tick + int(w.ticks(age+trip/2)); age < time.Second && theirs > w.tick+1 && !w.borrow(theirs-1) {
			w.reach(theirs)
		}
	}
}

// borrow moves up to a tick by playing those before it early, and reports whether they were few enough.
func (w *World) borrow(tick int) bool {
	ticks := max(0, tick-w.tick)
	if w.idle || w.played == 0 || w.loan.ticks+ticks > maxLoan {
		return false
	}
	w.loan.ticks += ticks
	w.tick += ticks
	w.played += ticks
	return true
}

// reach moves up to a tick. Only the host's word takes us far into the second half of them, or any peer
// could use them all up.
func (w *World) reach(tick int) {
	if tick > w.tick && !w.borrow(tick) && tick <= max(custody.MaxTick/2, w.tick+w.rate) {
		w.tick, w.loan.ticks = min(tick, custody.MaxTick), 0
	}
}
