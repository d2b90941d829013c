package uplink

import "time"

const (
	// reliefFor is how long less is sent after a flood. That hides whether there would be another.
	reliefFor = 10 * time.Second
	// drainSpacing is as long as the others will wait without doubting that we hear them.
	drainSpacing = 150 * time.Millisecond
	// A queue that outlasts futileAfter samples in spite of relief is not of our making. It may be a longer route.
	// One that also overflows is given floodFutileAfter, since a line that is left to its flood does not recover.
	futileAfter, floodFutileAfter = 30, 120
	// A flood that outlasts drainAfter samples is drained even if the others' packets are lost too. All may be flooded.
	drainAfter = 10
)

// relief answers a flood: what cannot wait has filled the line's queue, and overflows it. Every loss makes us repeat
// more, so a flood feeds itself, and would drown the messages that move the load elsewhere.
type relief struct {
	until    time.Duration
	draining bool
	queued   int // samples in a row
	flooded  int // which of those was the last with a flood
}

func (r *relief) take(now time.Duration, s signs) {
	r.queued++
	r.draining = false
	if s.flooded {
		r.flooded = r.queued
	}
	switch {
	case !s.queued:
		r.queued, r.flooded = 0, 0
	case r.queued > floodFutileAfter, r.queued-r.flooded > futileAfter:
		r.until = 0
	case s.flooded || r.queued >= fullAfter || now < r.until:
		r.until, r.draining = now+reliefFor, s.oneWay || s.flooded && r.queued > drainAfter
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
