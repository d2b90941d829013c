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
	return e != nil && w.schema == c.schema && e.shape.has(c.index)
}

func (c *Component[T]) check(w *World) error {
	if w.schema != c.schema {
		return fmt.Errorf("%w: the component %q is not of this world's", ErrSchema, c.Name())
	}
	return nil
}

// Set gives one of our entities this value, and the component if it lacks it. Call it as often
// as is convenient: only what has changed is sent. On an entity that we control and another
// owns, it sets just the fields that flow to the owner.
func (c *Component[T]) Set(w *World, id Entity, value T) error {
	w = w.home(id)
	e, err := w.known(id)
	if err != nil {
		return err
	}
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
	if err := c.check(w); err != nil {
		return err
	}
	flows := codec.Every &^ codec.ToOwner
	switch has := e.shape.has(c.index); {
	case e.group.guess:
		return c.setGuess(w, e, value)
	case !has && e.group.draft():
		_, err := w.owned(e.id)
		return fmt.Errorf("%w; a component can be added once the entity has been granted", err)
	case !e.ours() && (!has || e.controller != w.self.Number || c.layout.Flows()&codec.ToOwner == 0):
		_, err := w.owned(e.id)
		return fmt.Errorf("%w; a controller may set only fields that flow to it", err)
	case !e.ours():
		flows = codec.ToOwner
	case !has || e.controller < 0 || e.controller == w.self.Number:
		flows |= codec.ToOwner
	}
	var current codec.Value
	if e.shape.has(c.index) {
		current = e.shape.part(e.value, c.index)
	} else {
		current = c.zero()
	}
	// A hook may call Set itself, so the scratch value is out of the world meanwhile.
	next := w.scratch
	w.scratch = codec.Value{}
	assign(&next, current)
	err := c.binder.Store(next, value, flows)
	if hook := w.onSend[c.index]; err == nil && (hook == nil || hook(e.id, current, next)) && (e.singleton || w.byID[e.id].current() == e) {
		err = w.store(e, c.index, next, flows)
	}
	w.scratch = next
	return err
}

// setGuess writes a prediction, and passes on the fields that flow to the owner.
func (c *Component[T]) setGuess(w *World, guess *entity, value *T) error {
	e := w.byID[guess.id]
	if !guess.shape.has(c.index) && !e.invented() {
		return fmt.Errorf("%w of %d, and so cannot add a component to it", ErrNotOwner, uint64(e.id))
	} else if !guess.shape.has(c.index) {
		w.reshape(guess, guess.shape.components|1<<c.index)
		w.reshape(e, guess.shape.components)
	}
	part := guess.shape.part(guess.value, c.index)
	assign(&w.scratch, part)
	if err := c.binder.Store(w.scratch, value, codec.Every); err != nil {
		return err
	}
	if c.layout.Copy(part, w.scratch, codec.Every); e.controller == w.self.Number && e.shape.has(c.index) && c.layout.Flows()&codec.ToOwner != 0 {
		return w.store(e, c.index, w.scratch, codec.ToOwner)
	}
	return nil
}

func (w *World) store(e *entity, component int, next codec.Value, flows codec.Flow) error {
	if err := w.roomFor(e, component, next); err != nil {
		return err
	}
	if !e.shape.has(component) {
		w.reshape(e, e.shape.components|1<<component)
		w.redefine(e)
	}
	layout, part := w.schema.layouts[component], e.shape.part(e.value, component)
	changed := layout.Differ(part, next) & flows
	if changed == 0 && !e.unsure.has(component) {
		return nil
	}
	if !e.ours() {
		layout.Copy(part, next, flows)
		w.owe(e, component)
		return nil
	}
	w.keepEdit(e, component, part, next)
	layout.Copy(part, next, flows)
	w.touch(e, changed)
	if len(next.Blobs) > 0 {
		w.resized(e)
	}
	return nil
}

// owe notes that a copy's owner lacks the fields of a component that flow to it.
func (w *World) owe(e *entity, component int) {
	if e.group.over {
		return
	}
	if e.written == 0 {
		w.written = append(w.written, e)
	}
	e.written, e.unsure = e.written|1<<component, e.unsure&^(1<<component)
}

// roomFor refuses a value that would make the entity's group too large to send, or all ours too large
// to hold.
func (w *World) roomFor(e *entity, component int, next codec.Value) error {
	has := e.shape.has(component)
	if !e.ours() || has && len(next.Blobs) == 0 {
		return nil
	}
	var current codec.Value
	if has {
		current = e.shape.part(e.value, component)
	}
	total := size(next) - size(current)
	if has && total <= 0 {
		return nil
	}
	for _, m := range e.group.members {
		total += size(m.value)
	}
	if total > MaxGroupBytes {
		return fmt.Errorf("%w: with it the entity's group would hold %d bytes, and the limit is %d", ErrValue, total, MaxGroupBytes)
	}
	return w.roomToOwn(e.footprint()+footprint(next)-footprint(current)-e.charge, ownShare, ErrValue)
}

// Get returns an entity's newest value, if it has this component. In the tick in which Changes says
// Despawned, that is its last.
func (c *Component[T]) Get(w *World, id Entity) (value T, ok bool) {
	return c.get(w, w.readable(id).current())
}

func (c *Component[T]) get(w *World, e *entity) (value T, ok bool) {
	if ok = c.in(w, e); ok {
		c.binder.Load(&value, e.shape.part(e.value, c.index))
	}
	return value, ok
}

// Draw returns the value to show: for another peer's entity, that of a moment ago, blended from
// the values around it. A new entity has none until two have come, or it is clear that it rests.
func (c *Component[T]) Draw(w *World, id Entity) (value T, ok bool) {
	w.lingering.draws = true
	w = w.home(id)
	e := w.readable(id)
	if !c.in(w, e.current()) {
		return value, false
	}
	from, to, t, ok := w.picture(e)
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
	tick = max(0, min(tick, float64(w.tick)))
	var from, to codec.Value
	var t float64
	if e.ours() {
		from, to, t = e.recalled(tick, w.tick)
		ok = e.shown.count == 0 || tick >= float64(e.shown.at(0).Tick) || e.life == nil
	} else {
		from, to, t, ok = w.between(e, tick)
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
			w.queueFinal(e, livesOn)
		}
		w.reshape(e, e.shape.components&^(1<<c.index))
		w.redefine(e)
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
	w.outlet().onSend[c.index] = c.hook(f)
}

// OnReceive sets a function that sees each value that arrives, beside the current one. It may
// change it, or return false to keep the current one. It must not change the World.
func (c *Component[T]) OnReceive(w *World, f func(e Entity, current T, next *T) bool) {
	if w.onArrive[c.index], w.hooked = c.hook(f), w.hooked|1<<c.index; f == nil {
		w.hooked &^= 1 << c.index
	}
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
