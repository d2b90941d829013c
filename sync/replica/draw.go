package replica

import (
	"math"
	"slices"
	"time"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

const (
	// restAfter is the number of sends without news after which an entity that is not smooth is taken to have rested.
	restAfter = 8
	maxShown  = 512
)

// drawing decides what the game is shown of each entity: at which moment, blended from which values, and
// for how long after it has gone.
type drawing struct {
	basics

	interest  Interest // ours
	phase     float64  // how far the time is beyond the last tick, in ticks
	gliding   []*group // from one timeline to another
	lingering lingering
	undrawn   undrawn
	stage     *Stage         // nil unless the world plays a replay
	canvas    [2]codec.Value // what picture returns
}

// advance moves all that is drawn on by the time since the last Begin.
func (dr *drawing) advance(elapsed time.Duration) {
	for _, l := range dr.peers.links {
		l.timeline.advance(dr.clock, l.interval, elapsed, dr.options.DrawOffset)
	}
	dr.glideOn(elapsed)
	dr.playOut(elapsed)
	dr.releaseEvents()
}

// show keeps a value of a copy for drawing.
func (dr *drawing) show(e *entity, s codec.Sample) {
	h := &e.shown
	// Two samples before the drawn moment are kept, to tell whether the entity was at rest then.
	at := e.group.drawnAt()
	if dr.clock.stepping {
		at = min(at, float64(dr.clock.tick-dr.clock.kept))
	}
	for h.count > 3 && float64(h.at(2).Tick) <= at || h.count == maxShown {
		h.dropOldest()
	}
	if h.count == 0 || s.Tick > h.at(0).Tick {
		h.add(s.Tick, 0, s.Value)
	}
}

// showResting says that a copy has come to rest at its newest value, though that has come only once.
func (dr *drawing) showResting(e *entity) {
	if h := &e.shown; h.count > 0 && !h.resting(h.count-1) {
		dr.show(e, codec.Sample{Tick: e.tick - 1, Value: e.value})
	}
}

// resting reports whether the entity stood still at a sample: that is the first, or equals the one before.
func (h *history) resting(i int) bool { return i == 0 || equal(h.at(i-1).Value, h.at(i).Value) }

// between returns the two values to blend for drawing a copy, and how far from the first.
func (dr *drawing) between(e *entity, at float64) (from, to codec.Value, t float64, ok bool) {
	h := &e.shown
	gap := float64(max(e.group.every, e.group.cadence, e.group.farEvery))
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
	if jump := e.jumpBetween(a.Tick, b.Tick); jump != 0 {
		if at >= float64(jump) {
			a = b
		}
		return a.Value, a.Value, 0, true
	}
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
		at = min(at, end+dr.clock.ticks(max(0, dr.options.Extrapolate)))
	} else {
		at = min(at, end)
	}
	return a.Value, b.Value, max(0, (at-begin)/(end-begin)), true
}

// recalled returns the two values to blend, as between does, for an entity that we have stepped up to newest.
func (e *entity) recalled(at float64, newest int) (from, to codec.Value, t float64) {
	tick := min(int(math.Floor(at)), newest-1)
	from = e.valueAt(tick)
	to = e.value
	if tick+1 < newest {
		to = e.valueAt(tick + 1)
	}
	t = at - float64(tick)
	switch {
	case e.jumpBetween(tick, tick+1) == 0:
	case t < 1:
		to = from
	default:
		from = to
	}
	return from, to, t
}

// present is the moment to draw what we step, in ticks from the newest.
func (dr *drawing) present() float64 { return dr.phase - dr.clock.ticks(dr.options.DrawOffset) }

// keepPhase follows how far the time is beyond the last tick. A game that draws faster than it ticks
// gets each tick a little late, by a varying amount, so the least delay counts as none.
func (dr *drawing) keepPhase(elapsed time.Duration, ticks int) {
	dr.phase += dr.clock.ticks(elapsed) - float64(ticks)
	if ticks > 0 {
		dr.phase -= dr.phase / 32
	}
	dr.phase = max(0, min(dr.phase, 1.5))
	if dr.clock.idle {
		dr.phase = 0
	}
}

// fade smooths a jump from the value was to the value is. Their difference is added to what is drawn, and shrinks to
// nothing over Options.Smoothing.
type fade struct {
	shape   *shape // nil for none
	was, is codec.Value
	since   time.Duration
	pending bool // the field is has yet to be set, from the next value that is drawn
}

// fadeLeft is how much of a fade's offset remains.
func (dr *drawing) fadeLeft(f *fade, s *shape) float64 {
	if f.shape != s || dr.options.Smoothing < 0 {
		return 0
	}
	return max(0, 1-float64(dr.clock.now-f.since+dr.clock.period)/float64(dr.options.Smoothing))
}

// picture returns the two values to blend for any entity, with its fade applied. They are valid until the next call.
func (dr *drawing) picture(e *entity) (from, to codec.Value, t float64, ok bool) {
	shown := e.current()
	if shown == nil {
		return from, to, 0, false
	}
	if a := dr.stage.actorOf(e); a != nil {
		return dr.stage.picture(a)
	}
	from, to, ok = shown.value, shown.value, true
	switch {
	case shown.group.guess:
		from, to, t = shown.recalled(float64(shown.played)+dr.present(), shown.played)
	case shown.ours() && dr.clock.stepping:
		from, to, t = shown.recalled(float64(dr.clock.stepped)+dr.present(), dr.clock.stepped)
	case !shown.ours() && (e.change == nil || e.mode != Raw):
		from, to, t, ok = dr.between(e, e.group.drawnAt())
	}
	if !ok || e.change == nil {
		return from, to, t, ok
	}
	f := &e.fade
	left := dr.fadeLeft(f, shown.shape)
	if left == 0 {
		return from, to, t, true
	}
	if f.pending {
		f.pending = false
		blend(&f.is, shown.shape, from, to, t)
	}
	for i, v := range [...]codec.Value{from, to} {
		assign(&dr.canvas[i], v)
		shown.shape.Shift(dr.canvas[i], f.is, f.was, left)
	}
	return dr.canvas[0], dr.canvas[1], t, true
}

func blend(dst *codec.Value, s *shape, from, to codec.Value, t float64) {
	assign(dst, from)
	s.Shift(*dst, from, to, t)
}

// startFade is called before an entity jumps. It is then drawn on from where it is now, unless a teleport is between.
func (dr *drawing) startFade(e *entity) {
	if e.snapsFromDraft() || e.jumpAhead() {
		e.stopFade()
		return
	}
	if from, to, t, ok := dr.picture(e); ok {
		f, s := &e.changing().fade, e.current().shape
		blend(&f.was, s, from, to, t)
		f.shape, f.since, f.pending = s, dr.clock.now, true
	}
}

// nudge adds to an entity's fade, for a jump from one value to another.
func (dr *drawing) nudge(e *entity, was, is codec.Value) {
	if e.snapsFromDraft() {
		return
	}
	f := &e.changing().fade
	assign(&dr.canvas[0], was)
	if left := dr.fadeLeft(f, e.shape); left > 0 && !f.pending {
		e.shape.Shift(dr.canvas[0], f.is, f.was, left)
	}
	assign(&f.was, dr.canvas[0])
	assign(&f.is, is)
	f.shape, f.since, f.pending = e.shape, dr.clock.now, false
}

// maxDraft is the most ticks of a claimant's draft that are kept. The cutover is at most a round trip back.
const maxDraft = 64

// takeDraft keeps a value of a claimant's draft. That is drawn only once the claimant has the token, and
// only from the token's first tick.
func (dr *drawing) takeDraft(s *stream, value codec.Sample) {
	e := dr.store.byID[s.id]
	if e == nil || e.ours() || s.token.Before(e.group.Epoch) {
		return
	}
	if c := e.changing(); !slices.Contains(c.rivals, s) {
		c.rivals = append(c.rivals, s)
	}
	if s.undrawn.count == maxDraft {
		s.undrawn.dropOldest()
	}
	s.undrawn.add(value.Tick, 0, value.Value)
	dr.drawDrafts(e)
}

// drawDrafts shows the motion of the claimant that has won. Its other fields are guesses until the
// giver's last state has reached it, so they wait for its definition.
func (dr *drawing) drawDrafts(e *entity) {
	g := e.group
	if e.change == nil || dr.peers.void(g.Owner, g.Terms) {
		return
	}
	for _, rival := range e.rivals {
		if rival.token.Epoch != g.Epoch || rival.token.Owner != g.Owner {
			continue
		}
		if rival.jump == 0 && e.lastJump() > 0 && e.lastJump() > rival.token.First-int(dr.clock.ticks(time.Second)) {
			continue // the draft may have begun in the place that the giver's teleport has left
		}
		e.takeJump(rival.jump)
		for ; rival.undrawn.count > 0; rival.undrawn.dropOldest() {
			if s := rival.undrawn.at(0); s.Tick >= g.First && rival.shape.components == e.shape.components {
				assign(&dr.canvas[0], e.shown.at(max(0, e.shown.before(s.Tick))).Value)
				e.shape.CopyMotion(dr.canvas[0], s.Value)
				dr.show(e, codec.Sample{Tick: s.Tick, Value: dr.canvas[0]})
			}
		}
	}
}
