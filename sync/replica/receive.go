package replica

import (
	"errors"
	"math/bits"
	"time"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
	"github.com/tandem/tandem/sync/replica/internal/conduit"
)

// staged is a record that has been read. None is applied until all of its packet's can be.
type staged struct {
	from  *stream
	early bool
	codec.Sample
}

// horizonFloor trails the sender's horizon, so that we know which baselines a packet that was
// overtaken may still need. One from further back is refused.
type horizonFloor struct {
	floor, next uint32
	since       int // the sender's tick
}

// floorLag is how many ticks a packet may be overtaken by, at least.
const floorLag = 4

func (f *horizonFloor) note(tick int, horizon uint32) {
	if tick-f.since >= floorLag && horizon >= f.next {
		f.floor, f.next, f.since = f.next, horizon, tick
	}
}

// Receive takes a packet from a peer. It keeps no reference to it.
func (w *World) Receive(now time.Duration, peer int, packet []byte) {
	l := w.link(peer)
	if l == nil {
		return
	}
	w.arrived = now
	packet, ok := w.receiveInputs(l, packet)
	if len(packet) == 0 && ok {
		return
	}
	arrival, err := l.Receive(now, packet)
	if err != nil {
		if w.stats.Malformed++; errors.Is(err, conduit.ErrExcessive) {
			w.blame(l, "a message that is larger than it may be, or than it says")
		}
		return
	}
	w.takeStructure(l)
	if arrival.Tail != nil && arrival.Horizon >= l.floor.floor && w.takeValues(l, arrival) {
		l.Keep(arrival.Seq)
		w.tapValues(l, arrival)
	}
}

// nearest returns the number nearest to around that has these low bits.
func nearest(low uint32, around int) int {
	return around + int(int32(low-uint32(around))<<(32-lowBits)>>(32-lowBits))
}

// takeValues applies a packet's records, all or none, and reports which.
func (w *World) takeValues(l *link, a conduit.Arrival) bool {
	in := wire.ReadBits(a.Tail)
	var tick int
	if in.Bool() {
		tick = nearest(in.Bits(lowBits), l.tick)
	} else {
		tick = int(int32(in.Bits(32)))
	}
	queued := uint32(nearest(in.Bits(lowBits), int(l.applied)))
	w.staged = w.staged[:0]
	if !w.believes(l, tick) {
		in.Fail()
	}
	usable := tick > 0 && !in.Failed()
	if usable { // even if it is refused: that may be for lack of the room that this makes
		l.floor.note(tick, a.Horizon)
		usable = !w.crowded(l, shedFrom+2)
	}
	for slot := -1; usable && !in.Failed() && !in.Done(); {
		kind := uint32(kindDelta)
		switch skipped := in.Uint(0); {
		case skipped == escape:
			kind, slot = in.Bits(2), in.Uint(8)
		case skipped < escape:
			slot += skipped + 1
		default:
			slot += skipped
		}
		if kind > kindEarly || slot >= MaxEntities {
			in.Fail()
		} else {
			usable = w.stage(l, &in, kind, slot, tick, queued, a.Horizon)
		}
	}
	if in.Failed() || tick <= 0 {
		w.stats.Malformed++
		return false
	}
	if !usable {
		return false
	}
	if tick > l.tick || !l.timeline.known {
		l.timeline.observe(w, tick)
	}
	w.hear(l, tick)
	for i := range w.staged {
		s := &w.staged[i]
		if !s.early {
			s.from.past.add(tick, a.Seq, s.Value)
		}
		switch e := s.from.e; {
		case s.from.bid:
			w.takeBid(s.from, s.Sample)
		case e == nil: // its sender is not, or no longer, the owner
		case tick > e.tick:
			w.apply(e, s.Sample)
		case w.hooked&e.shape.components == 0: // it was overtaken, and may yet be drawn
			w.show(e, s.Sample)
		}
		s.from.weigh()
	}
	return true
}

// stage reads one record. It returns false if the packet speaks of things as they no longer are.
func (w *World) stage(l *link, in *wire.BitReader, kind uint32, slot, tick int, queued, horizon uint32) bool {
	from := l.stream(slot)
	if kind == kindEarly {
		if defined, size := queued-uint32(in.Uint(0)), in.Uint(6); from == nil || from.defined != defined {
			for ; size > 0 && !in.Failed(); size -= 32 {
				in.Bits(uint(min(size, 32)))
			}
			return true
		}
	}
	if from == nil || from.defined > queued {
		return false
	}
	w.past = w.past[:0]
	if kind != kindEarly {
		from.forgetBefore(l.floor.floor)
		if shed := from.past.count == 0; shed || from.past.count >= maxPast || kind == kindDelta && !w.baselines(from, tick, horizon) {
			return false
		}
	}
	if n := len(w.staged); n < cap(w.staged) {
		w.staged = w.staged[:n+1] // with the memory that it had
	} else {
		w.staged = append(w.staged, staged{})
	}
	s := &w.staged[len(w.staged)-1]
	s.from, s.early, s.Tick = from, kind == kindEarly, tick
	assign(&s.Value, from.rest())
	from.shape.Decode(in, from.flows, &s.Sample, w.past)
	return true
}

// newestBy returns the index of the newest sample that came by a horizon, or -1.
func (s *stream) newestBy(horizon uint32) int {
	i := s.past.count - 1
	for i >= 0 && s.past.at(i).seq > horizon {
		i--
	}
	return i
}

func (s *stream) forgetBefore(horizon uint32) {
	if i := s.newestBy(horizon); i >= 0 {
		for oldest := s.past.at(i).Tick - codec.Span; s.past.at(0).Tick < oldest; {
			s.past.dropOldest()
		}
	}
}

// baselines puts in w.past the samples that the sender has coded a record against.
func (w *World) baselines(from *stream, tick int, horizon uint32) bool {
	at := from.newestBy(horizon)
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
		w.past = append(w.past, from.past.at(at).Sample)
	}
	return true
}

// apply makes next, which it may change, an entity's current value.
func (w *World) apply(e *entity, next codec.Sample) {
	for i := range (w.hooked & e.shape.components).all() {
		if current, part := e.shape.part(e.value, i), e.shape.part(next.Value, i); !w.onArrive[i](e.id, current, part) {
			assign(&part, current)
		}
	}
	w.noteEvents(e, next.Value)
	assign(&e.value, next.Value)
	e.tick = next.Tick
	w.show(e, next)
}
