package replica

import (
	"encoding/binary"
	"math"

	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
	"github.com/tandem/tandem/sync/replica/internal/conduit"
)

// A structure message is applied whole. It begins with the tick in 32 bits, and in 16 the ticks
// between sends. If those are 0, notes follow (notes.go). If not, operations, each after its Uint(0):
//
//	define   slot Uint(8), a definition
//	drop     slot Uint(8), why 2 bits; then the new token if it has been passed on, or the
//	         number of finished matches Uint(0) if it has ended with one
//	write    the entity's name, component 6 bits, its fields that flow to the owner
//	receipt  number Uint(8), 1 bit if the message was taken; if not, who has the role, plus 1, Uint(2)
//	final    fate 2 bits, the number of finished matches Uint(0) if that is its fate, the age of
//	         the values in ticks Uint(0), a definition
//	barrier  nothing; messages wait for it (mailbox.go)
//	inputs   a run of them, as in a preface (catchup.go)
//	redefine slot Uint(8): one of the receiver's, whose baselines the sender has shed (holdings.go)
//	leaving  nothing (leave.go)
//	relies   a count Uint(0), and for each the name of a group and an epoch (vouch.go)
const (
	opDefine = iota
	opDrop
	opWrite
	opReceipt
	opFinal
	opBarrier
	opInputs
	opRedefine
	opLeaving
	opRelies
)

// Why a slot is dropped.
const (
	dropHidden = iota // or it held a draft
	dropEnded
	dropPassed
	dropFinished
)

const (
	structureHeader = 6
	// A message is closed at batchBits, and none is begun while the receiver is so far behind.
	// What changes meanwhile is sent as it stands afterwards, which bounds the backlog.
	batchBits  = 16 << 10 * 8
	maxBacklog = 128 << 10
	maxUnread  = 200
	// The receiver takes so many bytes of messages a tick, and so many operations of one, which is
	// several times what a batch and the largest group hold.
	maxTaken, maxOperations = 256 << 10, 1 << 15
	// hurryTicks is how often a change of hands is repeated unasked. Observers have only a few
	// ticks in hand before they draw the cutover, too few to wait for news of a loss.
	hurryTicks = 4
)

const tooManyOperations = "more changes than a message may hold"

func flowsTo(controller, peer int) codec.Flow {
	if controller == peer {
		return codec.Public | codec.Private
	}
	return codec.Public
}

func (w *World) sendStructure(l *link) {
	if l.hurry > 0 {
		l.hurry--
		l.Hurry(conduit.Structure)
	}
	for l.Backlog(conduit.Structure) <= maxBacklog && l.queued-uint32(l.Delivered(conduit.Structure)) < maxUnread {
		out := &w.writer
		out.Reset()
		out.Bits(uint32(w.tick), 32)
		// Whoever a note makes an owner needs the inputs and the finals first.
		if l.notes.len() > 0 && l.finals.len() == 0 && !w.owesBacklog(l) {
			out.Bits(0, 16)
			w.queueStructure(l, l.notes.drain(out.Finish()))
			if l.notes.grants {
				l.vital, l.notes.grants = l.queued, l.notes.len() > 0
			}
			continue
		}
		out.Bits(uint32(w.interval), 16)
		var said recital
		w.writeOperations(l, &said)
		switch {
		case out.Len() > structureHeader*8:
			w.queueStructure(l, w.finishStructure(said.relies))
		case l.notes.len() == 0:
			return
		}
	}
}

// writeOperations fills one structure message.
func (w *World) writeOperations(l *link, said *recital) {
	out := &w.writer
	w.writeLeaving(l)
	w.writeBacklog(l)
	w.writeReceipts(l)
	w.writeShed(l)
	w.writeFinals(l, said)
	if l.notes.len() > 0 {
		return
	}
	for l.reviews.len() > 0 && out.Len() < batchBits {
		switch slot := int(l.reviews.pop()); {
		case slot == barrierMark:
			out.Uint(opBarrier, 0)
		case l.reviewing.has(slot):
			w.reconcile(l, said, slot)
		}
	}
	w.writeToOwner(l)
}

func (w *World) queueStructure(l *link, message []byte) {
	_, _ = l.Queue(conduit.Structure, message) // MaxGroupBytes and maxBacklog see to it that there is room
	l.queued++
}

// reconcile writes what the receiver lacks of the structure of a slot's group.
func (w *World) reconcile(l *link, said *recital, slot int) {
	e := w.own[slot]
	if e == nil {
		w.reconcileSlot(l, said, slot, nil)
		return
	}
	sees := w.sees(l, e.group) && w.fits(l, e.group)
	// A definition carries values, and a group's values arrive together.
	whole := false
	for _, m := range e.group.members {
		v := l.view(m.slot)
		whole = whole || v.id != m.id || v.layout != m.layout
	}
	for _, m := range e.group.members {
		if !sees {
			w.reconcileSlot(l, said, m.slot, nil)
			continue
		}
		if v := l.view(m.slot); whole && v.id == m.id && int(v.acked) < m.changedFor(l) {
			v.outdate()
		}
		w.reconcileSlot(l, said, m.slot, m)
	}
}

func (w *World) reconcileSlot(l *link, said *recital, slot int, e *entity) {
	out, v := &w.writer, l.view(slot)
	l.reviewing.remove(slot)
	if v.id != 0 && (e == nil || e.id != v.id || v.layout == viewPassed) {
		w.writeDrop(l, said, slot)
	}
	if e == nil || v.id == e.id && v.layout == e.layout {
		return
	}
	out.Uint(opDefine, 0)
	out.Uint(slot, 8)
	said.write(out, e, flowsTo(e.controller, l.Number))
	if e.group.Epoch != (custody.Epoch{}) {
		l.hurry = hurryTicks
	}
	l.quota.set(slot, e.charge)
	tick := int32(w.tick)
	// A receiver that has been drawing the entity needs its value once more, to know whether it rests.
	var gap int32
	if v.id == e.id {
		gap = min(tick-v.acked, math.MaxUint16)
	} else if e.group.Epoch != (custody.Epoch{}) {
		gap = 1
	}
	*v = view{id: e.id, layout: e.layout, defined: l.queued + 1, acked: tick, sent: tick, tried: tick, have: 1, gap: uint16(gap)}
	if e.owed(l, v) {
		l.dirty.add(slot)
	}
}

func (w *World) writeDrop(l *link, said *recital, slot int) {
	out, v := &w.writer, l.view(slot)
	out.Uint(opDrop, 0)
	out.Uint(slot, 8)
	switch e := w.byID[v.id]; {
	case v.layout == viewPassed && e != nil:
		out.Bits(dropPassed, 2)
		said.writeToken(out, e.group.Token)
		l.hurry = hurryTicks
	case v.layout == viewFinished:
		out.Bits(dropFinished, 2)
		out.Uint(w.finished, 0)
	case v.layout == viewEnded:
		out.Bits(dropEnded, 2)
	default:
		out.Bits(dropHidden, 2)
	}
	l.quota.set(slot, 0)
	*v = view{}
}

// writeToOwner writes the fields that we have set on l's entities, as far as they fit.
func (w *World) writeToOwner(l *link) {
	out := &w.writer
	for _, e := range w.written {
		if e.written == 0 || e.from == nil || e.from.link != l {
			continue
		}
		if out.Len() >= 2*batchBits {
			return
		}
		for i := range (e.written & e.shape.components).all() {
			out.Uint(opWrite, 0)
			custody.WriteName(out, custody.Name(e.id))
			out.Bits(uint32(i), 6)
			w.shapeOf(1<<i).Encode(out, codec.ToOwner, codec.Sample{Value: e.shape.part(e.value, i)}, nil)
		}
		e.written = 0
	}
}

func (w *World) takeStructure(l *link) {
	for l.taken < maxTaken {
		message, ok := l.Peek(conduit.Structure)
		if !ok {
			l.waitsUntil = 0
		}
		if !ok || w.awaitsWord(l, message) {
			return
		}
		l.applied++
		l.taken += len(message)
		w.tapStructure(l, message)
		if !w.takeMessage(l, message) {
			w.stats.Malformed++
		}
		l.Pop(conduit.Structure)
	}
}

func (w *World) takeMessage(l *link, message []byte) bool {
	if len(message) < structureHeader {
		return false
	}
	tick, interval := int(int32(binary.LittleEndian.Uint32(message))), int(binary.LittleEndian.Uint16(message[4:]))
	if tick <= 0 || interval > 1000 || !w.believes(l, tick) {
		return false
	}
	if l.tick == 0 || tick > l.tick && w.arrived-l.timeline.observed > snapAt {
		l.timeline.observe(w, tick)
	}
	if w.hear(l, tick); interval == 0 {
		return w.takeNotes(l, message[structureHeader:])
	}
	l.interval = interval
	in := wire.ReadBits(message[structureHeader:])
	var said recital
	for operations := 0; !in.Failed() && !in.Done(); operations++ {
		if operations == maxOperations {
			w.blame(l, tooManyOperations)
			in.Fail()
		}
		switch in.Uint(0) {
		case opDefine:
			slot := in.Uint(8)
			if slot >= MaxEntities {
				w.blame(l, "more entities than a peer may own")
				in.Fail()
			}
			if d := said.read(w, &in, codec.Public|codec.Private, codec.Public); in.Failed() || !w.takeDefinition(l, slot, &d, tick) {
				in.Fail()
			}
		case opDrop:
			w.takeDrop(l, &said, &in, tick)
		case opWrite:
			w.takeWrite(l, &in)
		case opReceipt:
			if r := readReceipt(&in); !in.Failed() {
				w.settle(l.mail, r)
			}
		case opFinal:
			w.takeFinal(l, &said, &in, tick)
		case opBarrier:
			l.mail.passed++
		case opInputs:
			w.readRun(l, &in, tick, false)
		case opRedefine:
			w.takeRedefine(l, &in)
		case opLeaving:
			w.takeLeaving(l)
		case opRelies:
			w.readRelies(l, &in)
		default:
			in.Fail()
		}
	}
	w.prune()
	return !in.Failed()
}

func (w *World) takeDrop(l *link, said *recital, in *wire.BitReader, tick int) {
	var next custody.Token
	var matches int
	slot, why := in.Uint(8), in.Bits(2)
	switch why {
	case dropPassed:
		next = said.readToken(in)
	case dropFinished:
		matches = in.Uint(0)
	}
	s := l.stream(slot)
	if in.Failed() || s == nil {
		return
	}
	early := why == dropFinished && !w.hasFinished(matches)
	if why == dropHidden || why == dropPassed || early {
		tick = 0
	}
	if s.e != nil && s.e.group.Terms != 0 && w.agent != nil && w.adrift < MaxEntities {
		switch g := s.e.group; {
		case early:
			w.castAdrift(g)
		case why != dropPassed:
		case next.Epoch == g.Epoch && s.token.Epoch == g.Epoch:
			w.castAdrift(g) // its owner has learnt before us that it is void, and the copy may be needed
		default:
			w.learn(g, next)
		}
	}
	w.dropStream(s, tick)
}

// hasFinished reports whether we have seen so many matches finish. If we are cut off, our side of one
// may play on with what has ended for the other.
func (w *World) hasFinished(matches int) bool { return w.agent == nil || w.agent.Finished(matches) }

func (w *World) takeWrite(l *link, in *wire.BitReader) {
	e, i := w.byID[Entity(custody.ReadName(in))], w.readComponent(in)
	if in.Failed() {
		return
	}
	part, has := w.shapeOf(1<<i), e != nil && e.ours() && e.shape.has(i)
	next := codec.Sample{Value: w.zero(part)}
	if has {
		assign(&next.Value, e.shape.part(e.value, i))
	}
	switch part.Decode(in, codec.ToOwner, &next, nil); {
	case in.Failed() || !has || w.leaving: // its controller will tell the next owner, if there is one
	case e.controller != l.Number:
		w.stats.Unauthorised++
	case w.onArrive[i] == nil || w.onArrive[i](e.id, e.shape.part(e.value, i), next.Value):
		part.Copy(e.shape.part(e.value, i), next.Value, codec.ToOwner)
		w.resized(e)
	}
}
