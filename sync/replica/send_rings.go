package replica

import (
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// An event ring is part of its entity's values, which are unreliable. So that no item is lost, it grows
// beyond its length, and an item is taken out only once every receiver has acknowledged values with it.

// ring is where an Events field lies.
type ring struct {
	component, blob int
	field           string
}

// in returns the ring's items in a value of a shape that has it.
func (r ring) in(s *shape, v codec.Value) string { return s.part(v, r.component).Blobs[r.blob] }

// newest returns the number of the ring's last item in such a value, or 0 if it has none.
func (r ring) newest(s *shape, v codec.Value) int { return newestItem(r.in(s, v)) }

func newestItem(items string) (newest int) {
	for number := range codec.Items(items) {
		newest = number
	}
	return newest
}

// newestAt returns the number of a ring's last item in one of our entities at the end of a tick. It is 0 if that is too long ago.
func (e *entity) newestAt(r ring, tick int) int {
	if i := e.past.before(tick); i >= 0 {
		return r.newest(e.shape, e.past.value(i))
	}
	return 0
}

// watchRings has trimRings look after one of our entities.
func (ob *outbox) watchRings(e *entity) {
	if !e.emitter {
		e.emitter = true
		ob.emitters = append(ob.emitters, e)
	}
}

// trimRings brings the rings back to their lengths, as far as the receivers allow.
func (ob *outbox) trimRings() {
	ob.emitters = slices.DeleteFunc(ob.emitters, func(e *entity) bool {
		e.emitter = false
		if !e.ours() {
			return true
		}
		acked := ob.ackedByAll(e)
		for _, r := range e.shape.rings {
			layout := ob.store.schema.layouts[r.component]
			part := e.shape.part(e.value, r.component)
			assign(&ob.scratch, part)
			taken, beyond := layout.Trim(part, r.blob, e.newestAt(r, acked))
			if taken > 0 {
				ob.touch(e, layout.Differ(part, ob.scratch))
				ob.resized(e)
			}
			e.emitter = e.emitter || beyond > 0
		}
		return !e.emitter
	})
}

// ackedByAll returns the last tick whose values of one of our entities all its receivers have.
func (ob *outbox) ackedByAll(e *entity) int {
	tick := ob.clock.tick - 1
	if ob.server != nil {
		tick = min(tick, ob.through)
	}
	for _, l := range ob.peers.receivers {
		switch v := l.out.view(e.slot); {
		case v.id != e.id && l.out.reviewing.has(e.slot):
			return 0 // it may be about to see the entity
		case v.id == e.id && int(v.acked) < e.changedFor(l):
			tick = min(tick, int(v.acked))
		}
	}
	return tick
}
