package replica

import (
	"math/bits"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
	"github.com/tandem/tandem/sync/replica/internal/conduit"
)

// A structure message is a string of bits, and is applied whole:
//
//	tick 32 bits, send interval Uint(0), and then operations, each after its Uint(0):
//	define   slot Uint(8), counter Uint(8), parent's counter or 0 Uint(0), controller+1 Uint(0),
//	         singleton 1 bit, ticks between sends Uint(0), the number of components Uint(0),
//	         each one's index 6 bits, and their values, whole
//	drop     slot Uint(8)
//	write    the receiver's counter Uint(8), component 6 bits, its fields that flow to the owner
const (
	opDefine = iota
	opDrop
	opWrite

	// A message is closed at batchBits, and none is begun while the receiver is so far behind.
	// What changes meanwhile is sent as it stands afterwards, which bounds the backlog.
	batchBits  = 16 << 10 * 8
	maxBacklog = 128 << 10
	maxUnread  = 200
	// The receiver takes so many bytes of messages a tick, and so many operations of one, which is
	// several times what a batch and the largest group hold.
	maxTaken, maxOperations = 256 << 10, 1 << 15
)

func counter(id Entity) int { return int(uint32(id)) }

func (e *entity) flowsTo(peer int) codec.Flow {
	if e.controller == peer {
		return codec.Public | codec.Private
	}
	return codec.Public
}

func (w *World) sendStructure(l *link) {
	for more := true; more; {
		if l.Backlog(conduit.Structure) > maxBacklog || l.queued-uint32(l.Delivered(conduit.Structure)) >= maxUnread {
			return
		}
		out := &w.writer
		out.Reset()
		out.Bits(uint32(w.tick), 32)
		out.Uint(w.interval, 0)
		header := out.Len()
		for l.reviews.len() > 0 && out.Len() < batchBits {
			if slot := int(l.reviews.pop()); l.reviewing.has(slot) {
				w.reconcile(l, slot)
			}
		}
		more = w.writeToOwner(l) || l.reviews.len() > 0
		if out.Len() == header {
			return
		}
		_, _ = l.Queue(conduit.Structure, out.Finish()) // MaxGroupBytes and maxBacklog see to it that there is room
		l.queued++
	}
}

// reconcile writes what the receiver lacks of the structure of a slot's group.
func (w *World) reconcile(l *link, slot int) {
	e := w.own[slot]
	if e == nil {
		w.reconcileSlot(l, slot, nil)
		return
	}
	sees := w.sees(l, e.group)
	// A definition carries values, and a group's values arrive together.
	whole := false
	for _, m := range e.group.members {
		v := l.view(m.slot)
		whole = whole || v.id != m.id || v.layout != m.layout
	}
	for _, m := range e.group.members {
		if !sees {
			w.reconcileSlot(l, m.slot, nil)
			continue
		}
		if v := l.view(m.slot); whole && int(v.acked) < m.changedFor(l) {
			v.layout = 0
		}
		w.reconcileSlot(l, m.slot, m)
	}
}

func (w *World) reconcileSlot(l *link, slot int, e *entity) {
	out, v := &w.writer, l.view(slot)
	l.reviewing.remove(slot)
	if v.id != 0 && (e == nil || e.id != v.id) {
		out.Uint(opDrop, 0)
		out.Uint(slot, 8)
		*v = view{}
	}
	if e == nil || v.id == e.id && v.layout == e.layout {
		return
	}
	out.Uint(opDefine, 0)
	out.Uint(slot, 8)
	out.Uint(counter(e.id), 8)
	out.Uint(counter(e.parent), 0)
	out.Uint(e.controller+1, 0)
	out.Bool(e.singleton)
	out.Uint(e.group.every, 0)
	out.Uint(bits.OnesCount64(uint64(e.shape.components)), 0)
	for i := range e.shape.all() {
		out.Bits(uint32(i), 6)
	}
	e.shape.Encode(out, e.flowsTo(l.Number), codec.Sample{Tick: w.tick, Value: e.value}, nil)
	tick := int32(w.tick)
	*v = view{id: e.id, layout: e.layout, defined: l.queued + 1, acked: tick, sent: tick, tried: tick, have: 1}
}

// writeToOwner writes the fields that we have set on l's entities, and reports whether it had
// to stop short.
func (w *World) writeToOwner(l *link) (more bool) {
	out := &w.writer
	for _, e := range w.written {
		if e.from != l || e.written == 0 {
			continue
		}
		if out.Len() >= 2*batchBits {
			return true
		}
		for i := range (e.written & e.shape.components).all() {
			out.Uint(opWrite, 0)
			out.Uint(counter(e.id), 8)
			out.Bits(uint32(i), 6)
			w.shapeOf(1<<i).Encode(out, codec.ToOwner, codec.Sample{Value: e.shape.part(e.value, i)}, nil)
		}
		e.written = 0
	}
	return false
}

func (w *World) takeStructure(l *link) {
	for message, ok := l.Peek(conduit.Structure); ok && l.taken < maxTaken; message, ok = l.Peek(conduit.Structure) {
		l.applied++
		l.taken += len(message)
		in := wire.ReadBits(message)
		tick, interval := int(int32(in.Bits(32))), in.Uint(0)
		if tick <= 0 || interval < 1 || interval > 1000 {
			in.Fail()
		} else {
			l.interval = interval
			if l.tick == 0 || tick > l.tick && w.arrived-l.timeline.observed > snapAt {
				l.timeline.observe(w, tick)
			}
			l.tick = max(l.tick, tick)
		}
		for operations := 0; !in.Failed() && !in.Done(); operations++ {
			if operations == maxOperations {
				in.Fail()
			}
			switch in.Uint(0) {
			case opDefine:
				w.takeDefinition(l, &in, tick)
			case opDrop:
				if slot := in.Uint(8); !in.Failed() {
					w.dropCopy(l, slot)
				}
			case opWrite:
				w.takeWrite(l, &in)
			default:
				in.Fail()
			}
		}
		if in.Failed() {
			w.stats.Malformed++
		}
		l.Pop(conduit.Structure)
	}
}

func (w *World) readComponent(in *wire.BitReader) int {
	i := int(in.Bits(6))
	if i >= len(w.schema.layouts) {
		in.Fail()
		return 0
	}
	return i
}

func (w *World) takeDefinition(l *link, in *wire.BitReader, tick int) {
	name := func(counter int) Entity {
		if counter == 0 {
			return 0
		}
		return Entity(l.Space)<<32 | Entity(counter)
	}
	d := entity{from: l, slot: in.Uint(8), id: name(in.Uint(8)), parent: name(in.Uint(0)), controller: in.Uint(0) - 1}
	d.singleton, d.every = in.Bool(), in.Uint(0)
	var set components
	for n := in.Uint(0); n > 0 && !in.Failed(); n-- {
		set |= 1 << w.readComponent(in)
	}
	e := w.byID[d.id]
	if in.Failed() || d.id == 0 || d.slot >= MaxEntities || e != nil && (e.from != l || e.slot != d.slot) {
		in.Fail()
		return
	}
	if e != nil {
		d.shape, d.value = e.shape, e.value
	}
	w.reshape(&d, set)
	next := codec.Sample{Tick: tick}
	assign(&next.Value, d.value)
	for i := range set.all() { // in case we have ceased to be its controller
		zero := codec.Value{Ints: make([]int32, w.schema.layouts[i].Ints()), Blobs: make([]string, w.schema.layouts[i].Blobs())}
		w.schema.layouts[i].Zero(zero)
		w.schema.layouts[i].Copy(d.shape.part(next.Value, i), zero, codec.Private)
	}
	flows := d.flowsTo(w.self.Number)
	if d.shape.Decode(in, flows, &next, nil); in.Failed() {
		return
	}

	if e == nil {
		w.dropCopy(l, d.slot)
		e = &entity{from: l, slot: d.slot, id: d.id, singleton: d.singleton}
		w.addCopy(l, e)
	} else if e.shape.components != set {
		w.noteComponents(e, Removed, e.shape.components&^set)
		w.noteComponents(e, Added, set&^e.shape.components)
		e.reshapeShown(d.shape, next.Value)
	}
	e.parent, e.controller, e.every, e.flows, e.defined = d.parent, d.controller, d.every, flows, l.applied
	e.shape, e.value, e.past.count, e.unsure = d.shape, d.value, 0, set
	e.past.add(tick, 0, next.Value)
	w.apply(e, next)
}

func (w *World) addCopy(l *link, e *entity) {
	for e.slot >= len(l.copies) {
		l.copies = append(l.copies, nil)
	}
	l.copies[e.slot] = e
	w.list(e)
	if !e.singleton {
		w.news.changes = append(w.news.changes, Change{Kind: Spawned, Entity: e.id})
	} else if l.Number == w.host {
		w.single = e
	}
}

func (w *World) dropCopy(l *link, slot int) {
	if slot >= len(l.copies) || l.copies[slot] == nil {
		return
	}
	e := l.copies[slot]
	l.copies[slot], e.written = nil, 0
	w.unlist(e)
	w.gone.bury(w.now, e.id)
	if !e.singleton {
		w.news.changes = append(w.news.changes, Change{Kind: Despawned, Entity: e.id})
	}
}

func (w *World) noteComponents(e *entity, kind ChangeKind, set components) {
	for i := range set.all() {
		if !e.singleton {
			w.news.changes = append(w.news.changes, Change{Kind: kind, Entity: e.id, Component: w.schema.specs[i].Name})
		}
	}
}

func (w *World) takeWrite(l *link, in *wire.BitReader) {
	e, i := w.byID[Entity(w.self.Space)<<32|Entity(in.Uint(8))], w.readComponent(in)
	if in.Failed() {
		return
	}
	layout, has := w.schema.layouts[i], e != nil && e.shape.has(i)
	next := codec.Sample{Value: codec.Value{Ints: make([]int32, layout.Ints()), Blobs: make([]string, layout.Blobs())}}
	if layout.Zero(next.Value); has {
		assign(&next.Value, e.shape.part(e.value, i))
	}
	switch w.shapeOf(1<<i).Decode(in, codec.ToOwner, &next, nil); {
	case in.Failed() || !has: // it may have gone meanwhile
	case e.controller != l.Number:
		w.stats.Unauthorised++
	case w.onArrive[i] == nil || w.onArrive[i](e.id, e.shape.part(e.value, i), next.Value):
		layout.Copy(e.shape.part(e.value, i), next.Value, codec.ToOwner)
	}
}
