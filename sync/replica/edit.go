package replica

import (
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// Stepping a tick again repeats what the game did in its steps, and nothing else. Two other kinds of
// Set have to outlast that: one made between ticks, and one made in a tick that is stepped again only
// for the sake of other entities.

// edit is a change to a component, made after a tick had been stepped.
type edit struct {
	tick, component int
	from, to        codec.Value
}

// keepEdit is called before a component of one of our entities changes.
func (w *World) keepEdit(e *entity, component int, from, to codec.Value) {
	if !w.inUse || e.shown.count == 0 {
		return
	}
	done := e.played + w.tick - w.played
	inStep := w.step.w != nil && !w.step.Predicted
	switch {
	case inStep && w.step.Tick <= min(done, w.rewoundTo):
		w.rebasePast(e, component, from, to)
	case !inStep && w.options.Rewind > 0:
		c := e.changing()
		c.edits = slices.DeleteFunc(c.edits, func(old edit) bool { return old.tick < done-w.memory() })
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
func (w *World) rebasePast(e *entity, component int, from, to codec.Value) {
	h, tick := &e.shown, w.step.Tick
	h.add(tick, 0, e.valueAt(tick))
	for i := h.before(tick); i < h.count; i++ {
		w.schema.layouts[component].Rebase(e.shape.part(h.at(i).Value, component), from, to)
	}
}

// redoEdits makes again the edits that followed a tick.
func (w *World) redoEdits(e *entity, tick int) {
	if e.change == nil || !e.ours() {
		return
	}
	for _, edit := range e.edits {
		if edit.tick == tick && e.shape.has(edit.component) {
			w.schema.layouts[edit.component].Redo(e.shape.part(e.value, edit.component), edit.from, edit.to)
			w.touch(e, codec.Public)
		}
	}
}
