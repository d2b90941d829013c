package replica

import (
	"slices"

	"github.com/tandem/tandem/internal/wire"
)

// holdings is the memory that one peer's entities take here; see memory.go.
type holdings struct {
	bytes int
	spare int // of those, in past values and parked copies, which shed can free
	// parked are the copies that it has passed on, and whose new owners have yet to be heard.
	parked []parked
	// shed are the slots whose baselines we have given up, and have yet to ask it to define again.
	shed bitset
}

type parked struct {
	e     *entity
	bytes int
}

func (h *holdings) add(bytes, spare int) {
	h.bytes += bytes + spare
	h.spare += spare
}

// weigh brings the count of a stream's past values up to date.
func (s *stream) weigh() {
	spare := s.past.growth() + s.drafts.growth()
	if s.e != nil {
		spare += s.e.shown.growth()
	}
	s.link.held.add(0, spare-s.spare)
	s.spare = spare
}

// release stops counting a stream that has ended, and counts its copy if no other stream does.
func (w *World) release(s *stream, replaced bool) {
	held := &s.link.held
	held.add(-s.bytes, -s.spare)
	e := w.byID[s.id]
	if e != nil && e.change != nil {
		e.bids = slices.DeleteFunc(e.bids, func(bid *stream) bool { return bid == s })
	}
	if !replaced && !s.bid && w.sourceless(e) {
		p := parked{e, footprint(e.value) + e.shown.growth()}
		held.parked = append(held.parked, p)
		held.add(0, p.bytes)
	}
}

func (w *World) sourceless(e *entity) bool {
	return e != nil && w.byID[e.id] == e && e.from == nil && !e.ours() && !e.invented()
}

// unpark stops counting the copies that have found an owner, or have gone.
func (w *World) unpark(l *link) {
	l.held.parked = slices.DeleteFunc(l.held.parked, func(p parked) bool {
		if w.sourceless(p.e) {
			return false
		}
		l.held.add(0, -p.bytes)
		return true
	})
}

// crowded frees memory if a peer's entities take too much, and reports whether they are still above a
// share of it. The past values of resting entities go first, then all others, and then parked copies.
func (w *World) crowded(l *link, percent int) bool {
	held := &l.held
	if w.live != nil {
		return false // the live world has seen to it
	}
	// With little to gain, looking at every stream would not pay.
	if held.bytes > w.share(shedFrom) && held.spare > w.share(2) {
		w.shedPasts(l, l.tick-w.rate)
		w.shedPasts(l, l.tick)
		w.unpark(l)
		for len(held.parked) > 0 && held.bytes > w.share(shedTo) {
			p := held.parked[0]
			held.parked = held.parked[1:]
			held.add(0, -p.bytes)
			w.removeCopies(p.e.group, false, func(e *entity) bool { return e == p.e })
		}
	}
	return held.bytes > w.share(percent)
}

// shedPasts frees the past values of streams that have brought nothing since a tick. Such a stream can
// no longer be decoded, so its sender is asked for a new definition.
func (w *World) shedPasts(l *link, tick int) {
	for _, s := range l.streams {
		if l.held.bytes <= w.share(shedTo) {
			return
		}
		if s == nil || s.spare == 0 || s.past.count > 0 && s.past.newest().Tick > tick {
			continue
		}
		if s.past.count > 0 {
			l.held.shed.add(s.slot)
		}
		s.past, s.drafts = history{}, history{}
		if s.e != nil {
			s.e.shown.shrink()
			assign(&s.first, s.e.value)
			grown := footprint(s.first) - s.bytes
			l.held.add(grown, 0)
			s.bytes += grown
		}
		s.weigh()
	}
}

func (w *World) writeShed(l *link) {
	for slot := range l.held.shed.all() {
		if w.writer.Len() >= batchBits {
			return
		}
		w.writer.Uint(opRedefine, 0)
		w.writer.Uint(slot, 8)
		l.held.shed.remove(slot)
	}
	l.held.shed = nil
}

func (w *World) takeRedefine(l *link, in *wire.BitReader) {
	slot := in.Uint(8)
	if slot >= len(w.own) || w.own[slot] == nil {
		return
	}
	if v := l.view(slot); v.id == w.own[slot].id && v.layout == w.own[slot].layout {
		v.layout = viewStale
		l.review(slot)
	}
}
