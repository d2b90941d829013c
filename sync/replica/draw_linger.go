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
	end   float64 // the tick up to which it is drawn
	shown bool    // the game has had a tick in which to draw it
	bytes int
}

// lingering is the remnants that have yet to be drawn to their ends.
type lingering struct {
	list  []*remnant
	byID  map[Entity]*remnant
	bytes int
	// met is set once the game has been told of a copy, and draws once it has called Draw. A game that has
	// met copies and never drawn one has no use for remnants.
	met, draws bool
}

func (dr *drawing) noteDraw() { dr.lingering.draws = true }

// find returns an entity that exists or lingers, or nil.
func (dr *drawing) find(id Entity) *entity {
	if e := dr.store.byID[id]; e != nil {
		return e
	}
	if r := dr.lingering.byID[id]; r != nil {
		return &r.entity
	}
	return nil
}

func newRemnant(e *entity) *remnant {
	g := e.group
	r := &remnant{group: group{name: g.name, every: g.every, cadence: g.cadence, Ownership: g.Ownership, over: true}}
	r.group.glide.on = true // it has no link whose timeline it could follow
	r.entity = entity{
		id: e.id, slot: none, group: &r.group, parent: e.parent, controller: e.controller,
		shape: e.shape, value: e.value, tick: e.tick, change: e.onlyJumps(), appeared: true,
	}
	return r
}

// dismiss tells the game that a copy has gone: now, or if its owner despawned it in a tick, once it has
// been drawn up to that. The tick is 0 otherwise.
func (dr *drawing) dismiss(e *entity, tick int) {
	r := newRemnant(e)
	r.bytes = footprint(e.value) + e.shown.growth()
	if tick == 0 || !dr.hasMoreToDraw(e) || dr.lingering.bytes+r.bytes > maxLingering {
		dr.store.reportDespawn(&r.entity)
		return
	}
	// A group that is sent more slowly is drawn further back, and need not rest there before it ends.
	lag := 2 * max(0, e.group.every-e.group.cadence)
	r.end = float64(max(e.shown.newest().Tick, tick-lag))
	first := float64(e.shown.at(0).Tick - 1)
	at := max(e.group.drawnAt(), first, r.end-float64(lag)-dr.clock.ticks(maxLinger))
	if !e.appeared { // all of a short life may have come late
		at = min(at, max(first, r.end-dr.clock.ticks(snapAt)))
	}
	r.group.glide = glide{on: true, at: at}
	r.entity.shown = e.shown
	dr.lingering.list = append(dr.lingering.list, r)
	dr.lingering.byID[e.id] = r
	dr.lingering.bytes += r.bytes
}

// hasMoreToDraw reports whether the game interpolates a copy, and has yet to see it at its last value.
func (dr *drawing) hasMoreToDraw(e *entity) bool {
	h := &e.shown
	switch guess := dr.store.byID[dr.store.origins[e.origin()].id]; {
	case h.count == 0 || e.change != nil && (e.mode != Interpolated || e.draft != nil):
		return false
	case guess != nil && guess.speculative():
		return false // our prediction of it is drawn in its place
	case !e.appeared:
		return dr.lingering.draws || !dr.lingering.met
	case h.count > 1 && e.shape.Smooth() && !h.resting(h.count-1):
		reached := min(e.group.drawnAt(), float64(h.at(h.count-2).Tick)+dr.clock.ticks(max(0, dr.options.Extrapolate)))
		return reached < float64(h.newest().Tick)
	}
	return true
}

// playOut moves the remnants on, and despawns those that were drawn at their ends in the last tick.
func (dr *drawing) playOut(elapsed time.Duration) {
	s := &dr.lingering
	for _, r := range s.list {
		if r.shown && (!s.draws || r.group.glide.at >= r.end) {
			dr.stopLingering(r)
		}
		r.shown = true
		r.group.glide.at += dr.clock.ticks(elapsed)
	}
	// No child outlasts its parent.
	for before := 0; before != len(s.list); {
		before = len(s.list)
		s.list = slices.DeleteFunc(s.list, func(r *remnant) bool {
			if r.parent != 0 && dr.find(r.parent) == nil {
				dr.stopLingering(r)
			}
			return s.byID[r.id] != r
		})
	}
	s.met = s.met || len(dr.store.news.changes) > 0
}

// stopLingering despawns a remnant, unless that is nil or has been despawned.
func (dr *drawing) stopLingering(r *remnant) {
	if r != nil && dr.lingering.byID[r.id] == r {
		delete(dr.lingering.byID, r.id)
		dr.lingering.bytes -= r.bytes
		dr.store.reportDespawn(&r.entity)
	}
}
