package replica

import (
	"math"
	"time"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

const (
	// restAfter is the number of sends without news after which an entity that is not smooth is taken to have rested.
	restAfter = 8
	maxShown  = 512
)

// show keeps a value of a copy for drawing.
func (w *World) show(e *entity, s codec.Sample) {
	h := &e.shown
	// Two lie behind the moment, to tell whether the entity rested then.
	at := e.group.drawnAt()
	if w.inUse {
		at = min(at, float64(w.tick-w.memory()))
	}
	for h.count > 3 && float64(h.at(2).Tick) <= at || h.count == maxShown {
		h.dropOldest()
	}
	if h.count == 0 || s.Tick > h.at(0).Tick {
		h.add(s.Tick, 0, s.Value)
	}
}

// resting reports whether a sample is the first, or equals the one before.
func (h *history) resting(i int) bool { return i == 0 || equal(h.at(i-1).Value, h.at(i).Value) }

// reshapeCopy gives a copy other components, and tells the game.
func (w *World) reshapeCopy(e *entity, to *shape, first codec.Value) {
	if e.shape.components == to.components {
		return
	}
	w.noteComponents(e, Removed, e.shape.components&^to.components)
	w.noteComponents(e, Added, to.components&^e.shape.components)
	e.refit(to, first)
	if e.change != nil && e.guess != nil {
		e.guess.refit(to, first)
	}
}

// between returns the two values to blend for drawing a copy, and how far from the first.
func (w *World) between(e *entity, at float64) (from, to codec.Value, t float64, ok bool) {
	h := &e.shown
	gap := float64(max(e.group.every, e.group.cadence))
	if h.count == 0 {
		return e.value, e.value, 0, true
	}
	if h.count == 1 {
		only := h.at(0)
		e.appeared = e.appeared || at >= float64(only.Tick)+gap
		return only.Value, only.Value, 0, e.appeared
	}
	e.appeared = true
	i := max(0, min(h.before(int(math.Floor(max(at, 0)))), h.count-2))
	a, b := h.at(i), h.at(i+1)
	begin, end := float64(a.Tick), float64(b.Tick)
	// Nothing is sent of an entity at rest, so it set off only just before b. A smooth one says that it
	// rests by repeating its value, and any other gap in it is loss.
	rested := end-begin > restAfter*gap
	if e.shape.Smooth() {
		rested = end-begin > gap && h.resting(i)
	}
	if rested {
		begin = end - gap
	}
	if e.shape.Smooth() && !e.group.over {
		at = min(at, end+w.ticks(max(0, w.options.Extrapolate)))
	} else {
		at = min(at, end)
	}
	return a.Value, b.Value, max(0, (at-begin)/(end-begin)), true
}

// recalled is between, for an entity that we step and that has been stepped up to newest.
func (e *entity) recalled(at float64, newest int) (from, to codec.Value, t float64) {
	tick := min(int(math.Floor(at)), newest-1)
	if from, to = e.valueAt(tick), e.value; tick+1 < newest {
		to = e.valueAt(tick + 1)
	}
	return from, to, at - float64(tick)
}

// present is the moment to draw what we step, in ticks from the newest.
func (w *World) present() float64 { return w.phase - w.ticks(w.options.DrawOffset) }

// keepPhase follows how far the time is beyond the last tick. A game that draws faster than it ticks
// gets each tick a little late, by a varying amount, so the least delay counts as none.
func (w *World) keepPhase(elapsed time.Duration, ticks int) {
	if w.phase += w.ticks(elapsed) - float64(ticks); ticks > 0 {
		w.phase -= w.phase / 32
	}
	if w.phase = max(0, min(w.phase, 1.5)); w.idle {
		w.phase = 0
	}
}

// fade hides a jump. What is drawn is offset by the way from is to was, which shrinks to nothing.
type fade struct {
	shape   *shape // nil for none
	was, is codec.Value
	since   time.Duration
	pending bool // is will be whatever is next drawn
}

// left is how much of the offset remains.
func (f *fade) left(w *World, s *shape) float64 {
	if f.shape != s || w.options.Smoothing < 0 {
		return 0
	}
	return max(0, 1-float64(w.now-f.since+w.period)/float64(w.options.Smoothing))
}

// picture is between, for any entity, and with its fade. The values are valid until the next call.
func (w *World) picture(e *entity) (from, to codec.Value, t float64, ok bool) {
	shown := e.current()
	if shown == nil {
		return from, to, 0, false
	}
	switch from, to, ok = shown.value, shown.value, true; {
	case shown.group.guess:
		from, to, t = shown.recalled(float64(shown.played)+w.present(), shown.played)
	case shown.ours() && w.inUse:
		from, to, t = shown.recalled(float64(w.stepped)+w.present(), w.stepped)
	case !shown.ours() && (e.change == nil || e.mode != Raw):
		from, to, t, ok = w.between(e, e.group.drawnAt())
	}
	if !ok || e.change == nil {
		return from, to, t, ok
	}
	f := &e.fade
	left := f.left(w, shown.shape)
	if left == 0 {
		return from, to, t, true
	}
	if f.pending {
		f.pending = false
		blend(&f.is, shown.shape, from, to, t)
	}
	for i, v := range [...]codec.Value{from, to} {
		assign(&w.canvas[i], v)
		shown.shape.Shift(w.canvas[i], f.is, f.was, left)
	}
	return w.canvas[0], w.canvas[1], t, true
}

func blend(dst *codec.Value, s *shape, from, to codec.Value, t float64) {
	assign(dst, from)
	s.Shift(*dst, from, to, t)
}

// startFade is called before an entity jumps. It is then drawn on from where it is now.
func (w *World) startFade(e *entity) {
	if from, to, t, ok := w.picture(e); ok {
		f, s := &e.changing().fade, e.current().shape
		blend(&f.was, s, from, to, t)
		f.shape, f.since, f.pending = s, w.now, true
	}
}

// nudge adds to an entity's fade, for a jump from one value to another.
func (w *World) nudge(e *entity, was, is codec.Value) {
	f := &e.changing().fade
	assign(&w.canvas[0], was)
	if left := f.left(w, e.shape); left > 0 && !f.pending {
		e.shape.Shift(w.canvas[0], f.is, f.was, left)
	}
	assign(&f.was, w.canvas[0])
	assign(&f.is, is)
	f.shape, f.since, f.pending = e.shape, w.now, false
}
