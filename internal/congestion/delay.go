package congestion

import (
	"cmp"
	"time"
)

// target is the queue that a window aims to stay under, and mostJitter the most that is put down to jitter on top.
const target, mostJitter = 20 * time.Millisecond, 25 * time.Millisecond

// These are for how many samples a route counts as reordering, after a receipt or any other packet has been overtaken.
// Packets are many more, and a rare one says little.
const receiptProof, packetProof = 64, 8

// delay parts round trips into the route's own and the queue.
type delay struct {
	samples            int // up to the 16 that jitter is smoothed over
	last, mean, jitter time.Duration
	least, trough      time.Duration // of the mean: ever, and since the last cut
	base               time.Duration // the round trip with an empty queue
	// reordering counts down the samples for which the route is known to reorder. No queue does that, so more
	// of the delay is then put down to jitter.
	reordering int
}

func (d *delay) known() bool { return d.samples > 0 }

func (d *delay) add(trip time.Duration) {
	if !d.known() {
		base := min(cmp.Or(d.base, trip), trip)
		*d = delay{last: trip, mean: trip, least: base, trough: base, base: base}
	}
	d.samples = min(d.samples+1, 16)
	d.reordering = max(d.reordering-1, 0)
	most := mostJitter
	if d.reordering > 0 {
		most *= 2
	}
	d.jitter += (min((trip-d.last).Abs(), most) - d.jitter) / time.Duration(max(d.samples, 4))
	// The mean comes down from a spike as fast as the samples do.
	d.last = trip
	d.mean = min(d.mean+(trip-d.mean)/4, trip+2*(target+mostJitter))
	d.least = min(d.least, d.mean)
	d.trough = min(d.trough, d.mean)
	d.base = min(d.base, d.mean)
}

// overtaken notes that something has come after a later one, which is proof of reordering for so many samples.
func (d *delay) overtaken(samples int) { d.reordering = min(d.reordering+samples, receiptProof) }

// rebase is called at each cut. The cut before has emptied the queue, so the trough since then is the route's own
// round trip. If that is above the least ever, the least was luck with the jitter, and the base rises a little.
func (d *delay) rebase() { d.base, d.trough = min(d.trough, d.least+2*d.jitter), d.mean }

// accept makes a queue part of the base.
func (d *delay) accept(queue time.Duration) {
	d.base += queue
	d.least, d.trough = d.base, d.base
}

// beyond is how much of a round trip is queue. Jitter has made the base less than the usual mean, by up to twice itself.
func (d *delay) beyond(trip time.Duration) time.Duration {
	jitter := 2 * d.jitter
	if d.reordering == 0 {
		jitter = min(jitter, mostJitter)
	}
	return max(trip-d.base-jitter, 0)
}

// queue returns what it is at least and at most, by the last sample and the mean. One of them may be a
// single late receipt, and the other out of date.
func (d *delay) queue() (least, most time.Duration) {
	return d.beyond(min(d.last, d.mean)), d.beyond(max(d.last, d.mean))
}

// trip is the round trip with the queue, in seconds.
func (d *delay) trip() float64 { return (max(d.last, d.mean) + time.Millisecond).Seconds() }

// carried is the part of what is in flight that is not in the queue.
func (d *delay) carried() float64 { return d.least.Seconds() / d.trip() }
