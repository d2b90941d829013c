package clock

import (
	"math"
	"time"
)

const (
	// slack is how early or late, in ticks, a call may be and still get its
	// usual share. Above one half, so that a game locked to its display does
	// not flutter between no tick and two.
	slack = 0.75
	// forgetAfter is the backlog beyond which the game counts as frozen. The
	// others have stalled by then, so racing through it would only stall us.
	forgetAfter = 250 * time.Millisecond
	// A game that is always that slow is not frozen, up to this gap between calls.
	slowestGame = time.Second

	// maxStretch is the most by which a tick is lengthened or shortened.
	maxStretch = 0.05
	// gain is the stretch for one tick of lead. With both sides steering, it
	// halves a lead in 17 ticks and does not ring at round trips up to 30.
	gain = 0.02
	// The drift term learns a steady difference between two clocks. It leaks,
	// so that noise cannot add up to a common change of speed.
	driftGain, driftLeak, maxDrift = 0.0002, 0.0005, 0.02
)

// Pacer schedules ticks. On each call of the game, ask [Pacer.Due], and then
// account for every tick that it gave with [Pacer.Take] or [Pacer.Skip].
type Pacer struct {
	period         time.Duration
	tick           int           // the next one
	due            time.Duration // its time
	stretch, drift float64
	calls          rhythm
	usualGap       time.Duration // between them
	habit          int           // ticks that the last call was given
}

// NewPacer returns a pacer whose tick number first falls due at the given time.
func NewPacer(ticksPerSecond, first int, at time.Duration) Pacer {
	return Pacer{period: time.Second / time.Duration(ticksPerSecond), tick: first, due: at}
}

// Period is the length of an unstretched tick.
func (p *Pacer) Period() time.Duration { return p.period }

// Position is where the schedule stands now, in ticks and fractions of one.
func (p *Pacer) Position(now time.Duration) float64 { return float64(p.tick) + p.late(now) }

func (p *Pacer) late(now time.Duration) float64 { return float64(now-p.due) / float64(p.period) }

// Fraction is how far it is from the moment at which the last tick could first be run to that of the next, from 0 to 1.
func (p *Pacer) Fraction(now time.Duration) float64 { return max(0, min(p.late(now)+slack+1, 1)) }

// Overdue reports whether the game has been away for so long that the next call
// will give up the ticks that it missed. Position means nothing until then.
func (p *Pacer) Overdue(now time.Duration) bool {
	return now-p.due > max(forgetAfter, 3*p.period, min(2*p.usualGap, slowestGame))
}

// Due returns how many ticks a call that comes now should run: none if it is
// early, several if the game calls less often than it ticks.
func (p *Pacer) Due(now time.Duration) int {
	var followers int
	followers, p.usualGap = p.calls.note(now, p.period)
	if p.Overdue(now) {
		p.due = now
	}
	late := p.late(now)
	if late < -slack {
		return 0
	}
	most := int(late+slack) + 1
	least := int(math.Ceil(late-slack)) + 1 - followers
	// One long gap is a hitch, and is made up over several calls.
	limit := int(min(p.usualGap, slowestGame)/p.period) + 2
	p.habit = max(1, min(max(p.habit, least), most, limit))
	return p.habit
}

// Take records that a tick has been run.
func (p *Pacer) Take() {
	p.tick++
	p.due += p.period + time.Duration(float64(p.period)*p.stretch)
}

// Skip records that a tick could not be run. Its time is not made up.
func (p *Pacer) Skip() { p.due += p.period }

// Tick is the number of the next tick.
func (p *Pacer) Tick() int { return p.tick }

// Seek renumbers the next tick, after ticks were run beyond those that were due.
func (p *Pacer) Seek(tick int) { p.tick = tick }

// Next is how long from now the next call should come.
func (p *Pacer) Next(now time.Duration) time.Duration { return max(p.due-now, p.period/2) }

// Steer sets the stretch of the coming tick from our lead over the others.
// Call it once a tick.
func (p *Pacer) Steer(lead float64) {
	// A large lead comes from a stall or a late start, and says nothing of drift.
	if math.Abs(lead) < 1 {
		p.drift = clamp(p.drift*(1-driftLeak)+lead*driftGain, maxDrift)
	}
	p.stretch = clamp(lead*gain+p.drift, maxStretch)
}

func clamp(x, limit float64) float64 { return max(-limit, min(x, limit)) }
