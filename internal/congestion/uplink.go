package congestion

import (
	"cmp"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
)

// Uplink is what a peer's windows share. The zero value has none.
type Uplink struct {
	windows []*Window
	pacer   pacer
	behind  []*Window // scratch for relieve
}

// Open adds the window of a new link.
func (u *Uplink) Open() *Window {
	w := &Window{uplink: u, lastSent: clock.LongAgo}
	w.Restart()
	u.windows = append(u.windows, w)
	return w
}

// Close removes a link's window.
func (u *Uplink) Close(w *Window) {
	u.windows = slices.DeleteFunc(u.windows, func(other *Window) bool { return other == w })
}

// busy counts the windows that are in use, but for one.
func (u *Uplink) busy(now time.Duration, but *Window) (count int) {
	for _, w := range u.windows {
		if w != but && !w.idle(now) {
			count++
		}
	}
	return count
}

// share is one link's part of what all that are in use have between them.
func (u *Uplink) share(now time.Duration) float64 { return 1 / float64(max(u.busy(now, nil), 1)) }

func (u *Uplink) earn(now time.Duration) {
	pace := 0.0
	for _, w := range u.windows {
		pace += w.pace(now)
	}
	u.pacer.earn(now, pace, pace*mostSaved.Seconds())
}

// relieve answers a queue that one window has met. Those that see it too are behind the same bottleneck, which has
// carried only a part of their load. They are cut together, from the fastest down, which leaves them equal.
func (u *Uplink) relieve(now time.Duration, met *Window, carried float64) {
	rate := func(w *Window) float64 { return w.used() / w.delay.trip() }
	total := 0.0
	u.behind = u.behind[:0]
	for _, w := range u.windows {
		// Less than its jitter is no sign, or among many jittery links each false alarm would cut them all.
		if w == met || w.Rate(now) > 0 && w.Queue() >= max(met.Queue()/3, w.delay.jitter) {
			u.behind = append(u.behind, w)
			total += rate(w)
		}
	}
	slices.SortStableFunc(u.behind, func(a, b *Window) int { return cmp.Compare(rate(a), rate(b)) })
	total *= cutBy(carried)
	for i, w := range u.behind {
		if level := total / float64(len(u.behind)-i); rate(w) > level {
			w.full, w.untried = w.used(), untried{}
			w.cut(level * w.delay.trip())
		}
		total -= rate(w)
		w.cutAt = w.sent
	}
}

// Rate is the bytes a second that the links in use may send together, or 0 if none has been measured.
func (u *Uplink) Rate(now time.Duration) (rate int) {
	for _, w := range u.windows {
		rate += w.Rate(now)
	}
	return rate
}
