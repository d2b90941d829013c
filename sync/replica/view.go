package replica

import (
	"math"
	"slices"
)

// In place of a layout, a view may say why its entity has left the slot.
const (
	viewStale    = 0
	viewFinished = math.MaxUint32 - 2 // with its match; all layouts are below this
	viewPassed   = math.MaxUint32 - 1
	viewEnded    = math.MaxUint32
)

// view is what one receiver has of the entity in one of our slots.
type view struct {
	id      Entity // 0 if nothing
	layout  uint32
	defined uint32 // the number of the structure message
	// It has the values of tick acked, and for bit i of have those of i ticks before.
	acked, sent, tried int32 // sent has not been lost so far; tried may have
	have               uint16
	gap                uint16 // the ticks from the one before acked
}

// outdate has the entity defined again. If it has been passed on, and our draft of it has taken its
// slot, the receiver must still be told so: otherwise it would take the draft for the end of its copy.
func (v *view) outdate() {
	if v.layout != viewPassed {
		v.layout = viewStale
	}
}

// viewTable has a row for each slot and a column for each link. In a large world few entities
// change, so it pays to keep all the views of one on the same page of memory.
type viewTable struct {
	cells []view
	taken []bool // by column
	rows  int
}

func (l *link) view(slot int) *view { return &l.views.cells[slot*len(l.views.taken)+l.column] }

func (t *viewTable) addRow() {
	t.cells = append(t.cells, make([]view, len(t.taken))...)
	t.rows++
}

// takeColumn returns an empty one.
func (t *viewTable) takeColumn() int {
	width := len(t.taken)
	if column := slices.Index(t.taken, false); column >= 0 {
		for row := range t.rows {
			t.cells[row*width+column] = view{}
		}
		t.taken[column] = true
		return column
	}
	wider := make([]view, t.rows*(width+1))
	for row := range t.rows {
		copy(wider[row*(width+1):], t.cells[row*width:][:width])
	}
	t.cells, t.taken = wider, append(t.taken, true)
	return width
}
