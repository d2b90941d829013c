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
	if guess := w.store.byID[id].current(); guess != nil && guess.group.guess {
		return nil // its owner's will come
	}
	if draft := w.store.byID[id].current(); draft != nil && draft.ours() {
		e = draft
	} else if err != nil {
		return err
	}
	blob, ok := c.layout.Ring(field)
	if !ok || !c.in(w, e) {
		return fmt.Errorf("%w field %q: the entity has no component %q with such a ring", ErrInvalid, field, c.Name())
	}
	part := e.shape.part(e.value, c.index)
	assign(&w.author.scratch, part)
	if err := c.layout.Push(w.author.scratch, blob, item); err != nil {
		return err
	}
	if e.group.draft() {
		return e.group.claim.hold(emission{id, c.index, blob, slices.Clone(item)})
	}
	pushedOut := codec.Oldest(part.Blobs[blob])
	if codec.Oldest(w.author.scratch.Blobs[blob]) > pushedOut && pushedOut > e.newestAt(ring{c.index, blob, field}, w.clock.flushed) {
		return fmt.Errorf("%w: too many events of field %q in one tick", ErrBusy, field)
	}
	w.outbox.watchRings(e)
	return w.author.setPart(e, c.index, w.author.scratch, codec.Every&^codec.ToOwner)
}

// Events lists, in order, the items that arrived before the last Begin.
func (w *World) Events() []Event { return w.store.told.events }
