package replica

import (
	"cmp"
	"math"
	"time"

	"github.com/tandem/tandem/internal/tokenwire"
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
	// Frames are uneven if the ticks drift so far from the clock. Steady ones drift by up to a half.
	unevenBy = 0.7
)

// ticker counts a world's ticks, and keeps them in step with those of the other peers.
type ticker struct {
	period   time.Duration
	rate     int // ticks a second
	interval int // ticks between sends
	kept     int // how many ticks of the past are kept for rewinding, aiming and drawing

	now, arrived  time.Duration // of the last Begin, and the last Receive
	tick, flushed int
	flushes       uint32
	played        int  // how many ticks the game was to simulate
	skipped       int  // the last tick that was skipped
	idle          bool // no tick has been played since then
	loan          loan

	stepping         bool // the game simulates through Steps, and not by Due
	stepped, guessed int  // the newest ticks that it has stepped, of our own entities and of predictions
	inStep           int  // the tick in which the game is stepping our own entities, or 0
}

func newTicker(rate int, o Options) *ticker {
	sends := cmp.Or(o.SendRate, rate)
	ck := &ticker{period: time.Second / time.Duration(rate), rate: rate, interval: max(1, (rate+sends/2)/sends), tick: 1}
	ck.kept = int(ck.ticks(o.Rewind+max(o.Lookback, o.DrawOffset))) + 3
	return ck
}

func (ck *ticker) ticks(d time.Duration) float64 { return float64(d) / float64(ck.period) }

func (ck *ticker) wholeTicks(d time.Duration) int { return int(ck.ticks(d) + 0.5) }

// behind is how many ticks a value must be simulated to be up to date. One that has not been
// replaced for a second has been at rest.
func (ck *ticker) behind(tick int) int {
	if ck.idle || ck.tick-tick > ck.rate {
		return 0
	}
	return max(0, ck.tick-tick)
}

// loan is the ticks that have been played early.
type loan struct {
	ticks int
	since time.Duration // when there were last none

	drift  float64       // how far the clock is ahead of our ticks, less the mean of that
	uneven time.Duration // until when our frames count as uneven
}

// framesAreEven reports whether our own frames have kept to the clock lately. If they have and we are behind all the
// same, the others are truly ahead, so the ticks played early are not left out later.
func (ck *ticker) framesAreEven(elapsed time.Duration, ticks int) bool {
	l := &ck.loan
	l.drift += ck.ticks(elapsed) - float64(ticks)
	l.drift -= l.drift / 16
	if math.Abs(l.drift) > unevenBy {
		l.drift, l.uneven = max(-1, min(l.drift, 1)), ck.now+2*loanTerm
	}
	return ck.now >= l.uneven
}

// pass moves the world on to a time, and by so many ticks less those that the game has played early.
func (ck *ticker) pass(now time.Duration, ticks int) (elapsed time.Duration) {
	elapsed = now - ck.now
	ck.now = now
	if ck.framesAreEven(elapsed, ticks) || ck.loan.ticks == 0 || ck.now-ck.loan.since > loanTerm {
		ck.loan.ticks, ck.loan.since = 0, ck.now
	}
	repaid := min(ticks, ck.loan.ticks)
	ck.loan.ticks -= repaid
	ck.tick += ticks - repaid
	ck.played += ticks - repaid
	ck.idle = ck.idle && ticks == 0
	return elapsed
}

// skip moves the world on by ticks that the game does not simulate.
func (ck *ticker) skip(ticks int) {
	if ticks > 0 {
		ck.tick += ticks
		ck.idle, ck.skipped = true, ck.tick
	}
}

func (ck *ticker) noteArrival(now time.Duration) { ck.arrived = now }
func (ck *ticker) noteFlush()                    { ck.flushed, ck.flushes = ck.tick, ck.flushes+1 }

// The stepper reports its progress here, so that the parts which it calls can read it.
func (ck *ticker) enterStep(tick int)     { ck.stepping, ck.inStep = true, tick }
func (ck *ticker) leaveStep()             { ck.inStep = 0 }
func (ck *ticker) finishOwn()             { ck.stepping, ck.stepped, ck.inStep = true, ck.tick, 0 }
func (ck *ticker) finishGuesses(tick int) { ck.guessed = tick }

// playedSoFar is played, less the ticks that are still to come in this call of Steps.
func (ck *ticker) playedSoFar() int { return ck.played - ck.tick + cmp.Or(ck.inStep, ck.tick) }

// noteTick notes the tick of a packet.
func (ck *ticker) noteTick(l *link, tick int) {
	if tick > l.tick {
		l.tick, l.heard = tick, ck.arrived
	}
}

// keepUp moves up to the tick of any peer that is ahead.
func (ck *ticker) keepUp(links []*link, host int) {
	for _, l := range links {
		ck.reach(l.tick)
		if l.Number == host {
			ck.tick = max(ck.tick, min(l.tick, tokenwire.MaxTick))
		}
		trip := l.RTT().Min()
		if l.ping.Known() { // the conduit's may date from a slower path, if only inputs have passed since
			trip = min(trip, l.ping.Min())
		}
		age := ck.now - l.heard
		// Where it should be by now is a guess, so being one tick short of that is no reason to move.
		if theirs := l.tick + int(ck.ticks(age+trip/2)); age < time.Second && theirs > ck.tick+1 && !ck.borrow(theirs-1) {
			ck.reach(theirs)
		}
	}
}

// borrow moves up to a tick by playing those before it early, and reports whether they were few enough.
func (ck *ticker) borrow(tick int) bool {
	ticks := max(0, tick-ck.tick)
	if ck.idle || ck.played == 0 || ck.loan.ticks+ticks > maxLoan {
		return false
	}
	ck.loan.ticks += ticks
	ck.tick += ticks
	ck.played += ticks
	return true
}

// reach moves up to a peer's tick. Beyond half of MaxTick it moves by at most a second, or any peer could use all the
// ticks up. Only the host's tick is followed further, in keepUp.
func (ck *ticker) reach(tick int) {
	if tick > ck.tick && !ck.borrow(tick) && tick <= max(tokenwire.MaxTick/2, ck.tick+ck.rate) {
		ck.tick = min(tick, tokenwire.MaxTick)
		ck.loan.ticks = 0
	}
}
