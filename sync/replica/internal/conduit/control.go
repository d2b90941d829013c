package conduit

import (
	"math"
	"time"
)

const (
	// minRate, in bytes a second, keeps a game going and the measurements coming.
	minRate = 8 << 10
	// minRound is long enough for one sample to escape the jitter.
	minRound = 150 * time.Millisecond
	// maxQueue is the delay that counts as congestion, beyond the tick to which
	// a round trip is rounded.
	maxQueue = 25 * time.Millisecond
	// radioLoss is a share that a link may lose at any rate.
	radioLoss = 0.15
	// lossyRounds in a row are more than a burst or an outage spoils.
	lossyRounds = 3
	// After futileCuts in a row that left the delay as it was, the route is longer.
	futileCuts = 3
	// backOff is the share of what got through to go on with, so that the queue drains.
	backOff = 0.85

	unmeasured = time.Duration(math.MaxInt64)
)

type tally struct{ packets, lost float64 }

// round is the evidence for one decision.
type round struct {
	tally
	began time.Duration
	bytes int           // that arrived
	least time.Duration // of its round trips
}

// control sets the rate. It starts at the limit, which most links can bear.
type control struct {
	rate, limit float64
	from        int64 // earlier packets say nothing of the present rate
	round       round

	base, previous time.Duration // the least round trip on this route, and in the last round
	futile         int
	lossy          int // rounds in a row
	losses         tally
	calm           int // rounds in a row
}

func newControl(limit float64) control {
	return control{rate: limit, limit: limit, from: 2, base: unmeasured, round: round{least: unmeasured}}
}

func (c *control) timed(seq int64, trip time.Duration) {
	c.base = min(c.base, trip)
	if seq >= c.from {
		c.round.least = min(c.round.least, trip)
	}
}

func (c *control) settled(now time.Duration, seq int64, size int, lost bool) {
	r := &c.round
	if seq < c.from {
		r.began = now
		return
	}
	if r.packets++; lost {
		r.lost++
	} else {
		r.bytes += size
	}
}

// review ends the round if it is long enough. next is the first packet not yet sent.
func (c *control) review(now time.Duration, next int64, tick time.Duration) {
	r := c.round
	if now-r.began < max(minRound, 3*tick) || r.least == unmeasured {
		return
	}
	c.round = round{began: now, least: unmeasured}
	queued := r.least-c.base > maxQueue+tick
	draining := r.least < c.previous-maxQueue/4
	growing := r.least > c.previous+maxQueue
	c.previous = r.least
	if !queued || draining || growing {
		c.futile = 0
	}
	switch overrun := c.overrun(r.tally); {
	case queued && !overrun && c.futile == futileCuts:
		c.base = r.least
	case overrun || queued && !draining:
		through := float64(r.bytes) / (now - r.began).Seconds()
		c.rate = min(max(backOff*min(through, c.rate), minRate), c.limit)
		c.from, c.calm, c.lossy, c.losses = next, 0, 0, tally{}
		c.futile = min(c.futile+1, futileCuts)
	case !queued && c.lossy == 0:
		// Gently near the rate that was too much, then ever faster.
		c.calm = min(c.calm+1, 32)
		c.rate = min(c.rate*(1+float64(c.calm)/64), c.limit)
	}
}

// overrun reports whether loss has stayed above radioLoss by more than chance.
func (c *control) overrun(t tally) bool {
	if t.lost <= radioLoss*t.packets {
		c.lossy, c.losses = 0, tally{}
		return false
	}
	sum := &c.losses
	c.lossy++
	sum.packets += t.packets
	sum.lost += t.lost
	return c.lossy >= lossyRounds && sum.lost > radioLoss*sum.packets+math.Sqrt(sum.packets)
}
