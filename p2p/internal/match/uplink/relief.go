package uplink

import "time"

const (
	// reliefFor is how long less is sent after a flood. That hides whether there would be another.
	reliefFor = 10 * time.Second
	// drainSpacing is as long as the others will wait without doubting that we hear them.
	drainSpacing = 150 * time.Millisecond
	// A queue that outlasts futileAfter samples in spite of relief is not of our making. It may be a longer route.
	futileAfter = 30
)

// relief answers a flood: what cannot wait has filled the line's queue, and overflows it. Every loss makes us repeat
// more, so a flood feeds itself, and would drown the messages that move the load elsewhere.
type relief struct {
	until    time.Duration
	draining bool
	queued   int // samples in a row
}

func (r *relief) take(now time.Duration, s signs) {
	r.queued++
	r.draining = false
	switch {
	case !s.queued:
		r.queued = 0
	case r.queued > futileAfter:
		r.until = 0
	case s.flooded || r.queued >= fullAfter || now < r.until:
		r.until, r.draining = now+reliefFor, s.oneWay
	}
}

// Overloaded reports whether our own line seems to be what delays and loses packets, so that none is worth sending twice.
func (m *Meter) Overloaded(now time.Duration) bool {
	return m.relief.queued > 0 || now < m.relief.until
}

// Spacing is the least time between our packets of inputs to one peer. It is 0 unless the line has been flooded.
func (m *Meter) Spacing(now time.Duration) time.Duration {
	switch {
	case now >= m.relief.until:
		return 0
	case m.relief.draining:
		return drainSpacing
	}
	return min(m.room.Period*5/2, drainSpacing)
}
