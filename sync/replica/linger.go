package replica

import (
	"slices"
	"time"
)

// Another peer's entity is drawn a moment in the past, so news of its despawn comes before it has been
// drawn to its end. Its copy then leaves the protocol, and lingers for the game until it has.

const (
	// maxLingering is the most bytes of such copies. Any more end at once.
	maxLingering = 4 << 20
	// maxLinger is beyond the delay of drawing at the lowest send rate, with the largest offset.
	maxLinger = 5 * time.Second
)

// remnant is what the game can still read of a copy that has gone.
type remnant struct {
	entity
	group group   // its glide is the moment at which it is drawn
	end   float64 // of that
	shown bool    // the game has had a tick in which to draw it
	bytes int
}

// lingering is the remnants that have yet to be drawn to their ends.
type lingering struct {
	list  []*remnant
	byID  map[Entity]*remnant
	bytes int
	// A game that has had other peers' entities, and has never called Draw, has no use for remnants.
	met, draws bool
}

// find returns an entity that the game knows, or nil.
func (w *World) find(id Entity) *entity {
	if e := w.byID[id]; e != nil {
		return e
	}
	if r := w.lingering.byID[id]; r != nil {
		return &r.entity
	}
	if home := w.home(id); home != w {
		return home.find(id)
	}
	return nil
}

// readable is find, and also returns the last values of an entity that has just been Despawned.
func (w *World) readable(id Entity) *entity {
	if e := w.find(id); e != nil {
		return e
	}
	return w.told.last[id]
}

func newRemnant(e *entity) *remnant {
	g := e.group
	r := &remnant{group: group{name: g.name, every: g.every, cadence: g.cadence, Title: g.Title, over: true}}
	r.entity = entity{
		id: e.id, slot: none, group: &r.group, parent: e.parent, controller: e.controller,
		shape: e.shape, value: e.value, tick: e.tick, appeared: true,
	}
	return r
}

// dismiss tells the game that a copy has gone: now, or if its owner despawned it in a tick, once it has
// been drawn up to that. The tick is 0 otherwise.
func (w *World) dismiss(e *entity, tick int) {
	if e.singleton {
		w.mergeFormerHost(e)
		return
	}
	r := newRemnant(e)
	r.bytes = footprint(e.value) + e.shown.growth()
	if tick == 0 || !w.hasMoreToDraw(e) || w.lingering.bytes+r.bytes > maxLingering {
		w.reportDespawn(&r.entity)
		return
	}
	// A group that is sent more slowly is drawn further back, and need not rest there before it ends.
	lag := 2 * max(0, e.group.every-e.group.cadence)
	r.end = float64(max(e.shown.newest().Tick, tick-lag))
	first := float64(e.shown.at(0).Tick - 1)
	at := max(e.group.drawnAt(), first, r.end-float64(lag)-w.ticks(maxLinger))
	if !e.appeared { // all of a short life may have come late
		at = min(at, max(first, r.end-w.ticks(snapAt)))
	}
	r.group.glide, r.entity.shown = glide{on: true, at: at}, e.shown
	w.lingering.list = append(w.lingering.list, r)
	w.lingering.byID[e.id] = r
	w.lingering.bytes += r.bytes
}

// hasMoreToDraw reports whether the game interpolates a copy, and has yet to see it at its last value.
func (w *World) hasMoreToDraw(e *entity) bool {
	h := &e.shown
	switch guess := w.byID[w.origins[e.origin()].id]; {
	case h.count == 0 || e.change != nil && (e.mode != Interpolated || e.draft != nil):
		return false
	case guess != nil && guess.invented():
		return false // our prediction of it is drawn in its place
	case !e.appeared:
		return w.lingering.draws || !w.lingering.met
	case h.count > 1 && e.shape.Smooth() && !h.resting(h.count-1):
		reached := min(e.group.drawnAt(), float64(h.at(h.count-2).Tick)+w.ticks(max(0, w.options.Extrapolate)))
		return reached < float64(h.newest().Tick)
	}
	return true
}

func (w *World) reportDespawn(last *entity) {
	if w.news.last == nil {
		w.news.last = map[Entity]*entity{}
	}
	last.shown = history{}
	w.news.last[last.id] = last
	w.news.changes = append(w.news.changes, Change{Kind: Despawned, Entity: last.id})
}

// playOut moves the remnants on, and despawns those that were drawn at their ends in the last tick.
func (w *World) playOut(elapsed time.Duration) {
	s := &w.lingering
	for _, r := range s.list {
		if r.shown && (!s.draws || r.group.glide.at >= r.end) {
			w.stopLingering(r)
		}
		r.shown = true
		r.group.glide.at += w.ticks(elapsed)
	}
	// No child outlasts its parent.
	for before := 0; before != len(s.list); {
		before = len(s.list)
		s.list = slices.DeleteFunc(s.list, func(r *remnant) bool {
			if r.parent != 0 && w.find(r.parent) == nil {
				w.stopLingering(r)
			}
			return s.byID[r.id] != r
		})
	}
	s.met = s.met || len(w.news.changes) > 0
}

// stopLingering despawns a remnant, unless that is nil or has been despawned.
func (w *World) stopLingering(r *remnant) {
	if r != nil && w.lingering.byID[r.id] == r {
		delete(w.lingering.byID, r.id)
		w.lingering.bytes -= r.bytes
		w.reportDespawn(&r.entity)
	}
}
