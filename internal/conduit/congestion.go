package conduit

import (
	"math"
	"time"
)

const (
	// minRate, in bytes a second, is enough to keep a game going and to measure the link.
	minRate = 8 << 10
	// minInterval is long enough for at least one round trip in it to be free of jitter.
	minInterval = 150 * time.Millisecond
	// maxQueue is the queueing delay that counts as congestion. One tick is allowed on top, since round trips are
	// measured in whole ticks.
	maxQueue = 25 * time.Millisecond
	// randomLoss is the share of packets that a link, such as Wi-Fi, may lose without being congested.
	randomLoss = 0.15
	// Loss must last for lossyIntervals in a row, so that one burst or outage does not cut the rate.
	lossyIntervals = 3
	// If futileCuts in a row have not lowered the delay, it comes from a longer route and not from a queue.
	futileCuts = 3
	// A cut sets the rate to backOff times the measured throughput, so that the queue drains.
	backOff = 0.85

	unmeasured = time.Duration(math.MaxInt64)
)

type tally struct{ packets, lost float64 }

// interval is what has been measured since the rate was last reviewed.
type interval struct {
	tally
	began time.Duration
	bytes int           // that arrived
	least time.Duration // of its round trips
}

// congestion sets the send rate from queueing delay and loss. It starts at the limit, which most links can bear.
type congestion struct {
	rate, limit float64
	from        int64 // the first packet sent since the last cut; earlier ones are not measured
	interval    interval

	base, previous time.Duration // the least round trip on this route, and in the last interval
	futile         int
	lossy          int // how many intervals in a row have had too much loss
	losses         tally
	calm           int // how many have had no congestion since the last cut
}

func newCongestion(limit float64) congestion {
	return congestion{rate: limit, limit: limit, from: 2, base: unmeasured, interval: interval{least: unmeasured}}
}

func (c *congestion) timed(seq int64, trip time.Duration) {
	c.base = min(c.base, trip)
	if seq >= c.from {
		c.interval.least = min(c.interval.least, trip)
	}
}

func (c *congestion) settled(now time.Duration, seq int64, size int, lost bool) {
	r := &c.interval
	if seq < c.from {
		r.began = now
		return
	}
	r.packets++
	if lost {
		r.lost++
	} else {
		r.bytes += size
	}
}

// review ends the interval if it is long enough, and adjusts the rate. next is the first packet not yet sent.
func (c *congestion) review(now time.Duration, next int64, tick time.Duration) {
	r := c.interval
	if now-r.began < max(minInterval, 3*tick) || r.least == unmeasured {
		return
	}
	c.interval = interval{began: now, least: unmeasured}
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
		// The rate rises slowly while it is near the one that was cut, and then ever faster.
		c.calm = min(c.calm+1, 32)
		c.rate = min(c.rate*(1+float64(c.calm)/64), c.limit)
	}
}

// overrun reports whether loss has stayed above randomLoss by more than chance.
func (c *congestion) overrun(t tally) bool {
	if t.lost <= randomLoss*t.packets {
		c.lossy, c.losses = 0, tally{}
		return false
	}
	sum := &c.losses
	c.lossy++
	sum.packets += t.packets
	sum.lost += t.lost
	return c.lossy >= lossyIntervals && sum.lost > randomLoss*sum.packets+math.Sqrt(sum.packets)
}
