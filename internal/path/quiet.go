package path

import (
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// restAfter lets a quiet link finish the trial of a route after its last payload.
const restAfter = time.Second

// SetQuiet lets a link rest while neither side sends on it: it then answers, but
// sends no probe or punch of its own. Its Route stays as it was, and Heard stands
// still. The first payload wakes it, and takes every route, since holes may have
// closed meanwhile. Without a link, the call does nothing.
func (r *Router) SetQuiet(now time.Duration, id wire.ID, quiet bool) {
	l := r.byID[id]
	if l == nil {
		return
	}
	if !quiet && l.resting(now) {
		l.wakeUp(now)
	}
	l.quiet = quiet
	r.wake(now)
}

func (l *link) resting(now time.Duration) bool { return l.quiet && now-l.used >= restAfter }

// use notes a payload in either direction.
func (l *link) use(now time.Duration) {
	if l.resting(now) {
		l.wakeUp(now)
	}
	l.used = now
}

func (l *link) wakeUp(now time.Duration) {
	l.theyHear, l.began, l.sure = 0, now, now
	if l.search.worked() { // a search that has failed would fail again
		l.holes.restart()
		l.search.restart(now)
	}
	l.r.wake(now)
}

// awake counts the links that send probes.
func (r *Router) awake(now time.Duration) (n int) {
	for _, l := range r.links {
		if !l.resting(now) {
			n++
		}
	}
	return n
}
