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
	last    time.Duration
	gaps    [8]time.Duration // the latest between bursts, newest first
	run     int              // calls so far in this burst
	longest int              // of recent bursts
	age     int              // bursts since one was that long
}

// note records a call. It returns how many more may follow at once, and the
// longest gap between calls that has lately come more than once.
func (r *rhythm) note(now, period time.Duration) (followers int, usualGap time.Duration) {
	gap := now - r.last
	if r.run == 0 {
		gap = period
	}
	r.last = now
	if gap < period/4 {
		r.run = min(r.run+1, maxBurst)
	} else {
		r.run = 1
		r.age++
		copy(r.gaps[1:], r.gaps[:])
		r.gaps[0] = gap
	}
	if r.run >= r.longest {
		r.longest, r.age = r.run, 0
	} else if r.age > burstMemory {
		r.longest--
		r.age = 0
	}
	var longestGap time.Duration
	for _, g := range r.gaps {
		usualGap = max(usualGap, min(g, longestGap))
		longestGap = max(longestGap, g)
	}
	return r.longest - r.run, usualGap
}
