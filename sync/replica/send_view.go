package replica

import (
	"math"
	"slices"
)

// In place of a layout, a view may say why its entity has left the slot.
const (
	viewOutdated = 0
	viewHidden   = math.MaxUint32 - 4 // all layouts are below this
	viewMoved    = math.MaxUint32 - 3 // it comes from someone else
	viewFinished = math.MaxUint32 - 2 // with its match
	viewPassed   = math.MaxUint32 - 1
	viewEnded    = math.MaxUint32
)

// outbound is what one receiver has of our entities, and what it has yet to be sent.
type outbound struct {
	views     *viewTable
	column    int
	dirty     bitset // slots whose values it may lack
	reviews   queue[int32]
	reviewing bitset // slots in reviews, whose structure it may lack
	markers   int    // how many markers have been queued in reviews
	open      queue[openPacket]
	openSlots queue[int32]
	keptTick  int  // the tick of the newest packet that it is known to have kept
	limited   bool // the budget ran out last time
	finals    finals
	quota     quota
	viaHost   bool // we leave it to the host
	declines  bool // it has no room to serve our entities
	progress  progress
}

// openPacket is one whose fate is unknown. Its slots are in openSlots.
type openPacket struct {
	tick, slots int
	queued      uint32
}

// review notes that a slot's structure, or who may see it, may have changed.
func (o *outbound) review(slot int) {
	if !o.reviewing.has(slot) {
		o.reviewing.add(slot)
		o.reviews.push(int32(slot))
	}
}

// markerSlot, among the slots to review, stands for a marker.
const markerSlot = -1

// mark returns the number of a marker that the receiver gets after all the structure that it lacks now.
func (o *outbound) mark() int {
	if o.reviews.len() == 0 || o.reviews.last() != markerSlot {
		o.reviews.push(markerSlot)
		o.markers++
	}
	return o.markers
}

// outcome notes whether the receiver has kept the values in the oldest open packet.
func (o *outbound) outcome(_ uint32, kept bool) {
	p := o.open.pop()
	if kept {
		o.keptTick = p.tick
	}
	for range p.slots {
		slot := int(o.openSlots.pop())
		switch v := o.view(slot); {
		case v.id == 0 || v.defined > p.queued:
		case kept:
			gap := uint(p.tick - int(v.acked))
			v.have, v.gap, v.acked = v.have<<gap|1, uint16(min(gap, math.MaxUint16)), int32(p.tick)
		case int(v.sent) == p.tick:
			v.sent = v.acked
			o.dirty.add(slot)
		}
	}
}

// view is what one receiver has of the entity in one of our slots.
type view struct {
	id      Entity // 0 if nothing
	layout  uint32 // that of the definition that it was sent
	defined uint32 // the number of the structure message with that
	// The receiver has the values of the tick acked, and for each bit i of have those of i ticks earlier. tried is
	// the tick in which we last sent values. sent is the same, but goes back to acked once they are known lost.
	acked, sent, tried int32
	have               uint16
	gap                uint16 // the ticks between acked and the values that it had before
}

// outdate has the entity defined again. If it has been passed on, and our draft of it has taken its
// slot, the receiver must still be told so: otherwise it would take the draft for the end of its copy.
func (v *view) outdate() {
	if v.layout != viewPassed {
		v.layout = viewOutdated
	}
}

// viewTable has a row for each slot and a column for each link. In a large world few entities
// change, so it pays to keep all the views of one on the same page of memory.
type viewTable struct {
	cells []view
	taken []bool // by column
	rows  int
}

func (o *outbound) view(slot int) *view { return &o.views.cells[slot*len(o.views.taken)+o.column] }

func (t *viewTable) addRow() {
	t.cells = append(t.cells, make([]view, len(t.taken))...)
	t.rows++
}

// takeColumn returns an empty column, for a new link.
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
	t.cells = wider
	t.taken = append(t.taken, true)
	return width
}

func (e *entity) changedFor(l *link) int {
	if e.controller == l.Number {
		return e.changed[1]
	}
	return e.changed[0]
}

// owed reports whether a receiver needs newer values of an entity. It needs a smooth entity's last
// value twice, to know that it rests.
func (e *entity) owed(l *link, v *view) bool {
	changed := e.changedFor(l)
	return int(v.acked) < changed || int(v.acked)-int(v.gap) < changed && e.shape.Smooth()
}

// underWay reports whether all that is owed has been sent, and may yet arrive.
func (e *entity) underWay(l *link, v *view) bool {
	changed := e.changedFor(l)
	return v.sent > v.acked && (int(v.sent) > changed || int(v.sent) == changed && !e.shape.Smooth())
}
