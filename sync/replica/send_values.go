package replica

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/conduit"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// Values travel in the tail of a conduit's packet, as a string of bits:
//
//	near      1 bit; then 10 low bits of the tick, or else all 32
//	queued    10 low bits of the number of structure messages so far
//	ground    flag: a hint to the codec (send_ground.go)
//	records, each a Uint(0) and an entity's values
//
// The Uint counts the slots skipped since the last record, plus one from escape up. The values
// are coded against those of the same entity that the receiver is known to have: its definition,
// and the records in packets up to the conduit's watermark. Both ends know which those are, so a
// record need not say. After escape come 2 bits of kind, and the slot as Uint(8).
const (
	escape  = 62
	lowBits = 10
	// A tick is near if it is less than nearTicks after that of a packet which the receiver is known to have kept.
	nearTicks = 1 << lowBits / 4

	// kindDelta is as above.
	kindDelta = 0
	// kindWhole is coded against nothing.
	kindWhole = 1
	// kindEarly is whole, and for an entity whose definition may still be on its way. It is
	// preceded by how many structure messages ago that was, as Uint(0), and its length in bits, as
	// Uint(6). It is never a baseline.
	kindEarly = 2

	// In a broadcast the other kinds are preceded by their length in bits too, as Uint(lengthOrder).
	lengthOrder = 4

	// maxRecords, in bits, is the most for one group in one packet. A larger one is defined anew.
	maxRecords = (MaxPacket - 100) * 8
	// maxAddress is the most bits before a record's values.
	maxAddress = 96
	// maxPast bounds an entity's history. An owner that has lost a baseline sends the value whole.
	maxPast = 256
)

// earlyBacklog is the backlog of structure, in bytes, beyond which a definition is unlikely to
// have left yet, so that values sent after it would arrive first.
const earlyBacklog = 8 << 10

// packer sends values. It picks those that are due to a receiver, codes them, and fills packets with them
// for as long as the budget lasts.
type packer struct {
	basics
	linkRoom func(peer int) int // may be nil
	outbox   *outbox

	send       func(peer int, packet []byte)
	lastValues int // the last tick in which values were due
	preface    []byte

	// These last for one flush, in which receivers with the same baselines share an encoding.
	encodings  []encoding
	arena      []byte
	candidates []candidate
	records    []record
	writer     wire.BitWriter

	ground   ground // for the receiver whose turn it is
	packet   []byte // nil if none is begun
	tail     wire.BitWriter
	room     int // bits
	previous int // the last record's slot
	count    int // of its records
	credited int // how many of those may become baselines
}

// encoding is an entity's values, coded against one set of baselines.
type encoding struct {
	encodingKey
	offset, bits int32
	next         int32 // of the same entity, or -1
}

type encodingKey struct {
	broadcast bool
	acked     int32
	chosen    uint16 // 0 for none
	flows     codec.Flow
	grounded  bool
}

type candidate struct {
	view    *view
	summary int32
	score   float32
}

type record struct {
	view         *view
	slot         int32
	kind         uint32
	offset, bits int32
}

// begin starts a flush.
func (pk *packer) begin() {
	if pk.clock.tick-pk.lastValues >= pk.clock.interval {
		pk.lastValues = pk.clock.tick
	}
	pk.encodings, pk.arena = pk.encodings[:0], pk.arena[:0]
}

// gather lists the entities, or for a group one of them, whose values are due.
func (pk *packer) gather(l *link) []candidate {
	pk.store.beginWalk()
	pk.candidates = pk.candidates[:0]
	summaries, tick, at := &pk.outbox.summaries, pk.clock.tick, int32(-1)
	usual := pk.outbox.visible == nil && l.viewer.farEvery == 0
	for i, word := range l.out.dirty {
		for ; word != 0; word &= word - 1 {
			slot := i<<6 + bits.TrailingZeros64(word)
			v := l.out.view(slot)
			waited := tick - int(v.tried)
			// The usual case needs only the entity's summary.
			at = summaries.findAfter(at, slot)
			if at >= 0 && usual {
				if s := &summaries.list[at]; s.eager && v.id == s.id && v.acked < s.changed && waited >= 1 && !l.out.reviewing.has(slot) {
					pk.candidates = append(pk.candidates, candidate{v, at, s.priority * float32(waited)})
					continue
				}
			}
			e := pk.outbox.slots[slot]
			if e == nil || v.id != e.id {
				l.out.dirty.remove(slot)
				continue
			}
			g := e.group
			switch {
			case !e.owed(l, v):
				l.out.dirty.remove(slot)
			case g.ResendAfterLoss && e.underWay(l, v):
			case waited < g.every && (g.origin == nil || e.changed[0] <= int(v.tried)): // a proxy's owner has waited already
			case pk.outbox.tooSoon(l, g, waited):
			case waited < 1 || g.visited == pk.store.visits || l.out.reviewing.has(slot):
			case pk.outbox.visible != nil && !pk.outbox.sends(l, g):
				l.out.review(slot)
			default:
				g.visited = pk.store.visits
				pk.candidates = append(pk.candidates, candidate{v, summaries.of(e), float32(g.Priority) * float32(waited)})
			}
		}
	}
	// While all fits, the order of the slots makes for the shortest addresses.
	if l.out.limited {
		slices.SortFunc(pk.candidates, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(b.score, a.score), int(summaries.list[a.summary].slot-summaries.list[b.summary].slot))
		})
	}
	return pk.candidates
}

// sendPackets sends the bits of a preface, if there are any, and what is due for as long as the budget lasts.
func (pk *packer) sendPackets(now time.Duration, l *link, preface []byte) {
	if pk.linkRoom != nil && !l.broadcast {
		l.Limit(pk.linkRoom(l.Number))
	}
	if len(preface) > 0 {
		pk.preface = append(binary.LittleEndian.AppendUint32(pk.preface, uint32(len(preface))), preface...)
	}
	if pk.lastValues == pk.clock.tick {
		pk.sendValues(now, l)
	}
	for more := true; more; {
		packet, _ := l.Begin(now, false)
		more = pk.finish(now, l, packet)
	}
	pk.transmit(l, nil)
}

// sendValues sends those that are due, for as long as the budget lasts.
func (pk *packer) sendValues(now time.Duration, l *link) {
	candidates := pk.gather(l)
	delivered := uint32(l.Delivered(conduit.Structure))
	l.out.limited = false
	pk.ground = pk.outbox.surveyor.groundFor(len(candidates))
	for i, fetched := 0, 0; i < len(candidates); i++ {
		i += pk.writeShared(l, candidates[i:], delivered)
		if i == len(candidates) {
			break
		}
		if i >= fetched {
			fetched = pk.prefetchBaselines(candidates, i)
		}
		size := pk.prepare(l, candidates[i].summary, delivered)
		if size == 0 {
			continue
		}
		if !pk.fits(size) && !pk.makeRoom(now, l, size) {
			l.out.limited = true
			break
		}
		pk.write(l)
	}
	pk.closePacket(now, l)
}

// prepare codes the records of a candidate's group, and returns their size, or 0 if they cannot go now.
func (pk *packer) prepare(l *link, candidate int32, delivered uint32) (size int) {
	pk.records = pk.records[:0]
	if s := &pk.outbox.summaries.list[candidate]; s.alone {
		v := l.out.view(int(s.slot))
		early := v.defined > delivered
		if early && l.Backlog(conduit.Structure) > earlyBacklog {
			return 0
		}
		size = pk.addRecord(l, s, v, early)
	} else {
		e := s.e
		for _, m := range e.group.members {
			v := l.out.view(m.slot)
			if v.defined > delivered || l.out.reviewing.has(m.slot) {
				return 0
			}
			if m == e || m.owed(l, v) {
				at := pk.outbox.summaries.of(m)
				size += pk.addRecord(l, &pk.outbox.summaries.list[at], v, false)
			}
		}
	}
	if size <= maxRecords {
		return size
	}
	for _, r := range pk.records {
		if r.kind != kindEarly {
			r.view.layout = viewOutdated
			l.out.review(int(r.slot))
		}
	}
	return 0
}

// addRecord prepares an entity's record for one receiver, and returns the most bits that it will take. The values are
// coded unless another receiver with the same baselines has had them.
func (pk *packer) addRecord(l *link, s *summary, v *view, early bool) int {
	kind := uint32(kindWhole)
	key := encodingKey{broadcast: l.broadcast, flows: flowsTo(int(s.controller), l.Number)}
	if early {
		kind = kindEarly
	} else if chosen := s.baselines(v); chosen != 0 {
		kind = kindDelta
		key.acked = v.acked
		key.chosen = uint16(chosen)
		key.grounded = pk.ground.Known()
	}
	at := s.coded
	for at >= 0 && pk.encodings[at].encodingKey != key {
		at = pk.encodings[at].next
	}
	if at < 0 {
		pk.encode(s, key)
		at = s.coded
	}
	c := &pk.encodings[at]
	r := extend(&pk.records)
	r.view = v
	r.slot = s.slot
	r.kind = kind
	r.offset = c.offset
	r.bits = c.bits
	return int(c.bits) + maxAddress
}

// encode gives an entity another encoding.
func (pk *packer) encode(s *summary, key encodingKey) {
	e := s.e
	var samples [codec.MaxPast]codec.Sample
	past := e.past.chosen(&samples, int(key.acked), uint32(key.chosen))
	pk.writer.Reset()
	if e.group.origin != nil || key.broadcast {
		e.writeServed(&pk.writer, pk.clock.tick)
	}
	e.shape.EncodeOver(&pk.writer, key.flows, codec.Sample{Tick: pk.clock.tick, Value: e.value}, past, pk.ground.of(e.shape))
	pk.stats.Encodings++
	c := extend(&pk.encodings)
	c.encodingKey = key
	c.offset = int32(len(pk.arena))
	c.bits = int32(pk.writer.Len())
	c.next = s.coded
	code := pk.writer.Finish()
	pk.arena = append(pk.arena, code...)
	s.coded = int32(len(pk.encodings) - 1)
	s.share(key, code, int(c.bits))
}

// fits reports whether a packet is open, and has room for so many bits.
func (pk *packer) fits(size int) bool { return pk.packet != nil && pk.tail.Len()+size <= pk.room }

// makeRoom sees to it that the open packet has room for so many bits, if the budget allows.
func (pk *packer) makeRoom(now time.Duration, l *link, size int) bool {
	for !pk.fits(size) {
		if pk.packet != nil && !pk.closePacket(now, l) {
			return false
		}
		allowance := l.Allowance(now)
		if allowance <= 0 {
			return false
		}
		pk.packet, _ = l.Begin(now, true)
		pk.previous, pk.count, pk.credited = -1, 0, 0
		pk.tail.Reset()
		if pk.tail.Bool(pk.clock.tick-l.out.keptTick < nearTicks) {
			pk.tail.Bits(uint32(pk.clock.tick), lowBits)
		} else {
			pk.tail.Bits(uint32(pk.clock.tick), 32)
		}
		pk.tail.Bits(l.queued, lowBits)
		pk.ground.write(&pk.tail)
		pk.room = min((MaxPacket-len(pk.packet))*8, max(allowance*8, pk.tail.Len()+size))
	}
	return true
}

// write puts the prepared records in the open packet.
func (pk *packer) write(l *link) {
	for i := range pk.records {
		r := &pk.records[i]
		slot, v := int(r.slot), r.view
		switch skipped := slot - pk.previous - 1; {
		case r.kind != kindDelta || skipped < 0:
			pk.tail.Uint(escape, 0)
			pk.tail.Bits(r.kind, 2)
			pk.tail.Uint(slot, 8)
		case skipped < escape:
			pk.tail.Uint(skipped, 0)
		default:
			pk.tail.Uint(skipped+1, 0)
		}
		if r.kind == kindEarly {
			pk.tail.Uint(int(l.queued-v.defined), 0)
			pk.tail.Uint(int(r.bits), 6)
		} else {
			if l.broadcast {
				pk.tail.Uint(int(r.bits), lengthOrder)
			}
			v.sent = int32(pk.clock.tick)
			l.out.openSlots.push(int32(slot))
			pk.credited++
		}
		pk.tail.Append(pk.arena[r.offset:], int(r.bits))
		v.tried = int32(pk.clock.tick)
		pk.previous = slot
		pk.count++
	}
	pk.stats.Records += uint64(len(pk.records))
}

// closePacket sends the open packet, and reports whether there was anything to send.
func (pk *packer) closePacket(now time.Duration, l *link) bool {
	packet := pk.packet
	pk.packet = nil
	if packet == nil {
		return false
	}
	if pk.count > 0 {
		packet = append(packet, pk.tail.Finish()...)
		l.out.open.push(openPacket{tick: pk.clock.tick, slots: pk.credited, queued: l.queued})
	}
	return pk.finish(now, l, packet)
}

func (pk *packer) finish(now time.Duration, l *link, packet []byte) bool {
	if !l.Finish(now, packet) {
		return false
	}
	pk.transmit(l, packet)
	return true
}

// transmit sends a packet, which may be none, and the preface if that is still waiting.
func (pk *packer) transmit(l *link, packet []byte) {
	if len(pk.preface) > 0 && len(pk.preface)+len(packet) <= MaxPacket {
		pk.preface = append(pk.preface, packet...)
		packet = nil
	}
	for _, p := range [...][]byte{pk.preface, packet} {
		if len(p) > 0 {
			pk.stats.Packets++
			pk.stats.Bytes += uint64(len(p))
			pk.send(l.Number, p)
		}
	}
	pk.preface = pk.preface[:0]
}
