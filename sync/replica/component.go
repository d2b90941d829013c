package replica

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// Component reads and writes one kind of component, in any World of its schema. Values come
// back quantised, on the owner as on everyone else.
type Component[T any] struct {
	schema *Schema
	index  int
	layout *codec.Layout
	binder *codec.Binder[T]
}

// hook may change next, which starts as a copy of its input, and reports whether to take it.
type hook func(e Entity, current, next codec.Value) bool

// Name is the one that it was registered under.
func (c *Component[T]) Name() string { return c.schema.specs[c.index].Name }

func (c *Component[T]) in(w *World, e *entity) bool {
	return e != nil && w.store.schema == c.schema && e.shape.has(c.index)
}

// Set gives one of our entities this value, and the component if it lacks it. Call it as often
// as is convenient: only what has changed is sent. On an entity that we control and another
// owns, it sets just the fields that flow to the owner.
func (c *Component[T]) Set(w *World, id Entity, value T) error {
	w = w.home(id)
	if e := w.outbox.expected(id); e != nil {
		return c.set(w, e, &value)
	}
	e, err := w.known(id)
	if err != nil {
		return err
	}
	w.outbox.expectAfter(e)
	return c.set(w, e.current(), &value)
}

// Check returns the ErrValue that Set would, if a field cannot hold its part of the value.
func (c *Component[T]) Check(value T) error { return c.binder.Store(c.zero(), &value, codec.Every) }

func (c *Component[T]) zero() codec.Value {
	v := codec.Value{Ints: make([]int32, c.layout.Ints()), Blobs: make([]string, c.layout.Blobs())}
	c.layout.Zero(v)
	return v
}

func (c *Component[T]) set(w *World, e *entity, value *T) error {
	if w.store.schema != c.schema {
		return fmt.Errorf("%w: the component %q is not of this world's", ErrSchema, c.Name())
	}
	flows := codec.Every &^ codec.ToOwner
	switch has := e.shape.has(c.index); {
	case e.group.guess:
		return c.setGuess(w, e, value)
	case !has && e.group.draft():
		_, err := w.owned(e.id)
		return fmt.Errorf("%w; a component can be added once the entity has been granted", err)
	case !e.ours() && (!has || e.controller != w.peers.self.Number || c.layout.Flows()&codec.ToOwner == 0):
		_, err := w.owned(e.id)
		return fmt.Errorf("%w; a controller may set only fields that flow to it", err)
	case !e.ours():
		flows = codec.ToOwner
	case !has || e.controller < 0 || e.controller == w.peers.self.Number:
		flows |= codec.ToOwner
	}
	var current codec.Value
	if e.shape.has(c.index) {
		current = e.shape.part(e.value, c.index)
	} else {
		current = c.zero()
	}
	next := w.author.borrow(current)
	err := c.binder.Store(next, value, flows)
	hook := w.author.onSend[c.index]
	accepted := err == nil && (hook == nil || hook(e.id, current, next))
	// A hook may despawn the entity, or give it away.
	if accepted && (hook == nil && e.ours() || e.singleton || w.store.byID[e.id].current() == e) {
		err = w.author.setPart(e, c.index, next, flows)
	}
	w.author.giveBack(next)
	return err
}

// setGuess writes a prediction, and passes on the fields that flow to the owner.
func (c *Component[T]) setGuess(w *World, guess *entity, value *T) error {
	e := w.store.byID[guess.id]
	if !guess.shape.has(c.index) && !e.speculative() {
		return fmt.Errorf("%w of %d, and so cannot add a component to it", ErrNotOwner, uint64(e.id))
	} else if !guess.shape.has(c.index) {
		w.store.reshape(guess, guess.shape.components|1<<c.index)
		w.store.reshape(e, guess.shape.components)
	}
	part := guess.shape.part(guess.value, c.index)
	next := w.author.borrow(part)
	defer w.author.giveBack(next)
	if err := c.binder.Store(next, value, codec.Every); err != nil {
		return err
	}
	c.layout.Copy(part, next, codec.Every)
	if e.controller == w.peers.self.Number && e.shape.has(c.index) && c.layout.Flows()&codec.ToOwner != 0 {
		return w.author.setPart(e, c.index, next, codec.ToOwner)
	}
	return nil
}

// Get returns an entity's newest value, if it has this component. In the tick in which Changes says
// Despawned, that is its last.
func (c *Component[T]) Get(w *World, id Entity) (value T, ok bool) {
	return c.get(w, w.readable(id).current())
}

func (c *Component[T]) get(w *World, e *entity) (value T, ok bool) {
	ok = c.in(w, e)
	if ok {
		c.binder.Load(&value, e.shape.part(e.value, c.index))
	}
	return value, ok
}

// Draw returns the value to show: for another peer's entity, that of a moment ago, blended from
// the values around it. A new entity has none until two have come, or it is clear that it rests.
func (c *Component[T]) Draw(w *World, id Entity) (value T, ok bool) {
	w.drawing.noteDraw()
	w = w.home(id)
	e := w.readable(id)
	if !c.in(w, e.current()) {
		return value, false
	}
	from, to, t, ok := w.drawing.picture(e)
	if s := e.current().shape; ok {
		c.binder.Blend(&value, s.part(from, c.index), s.part(to, c.index), t)
	}
	return value, ok
}

// At returns an entity's value as it was at a tick, such as Step.Seen, blended as Draw would. It
// reaches back as far as Options.Lookback, on a peer that calls Steps. A predicted entity has only
// its present value.
func (c *Component[T]) At(w *World, id Entity, tick float64) (value T, ok bool) {
	w = w.home(id)
	e := w.readable(id).current()
	if !c.in(w, e) || e.group.guess || e.group.draft() || math.IsNaN(tick) {
		return c.get(w, e)
	}
	tick = max(0, min(tick, float64(w.clock.tick)))
	var from, to codec.Value
	var t float64
	if e.ours() {
		from, to, t = e.recalled(tick, w.clock.tick)
		ok = e.shown.count == 0 || tick >= float64(e.shown.at(0).Tick) || e.life == nil
	} else {
		from, to, t, ok = w.drawing.between(e, tick)
	}
	if ok {
		c.binder.Blend(&value, e.shape.part(from, c.index), e.shape.part(to, c.index), t)
	}
	return value, ok
}

// Remove takes this component from one of our entities.
func (c *Component[T]) Remove(w *World, id Entity) error {
	w = w.home(id)
	e, err := w.owned(id)
	if err == nil && c.in(w, e) {
		if slices.ContainsFunc(e.shape.rings, func(r ring) bool { return r.component == c.index }) {
			w.definer.queueFinal(e, livesOn)
		}
		w.store.reshape(e, e.shape.components&^(1<<c.index))
		w.outbox.redefine(e)
	}
	return err
}

// All yields the entities that have this component, as World.Entities does.
func (c *Component[T]) All(w *World) iter.Seq2[Entity, T] {
	return func(yield func(Entity, T) bool) {
		for id := range w.Entities() {
			if value, ok := c.Get(w, id); ok && !yield(id, value) {
				return
			}
		}
	}
}

// OnSend sets a function that sees each value given to Set, beside the current one. It may
// change it, or return false to leave things as they are, say when the change is too small.
func (c *Component[T]) OnSend(w *World, f func(e Entity, current T, next *T) bool) {
	w.outlet().author.setHook(c.index, c.hook(f))
}

// OnReceive sets a function that sees each value that arrives, beside the current one. It may
// change it, or return false to keep the current one. It must not change the World.
func (c *Component[T]) OnReceive(w *World, f func(e Entity, current T, next *T) bool) {
	w.copies.setHook(c.index, c.hook(f))
}

func (c *Component[T]) hook(f func(Entity, T, *T) bool) hook {
	if f == nil {
		return nil
	}
	return func(e Entity, current, next codec.Value) bool {
		var was, now T
		c.binder.Load(&was, current)
		c.binder.Load(&now, next)
		// A hook that leaves a value out of range has refused it.
		return f(e, was, &now) && c.binder.Store(next, &now, codec.Every) == nil
	}
}

// Event is one item of another peer's event ring.
type Event struct {
	Entity           Entity
	Component, Field string
	Data             []byte
	// Missed counts the items before it that have not come: we were out of reach for over 1,024 of them.
	Missed int

	number int // in its ring
	tick   int // of the values that brought it
}

// Emit adds an item of up to 256 bytes to an Events field of one of our entities. Each peer
// that sees the entity gets it once, even if the entity is despawned at once. A peer that comes
// later, or sees the entity anew after it was hidden, gets the last few: the field's maxlen.
// Over 1,024 items in one tick fail with ErrBusy.
// Removing the component ends the ring; add it again no sooner than the next tick.
func (c *Component[T]) Emit(w *World, id Entity, field string, item []byte) error {
	w = w.home(id)
	e, err := w.owned(id)
	switch current := w.store.byID[id].current(); {
	case current != nil && current.group.guess:
		return nil // its owner's will come
	case current != nil && current.ours():
		e = current // which may be our draft
	case err != nil:
		return err
	}
	blob, ok := c.layout.Ring(field)
	if !ok || !c.in(w, e) {
		return fmt.Errorf("%w field %q: the entity has no component %q with such a ring", ErrInvalid, field, c.Name())
	}
	part := e.shape.part(e.value, c.index)
	next := w.author.borrow(part)
	defer w.author.giveBack(next)
	if err := c.layout.Push(next, blob, item); err != nil {
		return err
	}
	if e.group.draft() {
		return e.group.claim.hold(emission{id, c.index, blob, slices.Clone(item)})
	}
	pushedOut := codec.Oldest(part.Blobs[blob])
	if codec.Oldest(next.Blobs[blob]) > pushedOut && pushedOut > e.newestAt(ring{c.index, blob, field}, w.clock.flushed) {
		return fmt.Errorf("%w: too many events of field %q in one tick", ErrBusy, field)
	}
	w.outbox.watchRings(e)
	err = w.author.setPart(e, c.index, next, codec.Every&^codec.ToOwner)
	if err == nil {
		w.author.emitted(e, c.index, blob, item)
	}
	return err
}

// Events lists, in order, the items that arrived before the last Begin.
func (w *World) Events() []Event { return w.store.told.events }
