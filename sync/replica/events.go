package replica

import (
	"fmt"
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// Event is one item of another peer's event ring.
type Event struct {
	Entity           Entity
	Component, Field string
	Data             []byte
	// Missed counts the items before it that have not come: we were out of reach for over 1,024 of them.
	Missed int

	number int // in its ring
}

// Emit adds an item of up to 256 bytes to an Events field of one of our entities. Each peer
// that sees the entity gets it once, even if the entity is despawned at once. A peer that comes
// later, or sees the entity anew after it was hidden, gets the last few: the field's maxlen.
// Over 1,024 items in one tick fail with ErrBusy.
// Removing the component ends the ring; add it again no sooner than the next tick.
func (c *Component[T]) Emit(w *World, id Entity, field string, item []byte) error {
	w = w.home(id)
	e, err := w.owned(id)
	if guess := w.byID[id].current(); guess != nil && guess.group.guess {
		return nil // its owner's will come
	}
	if draft := w.byID[id].current(); draft != nil && draft.ours() {
		e = draft
	} else if err != nil {
		return err
	}
	blob, ok := c.layout.Ring(field)
	if !ok || !c.in(w, e) {
		return fmt.Errorf("%w field %q: the entity has no component %q with such a ring", ErrInvalid, field, c.Name())
	}
	part := e.shape.part(e.value, c.index)
	assign(&w.scratch, part)
	if err := c.layout.Push(w.scratch, blob, item); err != nil {
		return err
	}
	if e.group.draft() {
		return e.group.claim.hold(emission{id, c.index, blob, slices.Clone(item)})
	}
	pushedOut := codec.Oldest(part.Blobs[blob])
	if codec.Oldest(w.scratch.Blobs[blob]) > pushedOut && pushedOut > e.newestAt(ring{c.index, blob, field}, w.flushed) {
		return fmt.Errorf("%w: too many events of field %q in one tick", ErrBusy, field)
	}
	w.watchRings(e)
	return w.store(e, c.index, w.scratch, codec.Every&^codec.ToOwner)
}

// Events lists, in order, the items that arrived before the last Begin.
func (w *World) Events() []Event { return w.told.events }

// noteEvents tells the game of the items that next has beyond e's current value.
func (w *World) noteEvents(e *entity, next codec.Value) {
	for _, r := range e.shape.rings {
		was, now := r.in(e.shape, e.value), r.in(e.shape, next)
		if was == now {
			continue
		}
		seen := r.newest(e.shape, e.value)
		if foretold, _ := w.foretold.get(e.id); e.tick == 0 {
			seen = max(seen, foretold[r])
		}
		begun := seen > 0
		component := w.schema.specs[r.component].Name
		if e.tick == 0 && w.gone.has(e.id) {
			// It has gone and come back. If that took no tick, the game could not tell the repeats.
			for _, event := range w.news.events {
				if event.Entity == e.id && event.Component == component && event.Field == r.field {
					seen, begun = event.number, true
				}
			}
		}
		heard, newest := seen, 0
		for number, item := range codec.Items(now) {
			if newest = number; number <= seen {
				continue
			}
			if e.heardBefore(r, number, item) {
				seen, begun = number, true
				continue
			}
			event := Event{Entity: e.id, Component: component, Field: r.field, Data: []byte(item), number: number}
			if begun {
				event.Missed = number - seen - 1
			} else if e.tick != 0 {
				event.Missed = number - 1
			}
			seen, begun = number, true
			w.news.events = append(w.news.events, event)
		}
		if newest < heard {
			e.changing().undone = append(slices.DeleteFunc(e.changing().undone, func(u undone) bool { return u.ring == r }), undone{r, was})
		}
	}
}

// undone is a ring as it was before an heir's older one replaced it. If that heir is in the other half
// of a match that has split, the ring will come back with items that the game has had.
type undone struct {
	ring
	items string
}

func (e *entity) heardBefore(r ring, number int, item string) bool {
	if e.change == nil {
		return false
	}
	for _, u := range e.undone {
		for n, old := range codec.Items(u.items) {
			if u.ring == r && n == number && old == item {
				return true
			}
		}
	}
	return false
}
