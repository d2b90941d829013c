package replica

import (
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// noteEvents tells the game of the items that next has beyond e's current value.
func (cp *copies) noteEvents(e *entity, next codec.Value) {
	for _, r := range e.shape.rings {
		was, now := r.in(e.shape, e.value), r.in(e.shape, next)
		if was == now {
			continue
		}
		seen := r.newest(e.shape, e.value)
		if foretold, _ := cp.foretold.get(e.id); e.tick == 0 {
			seen = max(seen, foretold[r])
		}
		begun := seen > 0
		component := cp.store.schema.specs[r.component].Name
		if e.tick == 0 && cp.store.gone.has(e.id) {
			// It has gone and come back. If that took no tick, the game could not tell the repeats.
			for _, event := range cp.store.news.events {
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
			cp.store.news.events = append(cp.store.news.events, event)
		}
		if newest < heard {
			e.changing().undone = append(slices.DeleteFunc(e.changing().undone, func(u undone) bool { return u.ring == r }), undone{r, was})
		}
	}
}

// undone is a ring as it was before a successor's older one replaced it. If that successor is in the other half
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
