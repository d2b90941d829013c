package replica

import (
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// rewinder keeps the past values of the entities that we step, so that their ticks can be stepped again.
type rewinder struct {
	basics
	outbox *outbox

	rewoundTo int // in this call of Steps, the last tick that late inputs leave as it was
}

func (rw *rewinder) beginRewind(to int) { rw.rewoundTo = to }

// note keeps the value that an entity which we step has at the end of a tick, and forgets any later.
func (rw *rewinder) note(e *entity, tick int) {
	h := &e.shown
	h.dropFrom(tick)
	if h.count == 0 || !equal(h.newest().Value, e.value) {
		h.add(tick, 0, e.value)
	}
	if e.group.guess {
		h.keepFrom(tick - int(rw.clock.ticks(max(rw.options.MaxReplay, rw.options.DrawOffset))) - 3)
	} else {
		h.keepFrom(tick - rw.clock.kept)
	}
}

// valueAt is what note has kept for a tick, or the earliest that it has.
func (e *entity) valueAt(tick int) codec.Value {
	if e.shown.count == 0 {
		return e.value
	}
	return e.shown.at(max(0, e.shown.before(tick))).Value
}

func (rw *rewinder) recall(e *entity, tick int) {
	if then := e.valueAt(tick); !equal(then, e.value) {
		e.shape.Restore(e.value, then, codec.Every&^codec.ToOwner)
		if e.ours() {
			rw.outbox.touch(e, codec.Public)
			rw.outbox.charge(e, max(e.charge, e.footprint()))
		}
	}
	rw.redoEdits(e, tick)
}

// Stepping a tick again repeats what the game did in its steps, and nothing else. Two other kinds of
// Set have to outlast that: one made between ticks, and one made in a tick that is stepped again only
// for the sake of other entities.

// edit is a change to a component, made after a tick had been stepped.
type edit struct {
	tick, component int
	from, to        codec.Value
}

// keepEdit is called before a component of one of our entities changes.
func (rw *rewinder) keepEdit(e *entity, component int, from, to codec.Value) {
	if !rw.clock.stepping || e.shown.count == 0 {
		return
	}
	done := e.played + rw.clock.tick - rw.clock.played
	switch {
	case rw.clock.inStep != 0 && rw.clock.inStep <= min(done, rw.rewoundTo):
		rw.rebasePast(e, component, from, to)
	case rw.clock.inStep == 0 && rw.options.Rewind > 0:
		c := e.changing()
		c.edits = slices.DeleteFunc(c.edits, func(old edit) bool { return old.tick < done-rw.clock.kept })
		i := slices.IndexFunc(c.edits, func(old edit) bool { return old.tick == done && old.component == component })
		if i < 0 {
			i = len(c.edits)
			c.edits = append(c.edits, edit{tick: done, component: component})
			assign(&c.edits[i].from, from)
		}
		assign(&c.edits[i].to, to)
	}
}

// rebasePast carries a change in the present step into the later ticks, which e has been through.
func (rw *rewinder) rebasePast(e *entity, component int, from, to codec.Value) {
	h, tick := &e.shown, rw.clock.inStep
	h.add(tick, 0, e.valueAt(tick))
	for i := h.before(tick); i < h.count; i++ {
		rw.store.schema.layouts[component].Rebase(e.shape.part(h.at(i).Value, component), from, to)
	}
}

// redoEdits makes again the edits that followed a tick.
func (rw *rewinder) redoEdits(e *entity, tick int) {
	if e.change == nil || !e.ours() {
		return
	}
	for _, edit := range e.edits {
		if edit.tick == tick && e.shape.has(edit.component) {
			rw.store.schema.layouts[edit.component].Redo(e.shape.part(e.value, edit.component), edit.from, edit.to)
			rw.outbox.touch(e, codec.Public)
		}
	}
}
