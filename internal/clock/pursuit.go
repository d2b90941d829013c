package clock

import (
	"math"
	"time"
)

const (
	pursuitMemory = 8 // samples
	// A position this far from the estimate, several times running, means that the
	// host's schedule has moved. Jitter and reordering do not repeat like that.
	outlier, outlierRun = 100 * time.Millisecond, 3

	// leastMargin, in ticks, lets an input survive the loss of one packet.
	leastMargin = 1.25
	// Each late input adds a tick to the margin, up to maxPenalty. One tick is
	// forgiven in forgiveAfter.
	maxPenalty, forgiveAfter = 4, 4 * time.Second
	// resyncAfter is how many late reports in a row discard the estimate.
	resyncAfter = 30
)

// Pursuit tells a guest where to run so that its inputs reach a host just before
// the host needs them.
//
// It estimates the host's schedule against the guest's wall clock, which the guest's
// own corrections do not move. A correction therefore never feeds back into the
// measurement, however long the round trip.
type Pursuit struct {
	period   time.Duration
	offset   float64 // the position in an arriving packet, less our clock in ticks
	samples  int
	outliers int

	penalty   float64
	penalised time.Duration
	lateRun   int
}

// NewPursuit returns a Pursuit of a host whose ticks are this long.
func NewPursuit(period time.Duration) Pursuit { return Pursuit{period: period} }

func (p *Pursuit) ticks(d time.Duration) float64 { return float64(d) / float64(p.period) }

// Observe takes the host's position from a packet that has just arrived.
func (p *Pursuit) Observe(now time.Duration, position float64) {
	miss := position - p.ticks(now) - p.offset
	if p.samples > 0 && math.Abs(miss) > p.ticks(outlier) {
		p.outliers++
		if p.outliers < outlierRun {
			return
		}
		p.samples = 0
	}
	p.samples = min(p.samples+1, pursuitMemory)
	p.outliers = 0
	p.offset += miss / float64(p.samples)
}

// Forget discards the estimate, as when the host has stopped or changed.
func (p *Pursuit) Forget() { p.samples = 0 }

// Report takes the host's word on whether our newest input came in time.
func (p *Pursuit) Report(now time.Duration, late bool, link *RTT) {
	if !late {
		p.lateRun = 0
		return
	}
	p.lateRun++
	if p.lateRun%resyncAfter == 0 {
		p.Forget()
	}
	// For a while the host still reports on inputs made before the last penalty.
	if p.penalty == 0 || now-p.penalised > 2*link.Mean()+8*p.period {
		p.penalty, p.penalised = min(p.penaltyAt(now)+1, maxPenalty), now
	}
}

func (p *Pursuit) penaltyAt(now time.Duration) float64 {
	return max(0, p.penalty-float64(now-p.penalised)/float64(forgiveAfter))
}

// Heard is the position that a packet from the host would show if it arrived now.
func (p *Pursuit) Heard(now time.Duration) (position float64, known bool) {
	return p.offset + p.ticks(now), p.samples > 0
}

// Lead is how far beyond Heard an input must be for, if it is sent now, to be in
// time: the round trip, and a margin for jitter and loss.
func (p *Pursuit) Lead(now time.Duration, link *RTT) float64 {
	return p.ticks(link.Mean()+2*link.Jitter()) + leastMargin + p.penaltyAt(now)
}
