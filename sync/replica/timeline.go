package replica

import (
	"math"
	"time"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

const (
	// The timeline stays behind the newest values by two sends, so that one may be lost, and by
	// so many times their jitter.
	jitterMargin = 3
	// It follows a change of that by running up to this much faster or slower, unless it is out
	// by more than snapAt.
	maxSlew, snapAt = 0.1, 250 * time.Millisecond
	// restAfter is the number of sends without news after which an entity is taken to have rested.
	restAfter = 8
	maxShown  = 256
)

// timeline is the moment, in another peer's ticks, at which its entities are drawn.
type timeline struct {
	known          bool
	offset, jitter float64 // our clock in ticks, less the tick in an arriving packet
	observed       time.Duration
	at             float64
}

func (w *World) ticks(d time.Duration) float64 { return float64(d) / float64(w.period) }

func (t *timeline) observe(w *World, tick int) {
	offset := w.ticks(w.arrived) - float64(tick)
	// After a silence the old estimate may be stale: the other game may have stood still.
	if miss := offset - t.offset; !t.known || w.arrived-t.observed > snapAt && math.Abs(miss) > w.ticks(snapAt)/4 {
		t.offset = offset
	} else {
		t.offset += miss / 16
		t.jitter += (math.Abs(miss) - t.jitter) / 16
	}
	if !t.known {
		t.at = math.Inf(-1)
	}
	t.known, t.observed = true, w.arrived
}

// advance moves the timeline on. It goes back only if the other game has stood still for a second,
// and by then holds nothing from before.
func (t *timeline) advance(w *World, interval int, elapsed time.Duration) {
	if !t.known {
		return
	}
	target := w.ticks(w.now) - t.offset - 2*float64(interval) - jitterMargin*t.jitter
	step := w.ticks(elapsed)
	switch miss := target - t.at - step; {
	case miss > w.ticks(snapAt) || miss < -w.ticks(time.Second):
		t.at = target
	case miss > -w.ticks(snapAt):
		t.at += step * (1 + max(-maxSlew, min(miss/8, maxSlew)))
	}
}

// drawnAt is an entity's moment. One that is sent more slowly is drawn further back.
func (e *entity) drawnAt() float64 {
	return e.from.timeline.at - 2*float64(max(0, e.every-e.from.interval))
}

// show keeps e's current value for drawing.
func (w *World) show(e *entity, resting bool) {
	h := &e.shown
	for at := e.drawnAt(); h.count > 2 && float64(h.at(1).Tick) <= at || h.count == maxShown; {
		h.dropOldest()
	}
	h.add(e.tick, 0, e.value)
	h.newest().resting = resting
}

// reshapeShown gives the values that are kept for drawing another shape. Components that are new
// have their first value all the way back.
func (e *entity) reshapeShown(to *shape, first codec.Value) {
	for i := range e.shown.count {
		var value codec.Value
		assign(&value, first)
		for kept := range (e.shape.components & to.components).all() {
			part := to.part(value, kept)
			assign(&part, e.shape.part(e.shown.at(i).Value, kept))
		}
		e.shown.at(i).Value = value
	}
}

// between returns the two values to blend for drawing e, and how far from the first.
func (w *World) between(e *entity) (from, to codec.Value, t float64, ok bool) {
	h, at := &e.shown, e.drawnAt()
	gap := float64(max(e.every, e.from.interval))
	if h.count == 1 {
		only := h.at(0)
		e.appeared = e.appeared || at >= float64(only.Tick)+gap
		return only.Value, only.Value, 0, e.appeared
	}
	e.appeared = true
	i := max(0, min(h.before(int(math.Floor(max(at, 0)))), h.count-2))
	a, b := h.at(i), h.at(i+1)
	begin, end := float64(a.Tick), float64(b.Tick)
	// Nothing is sent of an entity at rest, so it set off only just before b.
	if a.resting && e.shape.Smooth() || end-begin > restAfter*gap {
		begin = max(begin, end-gap)
	}
	if e.shape.Smooth() {
		at = min(at, end+w.ticks(max(0, w.options.Extrapolate)))
	} else {
		at = min(at, end)
	}
	return a.Value, b.Value, max(0, (at-begin)/(end-begin)), true
}
