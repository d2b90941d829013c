package replica

import (
	"slices"
	"time"
)

// A copy is drawn a few ticks in the past, so its events come before the picture that they belong to.

const (
	maxUndrawn = 1 << 16
	// undrawnFor is for an entity whose picture stands still, as when its owner is lost.
	undrawnFor = maxLinger
)

// undrawn is the events that wait for their entities to be drawn at their ticks.
type undrawn struct {
	waiting []waitingEvent
	due     []Event
}

type waitingEvent struct {
	Event
	since time.Duration
}

// DrawnEvents lists the same items as Events, each once and in its ring's order, but only when Draw has reached the
// tick with which the item came. Use it for what is seen or heard with the entity, such as a muzzle flash.
func (w *World) DrawnEvents() []Event { return w.drawing.undrawn.due }

// releaseEvents ends a Begin.
func (dr *drawing) releaseEvents() {
	u := &dr.undrawn
	if dr.stage != nil {
		u.due = dr.stage.takeDrawnEvents()
		return
	}
	for _, event := range dr.store.news.events {
		u.waiting = append(u.waiting, waitingEvent{event, dr.clock.now})
	}
	clear(u.due)
	u.due = u.due[:0]
	excess := len(u.waiting) - maxUndrawn
	u.waiting = slices.DeleteFunc(u.waiting, func(w waitingEvent) bool {
		if len(u.due) >= excess && dr.clock.now-w.since < undrawnFor && dr.drawnBefore(w.Entity, w.tick) {
			return false
		}
		u.due = append(u.due, w.Event)
		return true
	})
}

// drawnBefore reports whether an entity is interpolated, and has yet to be drawn at a tick.
func (dr *drawing) drawnBefore(id Entity, tick int) bool {
	e := dr.find(id)
	if e == nil || e.ours() || e.change != nil && (e.mode != Interpolated || e.draft != nil) {
		return false
	}
	return e.group.drawnAt() < float64(tick)
}
