package replica

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
	"github.com/tandem/tandem/sync/replica/internal/conduit"
)

// earlyBacklog is the backlog of structure, in bytes, beyond which a definition is unlikely to
// have left yet, so that values sent after it would arrive first.
const earlyBacklog = 8 << 10

// sender is the memory that Flush works in.
type sender struct {
	flush      uint64 // counts them
	visit      uint64 // counts the links in them
	encodings  []encoding
	arena      []byte
	candidates []candidate
	records    []record

	packet   []byte // nil if none is begun
	tail     wire.BitWriter
	room     int // bits
	previous int // the last record's slot
	count    int // of its records
	credited int // of those that may become baselines
}

// coded finds an entity's encodings in this flush.
type coded struct {
	flush uint64
	first int32
}

// encoding is an entity's values, coded against one set of baselines.
type encoding struct {
	flows        codec.Flow
	acked        int32
	chosen       uint32 // 0 for none
	offset, bits int
	next         int32 // of the same entity, or -1
}

type candidate struct {
	e     *entity
	score float32
}

type record struct {
	e            *entity
	kind         uint32
	offset, bits int
}

func (s *sender) reset() {
	s.flush++
	s.encodings, s.arena = s.encodings[:0], s.arena[:0]
}

// record stamps the changes since the last flush with this tick.
func (w *World) record() {
	for _, e := range w.touched {
		flows := e.touched
		if e.touched, e.listed = 0, false; !e.ours() {
			continue
		}
		if w.inUse {
			w.note(e, w.tick)
		}
		switch {
		case e.past.count == 0, flows&codec.Public != 0: // the first has been defined anew
			e.changed = [2]int{w.tick, w.tick}
		case flows&codec.Private != 0:
			e.changed[1] = w.tick
		default:
			continue
		}
		e.group.stirred = w.tick
		oldest := w.tick
		for _, l := range w.links {
			if v := l.view(e.slot); v.id == e.id {
				l.dirty.add(e.slot)
				oldest = min(oldest, int(v.acked))
			}
		}
		if e.past.keepFrom(oldest - codec.Span); e.past.count == maxPast {
			e.past.dropOldest()
		}
		e.past.add(w.tick, 0, e.value)
		if w.visible != nil {
			w.reviewSight(e)
		}
	}
	clear(w.touched)
	w.touched = w.touched[:0]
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

// gather lists the entities, or for a group one of them, whose values are due.
func (w *World) gather(l *link) []candidate {
	s := &w.sender
	s.visit++
	s.candidates = s.candidates[:0]
	for i, word := range l.dirty {
		for ; word != 0; word &= word - 1 {
			slot := i<<6 + bits.TrailingZeros64(word)
			e, v := w.own[slot], l.view(slot)
			if e == nil || v.id != e.id {
				l.dirty.remove(slot)
				continue
			}
			g, waited := e.group, w.tick-int(v.tried)
			switch {
			case !e.owed(l, v):
				l.dirty.remove(slot)
			case g.ResendAfterLoss && e.underWay(l, v):
			case waited < max(g.every, 1) || g.visited == s.visit || l.reviewing.has(slot):
			case w.visible != nil && !w.sees(l, g):
				l.review(slot)
			default:
				g.visited = s.visit
				s.candidates = append(s.candidates, candidate{e, float32(g.Priority) * float32(waited)})
			}
		}
	}
	// While all fits, the order of the slots makes for the shortest addresses.
	if l.limited {
		slices.SortFunc(s.candidates, func(a, b candidate) int { return cmp.Or(cmp.Compare(b.score, a.score), a.e.slot-b.e.slot) })
	}
	return s.candidates
}

// sendPackets sends what is due, for as long as the budget lasts.
func (w *World) sendPackets(now time.Duration, l *link, values bool) {
	if values {
		candidates, delivered := w.gather(l), uint32(l.Delivered(conduit.Structure))
		l.limited = false
		for _, c := range candidates {
			size := w.prepare(l, c.e, delivered)
			if size == 0 {
				continue
			}
			if l.limited = !w.makeRoom(now, l, size); l.limited {
				break
			}
			w.write(l)
		}
		w.closePacket(now, l)
	}
	for more := true; more; {
		packet, _ := l.Begin(now, false)
		more = w.finish(now, l, packet)
	}
}

// prepare codes the records of e's group, and returns their size, or 0 if they cannot go now.
func (w *World) prepare(l *link, e *entity, delivered uint32) (size int) {
	s := &w.sender
	s.records = s.records[:0]
	members := e.group.members
	for _, m := range members {
		v := l.view(m.slot)
		early := v.defined > delivered
		if len(members) > 1 && (early || l.reviewing.has(m.slot)) || early && l.Backlog(conduit.Structure) > earlyBacklog {
			return 0
		}
		if m == e || m.owed(l, v) {
			r := w.encode(l, m, v, early)
			s.records, size = append(s.records, r), size+r.bits+maxAddress
		}
	}
	if size <= maxRecords {
		return size
	}
	for _, r := range s.records {
		if r.kind != kindEarly {
			l.view(r.e.slot).layout = viewStale
			l.review(r.e.slot)
		}
	}
	return 0
}

// encode codes an entity's values for one receiver, unless another with the same baselines has had them.
func (w *World) encode(l *link, e *entity, v *view, early bool) record {
	s := &w.sender
	r := record{e: e, kind: kindDelta}
	key := encoding{flows: flowsTo(e.controller, l.Number), acked: v.acked, chosen: e.shape.Choose(uint32(v.have) & (2<<codec.Span - 1))}
	if early {
		r.kind = kindEarly
	} else if int(v.acked)-(bits.Len32(key.chosen)-1) < e.past.at(0).Tick {
		r.kind = kindWhole
	}
	if r.kind != kindDelta {
		key.acked, key.chosen = 0, 0
	}
	if e.coded.flush != s.flush {
		e.coded = coded{flush: s.flush, first: -1}
	}
	for i := e.coded.first; i >= 0; i = s.encodings[i].next {
		if c := &s.encodings[i]; c.acked == key.acked && c.chosen == key.chosen && c.flows == key.flows {
			r.offset, r.bits = c.offset, c.bits
			return r
		}
	}

	w.past = w.past[:0]
	at := e.past.count - 1
	for rest := key.chosen; rest != 0; rest &= rest - 1 {
		tick := int(key.acked) - bits.TrailingZeros32(rest)
		for e.past.at(at).Tick > tick {
			at--
		}
		w.past = append(w.past, codec.Sample{Tick: tick, Value: e.past.at(at).Value})
	}
	w.writer.Reset()
	e.shape.Encode(&w.writer, key.flows, codec.Sample{Tick: w.tick, Value: e.value}, w.past)
	w.stats.Encodings++
	key.offset, key.bits, key.next = len(s.arena), w.writer.Len(), e.coded.first
	s.arena = append(s.arena, w.writer.Finish()...)
	e.coded.first, s.encodings = int32(len(s.encodings)), append(s.encodings, key)
	r.offset, r.bits = key.offset, key.bits
	return r
}

// makeRoom sees to it that the open packet has room for so many bits, if the budget allows.
func (w *World) makeRoom(now time.Duration, l *link, size int) bool {
	s := &w.sender
	for s.packet == nil || s.tail.Len()+size > s.room {
		if s.packet != nil && !w.closePacket(now, l) {
			return false
		}
		allowance := l.Allowance(now)
		if allowance <= 0 {
			return false
		}
		s.packet, _ = l.Begin(now, true)
		s.previous, s.count, s.credited = -1, 0, 0
		s.tail.Reset()
		if s.tail.Bool(w.tick-l.keptTick < 1<<lowBits/4) {
			s.tail.Bits(uint32(w.tick), lowBits)
		} else {
			s.tail.Bits(uint32(w.tick), 32)
		}
		s.tail.Bits(l.queued, lowBits)
		s.room = min((MaxPacket-len(s.packet))*8, max(allowance*8, s.tail.Len()+size))
	}
	return true
}

// write puts the prepared records in the open packet.
func (w *World) write(l *link) {
	s := &w.sender
	for _, r := range s.records {
		slot, v := r.e.slot, l.view(r.e.slot)
		switch skipped := slot - s.previous - 1; {
		case r.kind != kindDelta || skipped < 0:
			s.tail.Uint(escape, 0)
			s.tail.Bits(r.kind, 2)
			s.tail.Uint(slot, 8)
		case skipped < escape:
			s.tail.Uint(skipped, 0)
		default:
			s.tail.Uint(skipped+1, 0)
		}
		if r.kind == kindEarly {
			s.tail.Uint(int(l.queued-v.defined), 0)
			s.tail.Uint(r.bits, 6)
		} else {
			v.sent = int32(w.tick)
			l.openSlots.push(int32(slot))
			s.credited++
		}
		s.tail.Append(s.arena[r.offset:], r.bits)
		v.tried, s.previous = int32(w.tick), slot
		s.count++
	}
	w.stats.Records += uint64(len(s.records))
}

// closePacket sends the open packet, and reports whether there was anything to send.
func (w *World) closePacket(now time.Duration, l *link) bool {
	s := &w.sender
	packet := s.packet
	if s.packet = nil; packet == nil {
		return false
	}
	if s.count > 0 {
		packet = append(packet, s.tail.Finish()...)
		l.open.push(openPacket{tick: w.tick, slots: s.credited, queued: l.queued})
	}
	return w.finish(now, l, packet)
}

func (w *World) finish(now time.Duration, l *link, packet []byte) bool {
	if !l.Finish(now, packet) {
		return false
	}
	w.transmit(l, packet)
	return true
}
