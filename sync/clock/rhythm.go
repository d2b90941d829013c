package clock

import "time"

const (
	maxBurst    = 16 // calls; a longer run is simply a game that polls
	burstMemory = 32 // bursts after which an unusually long one is forgotten
)

// rhythm learns how a game calls. An engine with a fixed update calls several
// times back to back and then draws; each of those calls brings an input, so
// the first must leave ticks for the rest.
type rhythm struct {
	last, gap time.Duration
	run       int // calls so far in this burst
	longest   int // of recent bursts
	age       int // bursts since one was that long
}

// note records a call. It returns how many more may follow at once, and the
// shorter of the last two gaps between calls.
func (r *rhythm) note(now, period time.Duration) (followers int, usualGap time.Duration) {
	gap := now - r.last
	if r.run == 0 {
		gap = period
	}
	usualGap = min(gap, r.gap)
	r.last, r.gap = now, gap

	if gap < period/4 {
		r.run = min(r.run+1, maxBurst)
	} else {
		r.run = 1
		r.age++
	}
	if r.run >= r.longest {
		r.longest, r.age = r.run, 0
	} else if r.age > burstMemory {
		r.longest, r.age = r.longest-1, 0
	}
	return r.longest - r.run, usualGap
}
