package replica

import (
	"math/bits"

	"github.com/tandem/tandem/internal/conduit"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// unpacker decodes the values in a packet, and applies all of them or none.
type unpacker struct {
	basics
	proxier  *proxier
	drawing  *drawing
	copies   *copies
	receiver *receiver

	ground ground // of the packet that is being read
	staged []staged
	past   []codec.Sample // the baselines of the record that is being read
}

// staged is a record that has been read. None is applied until all of its packet's can be.
type staged struct {
	from  *stream
	early bool
	// Served values were the owner's some ticks before their packet's.
	ownersTick int
	rests      bool
	codec.Sample
}

// baselineFloor is the sender's watermark as it was a few ticks ago. We keep the baselines back to there, since a
// reordered packet may still be coded against them, and refuse a packet from further back.
type baselineFloor struct {
	floor, next uint32
	since       int // the sender's tick
}

// floorLag is how many ticks a packet may be overtaken by, at least.
const floorLag = 4

func (f *baselineFloor) note(tick int, watermark uint32) {
	if tick-f.since >= floorLag && watermark >= f.next {
		f.floor, f.next, f.since = f.next, watermark, tick
	}
}

func (f *baselineFloor) reset(floor uint32) { *f = baselineFloor{floor: floor, next: floor} }

// keptTicks reads a tick from its low bits. The sender gives no more only while it is near that of a packet which we
// have kept, so no other tick that we have heard is a safe guide: the sender may have leapt to it since.
type keptTicks struct {
	newest int
	leap   uint32 // the first packet that we kept after the last leap
}

// widen returns false for a packet that a leap has overtaken, whose tick cannot be told.
func (k *keptTicks) widen(low, seq uint32) (tick int, ok bool) {
	return nearest(low, k.newest), seq >= k.leap
}

func (k *keptTicks) note(tick int, seq uint32) {
	if tick-k.newest >= nearTicks/2 {
		k.leap = seq
	}
	k.newest = max(k.newest, tick)
}

// nearest returns the number nearest to around that has these low bits.
func nearest(low uint32, around int) int {
	return around + int(int32(low-uint32(around))<<(32-lowBits)>>(32-lowBits))
}

// takeValues applies all of a packet's records or none, and reports whether it has applied them.
func (up *unpacker) takeValues(l *link, a conduit.Arrival) bool {
	in := wire.ReadBits(a.Tail)
	var tick int
	if in.Bool() {
		var known bool
		tick, known = l.in.kept.widen(in.Bits(lowBits), a.Seq)
		if !known {
			return false
		}
	} else {
		tick = int(int32(in.Bits(32)))
	}
	queued := uint32(nearest(in.Bits(lowBits), int(l.applied)))
	up.ground = readGround(&in)
	up.staged = up.staged[:0]
	if !up.peers.plausibleTick(l, tick) {
		in.Fail()
	}
	usable := tick > 0 && !in.Failed()
	if usable { // raising the floor frees memory, for lack of which the packet might be refused
		l.in.floor.note(tick, a.Watermark)
		usable = !up.receiver.overShare(l, shedFrom+2)
	}
	for slot := -1; usable && !in.Failed() && !in.Done(); {
		kind := uint32(kindDelta)
		switch skipped := in.Uint(0); {
		case skipped == escape:
			kind = in.Bits(2)
			slot = in.Uint(8)
		case skipped < escape:
			slot += skipped + 1
		default:
			slot += skipped
		}
		if kind > kindEarly || slot >= MaxEntities {
			in.Fail()
		} else {
			usable = up.stage(l, &in, kind, slot, tick, queued, a.Watermark)
		}
	}
	if in.Failed() || tick <= 0 {
		up.stats.Malformed++
		return false
	}
	if !usable {
		return false
	}
	if tick > l.tick || !l.timeline.known {
		l.observe(up.clock, tick)
	}
	up.clock.noteTick(l, tick)
	l.in.kept.note(tick, a.Seq)
	for i := range up.staged {
		s := &up.staged[i]
		if !s.early {
			s.from.past.add(tick, a.Seq, s.Value)
		}
		if s.from.owner != nil {
			s.Tick = s.ownersTick
			up.apply(s)
		}
		s.from.recount()
	}
	return true
}

// apply passes a record on to its stream's proxy, and to its copy or draft.
func (up *unpacker) apply(s *staged) {
	from := s.from
	if w := from.waiting; w != nil && s.Tick > w.tick {
		from.wait(s.Sample)
	}
	if from.served {
		from.owner.observeServed(up.clock, s.Tick)
		up.clock.noteTick(from.owner, s.Tick)
	}
	if from.proxy != nil {
		up.proxier.take(from.proxy, s.Sample)
	}
	switch e := from.e; {
	case from.draft:
		up.drawing.takeDraft(from, s.Sample)
	case e == nil: // its sender is not, or no longer, the owner
	case s.Tick > e.tick:
		up.copies.apply(e, s.Sample)
	case up.copies.hooked&e.shape.components == 0: // it was overtaken, and may yet be drawn
		up.drawing.show(e, s.Sample)
	}
	if e := from.e; s.rests && e != nil && e.tick == s.Tick {
		up.drawing.showResting(e)
	}
}

// stage reads one record. It returns false if the packet speaks of things as they no longer are.
func (up *unpacker) stage(l *link, in *wire.BitReader, kind uint32, slot, tick int, queued, watermark uint32) bool {
	from := l.in.stream(slot)
	if kind == kindEarly {
		if defined, size := queued-uint32(in.Uint(0)), in.Uint(6); from == nil || from.defined != defined {
			skipBits(in, size)
			return true
		}
	} else if l.broadcast {
		if size := in.Uint(lengthOrder); from == nil || from.past.count == 0 {
			skipBits(in, size)
			return true
		}
	}
	if from == nil || from.defined > queued {
		return false
	}
	up.past = up.past[:0]
	if kind != kindEarly {
		from.forgetBefore(l.in.floor.floor)
		if shed := from.past.count == 0; shed || from.past.count >= maxPast || kind == kindDelta && !up.baselines(from, tick, watermark) {
			return false
		}
	}
	if n := len(up.staged); n < cap(up.staged) {
		up.staged = up.staged[:n+1] // with the memory that it had
	} else {
		up.staged = append(up.staged, staged{})
	}
	s := &up.staged[len(up.staged)-1]
	s.from, s.early, s.Tick = from, kind == kindEarly, tick
	s.ownersTick, s.rests = tick, false
	if from.served {
		s.ownersTick = readAge(in, tick)
		s.rests = from.shape.Smooth() && in.Bool()
	}
	assign(&s.Value, from.rest())
	from.shape.DecodeOver(in, from.flows, &s.Sample, up.past, up.ground.of(from.shape))
	return true
}

func skipBits(in *wire.BitReader, size int) {
	for ; size > 0 && !in.Failed(); size -= 32 {
		in.Bits(uint(min(size, 32)))
	}
}

// newestBy returns the index of the newest sample that came by a watermark, or -1.
func (s *stream) newestBy(watermark uint32) int {
	i := s.past.count - 1
	for i >= 0 && s.past.at(i).seq > watermark {
		i--
	}
	return i
}

func (s *stream) forgetBefore(watermark uint32) {
	if i := s.newestBy(watermark); i >= 0 {
		for oldest := s.past.at(i).Tick - codec.Span; s.past.at(0).Tick < oldest; {
			s.past.dropOldest()
		}
	}
}

// baselines puts in up.past the samples that the sender has coded a record against.
func (up *unpacker) baselines(from *stream, tick int, watermark uint32) bool {
	at := from.newestBy(watermark)
	if at < 0 || from.past.at(at).Tick >= tick {
		return false
	}
	newest, have := from.past.at(at).Tick, uint32(0)
	for i := at; i >= 0 && newest-from.past.at(i).Tick <= codec.Span; i-- {
		have |= 1 << (newest - from.past.at(i).Tick)
	}
	for rest := from.shape.Choose(have); rest != 0; rest &= rest - 1 {
		for newest-from.past.at(at).Tick < bits.TrailingZeros32(rest) {
			at--
		}
		up.past = append(up.past, from.past.at(at).Sample)
	}
	return true
}
