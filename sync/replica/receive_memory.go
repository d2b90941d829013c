package replica

import (
	"slices"

	"github.com/tandem/tandem/internal/wire"
)

// memoryUse is the memory that one peer's entities take here; see memory.go.
type memoryUse struct {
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

func (h *memoryUse) add(bytes, spare int) {
	h.bytes += bytes + spare
	h.spare += spare
}

// recount brings the count of a stream's past values up to date.
func (s *stream) recount() {
	spare := s.past.growth() + s.undrawn.growth()
	if s.e != nil {
		spare += s.e.shown.growth()
	}
	s.link.in.held.add(0, spare-s.spare)
	s.spare = spare
}

// release stops counting a stream that has ended, and counts its copy if no other stream does.
func (rc *receiver) release(s *stream, replaced bool) {
	held := &s.link.in.held
	held.add(-s.bytes, -s.spare)
	s.disown()
	rc.standDown(s)
	e := rc.store.byID[s.id]
	if e != nil && e.change != nil {
		e.rivals = slices.DeleteFunc(e.rivals, func(rival *stream) bool { return rival == s })
	}
	if !replaced && !s.draft && rc.lacksStream(e) {
		p := parked{e, footprint(e.value) + e.shown.growth()}
		held.parked = append(held.parked, p)
		held.add(0, p.bytes)
	}
}

func (rc *receiver) lacksStream(e *entity) bool {
	return e != nil && rc.store.byID[e.id] == e && e.from == nil && !e.ours() && !e.speculative()
}

// unpark stops counting the copies that have found an owner, or have gone.
func (rc *receiver) unpark(l *link) {
	l.in.held.parked = slices.DeleteFunc(l.in.held.parked, func(p parked) bool {
		if rc.lacksStream(p.e) {
			return false
		}
		l.in.held.add(0, -p.bytes)
		return true
	})
}

// overShare frees memory if a peer's entities take too much, and reports whether they are still above a
// share of it. The past values of resting entities go first, then all others, and then parked copies.
func (rc *receiver) overShare(l *link, percent int) bool {
	held := &l.in.held
	if rc.peers.trailing {
		return false // the live world has seen to it
	}
	// With little to gain, looking at every stream would not pay.
	if rc.exceeds(l, shedFrom) && held.spare > rc.limit.share(2) {
		rc.shedPasts(l, l.tick-rc.clock.rate)
		rc.shedPasts(l, l.tick)
		rc.unpark(l)
		for len(held.parked) > 0 && rc.exceeds(l, shedTo) {
			p := held.parked[0]
			held.parked = held.parked[1:]
			held.add(0, -p.bytes)
			rc.copies.removeCopies(p.e.group, false, 0, func(e *entity) bool { return e == p.e })
		}
	}
	return rc.exceeds(l, percent)
}

// exceeds compares what a peer has sent with its share. One that has served may have sent everyone's entities.
func (rc *receiver) exceeds(l *link, percent int) bool {
	owners := 1
	if l.in.serves {
		owners = max(len(rc.peers.links), 1)
	}
	return l.in.held.bytes/owners > rc.limit.share(percent)
}

// shedPasts frees the past values of streams that have brought nothing since a tick. Such a stream can
// no longer be decoded, so its sender is asked for a new definition.
func (rc *receiver) shedPasts(l *link, tick int) {
	for _, s := range l.in.streams {
		if !rc.exceeds(l, shedTo) {
			return
		}
		if s == nil || s.spare == 0 || s.past.count > 0 && s.past.newest().Tick > tick {
			continue
		}
		if s.past.count > 0 {
			l.in.held.shed.add(s.slot)
		}
		s.past, s.undrawn = history{}, history{}
		if s.e != nil {
			s.e.shown.shrink()
			assign(&s.first, s.e.value)
			grown := footprint(s.first) - s.bytes
			l.in.held.add(grown, 0)
			s.bytes += grown
		}
		s.recount()
	}
}

// shedAll gives up the baselines of every stream from a sender.
func (rc *receiver) shedAll(l *link) {
	for _, s := range l.in.streams {
		if s != nil {
			s.past.count = 0
			l.in.held.shed.add(s.slot)
		}
	}
}

func (rc *receiver) writeShed(out *wire.BitWriter, l *link) {
	for slot := range l.in.held.shed.all() {
		if out.Len() >= batchBits {
			return
		}
		out.Uint(opRedefine, 0)
		out.Uint(slot, 8)
		l.in.held.shed.remove(slot)
	}
	l.in.held.shed = nil
}
