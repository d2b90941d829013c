package congestion

import "time"

const (
	// headroom is how many times what it uses a window may grow to, so that steady traffic is not held up by
	// a burst or by lost receipts.
	headroom = 4
	// After calmAfter round trips without a queue, a window grows faster and faster, up to mostGain of itself in
	// each. Near a size that has overrun the link, it grows by waryGain, since loss is slow to show.
	calmAfter, mostGain, waryGain = 3, 0.3, 0.015
	// The size that last met a queue is approached slowly, until there has been none for fullFor. Otherwise a long
	// route would take half a minute to get over a cut for a spike of delay.
	fullFor = 2 * time.Second
	// A queue that lasts for so long while a window is at its least is not ours. It is someone else's download, or a
	// longer route, and from then on counts as part of the base.
	foreignAfter = time.Second
)

// growth is how fast a window may grow.
type growth struct {
	starting bool          // it doubles in each round trip
	full     float64       // the size at which it last met a queue
	calm     float64       // round trips that it has gone without a queue since that size ceased to count
	queued   time.Duration // when it last met any
	wary     float64       // the size up to which it grows by waryGain only, or 0
}

// untried is a window as it was before a trial of its loss, to go back to if the cuts cure nothing.
type untried struct {
	size   float64
	growth growth
}

// adjust follows a receipt that has taken so many bytes out of flight. Unless it is fresh, it tells of a time before
// the last cut.
func (w *Window) adjust(now time.Duration, bytes float64, fresh bool) {
	sure, likely := w.delay.queue()
	part := min(bytes/w.size, 1) // of a round trip
	verdict := w.loss.judge(w.delay.jitter, 2*w.leastRate(now))
	if verdict == overrun && w.loss.cuts == 1 {
		w.untried = untried{w.size, w.growth}
	} else if verdict == futile && w.untried.size > w.size {
		w.size, w.growth = w.untried.size, w.untried.growth
	}
	w.starting = w.starting && sure < target/2 && likely < target
	if sure >= target/2 {
		w.queued = now
	}
	w.calm += part
	if sure >= target/2 || w.size < w.full && now-w.queued < fullFor {
		w.calm = 0
	}
	if w.size > w.wary {
		w.wary = 0
	}
	switch {
	case sure > target && fresh:
		w.uplink.relieve(now, w, w.delay.carried())
	case verdict == overrun:
		if w.wary > 0 || w.loss.cuts > 1 { // one alone may be for a burst of loss
			w.wary = 1.25 * w.used()
		}
		w.cut(w.used() * cutBy(1-w.loss.last))
	case w.size < headroom*float64(w.peak) && sure <= target && !w.loss.suspected() && !w.stream.held:
		w.size += part * (w.size*w.gain(likely) + step*w.uplink.share(now))
	}
	w.peak -= int64(part * float64(w.peak) / 8)
	least := w.least(now)
	w.size = min(max(w.size, least), mostSize)
	if sure <= target || w.size > least {
		w.blamed = now
	} else if now-w.blamed >= foreignAfter {
		w.delay.accept(sure)
		w.blamed = now
	}
}

// gain is the part of itself by which the window grows in a round trip.
func (w *Window) gain(queue time.Duration) float64 {
	switch {
	case w.starting:
		return 1
	case w.wary > 0:
		return waryGain
	}
	// Even on a link that is full already, this adds only a third of the queue that is still allowed.
	safe := min((target-queue).Seconds()/3/w.delay.trip(), 1)
	return max(safe, min((w.calm-calmAfter)/16, mostGain), 0)
}

// least is the size below which no cut goes.
func (w *Window) least(now time.Duration) float64 {
	return max(w.leastRate(now)*min(w.delay.trip(), 1), leastSize)
}

// leastRate is the bytes a second that the window keeps whatever else is on the line.
func (w *Window) leastRate(now time.Duration) float64 {
	return max(leastRate*w.uplink.share(now), leastLinkRate)
}

// used is how much of its size the window has lately needed.
func (w *Window) used() float64 { return min(w.size, float64(w.peak)) }

// cutBy is a little less than the part of its load that a link has carried, and at least half.
func cutBy(carried float64) float64 { return max(0.95*carried, 0.5) }

// cut sets a smaller size, and waits for its effect.
func (w *Window) cut(size float64) {
	w.delay.rebase()
	w.size = max(size, leastSize)
	w.starting = false
	w.calm = 0
	w.cutAt = w.sent
	w.loss.sample = sample{}
}
