package replica

import (
	"math/bits"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// summary is what the packer needs to know of an entity in one flush. In a large world the entities that change lie far
// apart in memory, and reading each one again for every receiver would cost more than coding it.
type summary struct {
	e          *entity
	shared     shared
	id         Entity
	slot       int32
	changed    int32 // the tick of the last change that everyone sees
	oldest     int32 // the tick of its oldest past value
	controller int32
	priority   float32
	coded      int32 // its newest encoding in this flush, or -1
	smooth     bool
	alone      bool // its group has no other member
	eager      bool // it is alone, and no setting holds its changes back
}

// summaries are those of the entities that a flush has looked at so far.
type summaries struct {
	list   []summary
	next   int     // the summary of the entity that the game is expected to set next
	bySlot []int32 // an index in list, which may be left from an earlier flush
}

func (ss *summaries) reset() {
	clear(ss.list)
	ss.list, ss.next = ss.list[:0], 0
}

// find returns the index of a slot's summary, or -1 if it has none yet.
func (ss *summaries) find(slot int) int32 {
	if slot < len(ss.bySlot) {
		if i := ss.bySlot[slot]; int(i) < len(ss.list) && int(ss.list[i].slot) == slot {
			return i
		}
	}
	return -1
}

// findAfter is find, and quicker if the summary follows the given one. Games tend to change entities in order.
func (ss *summaries) findAfter(previous int32, slot int) int32 {
	if next := int(previous) + 1; next < len(ss.list) && int(ss.list[next].slot) == slot {
		return int32(next)
	}
	return ss.find(slot)
}

// forget drops a slot's summary, since its entity has changed in more than its values.
func (ss *summaries) forget(slot int) {
	if i := ss.find(slot); i >= 0 {
		ss.list[i].slot = none
	}
}

// of returns the index of the summary of an entity that we send.
func (ss *summaries) of(e *entity) int32 {
	if i := ss.find(e.slot); i >= 0 {
		return i
	}
	for len(ss.bySlot) <= e.slot {
		ss.bySlot = append(ss.bySlot, 0)
	}
	g, i := e.group, int32(len(ss.list))
	ss.bySlot[e.slot] = i
	s := extend(&ss.list)
	s.e, s.id, s.slot = e, e.id, int32(e.slot)
	s.controller = int32(e.controller)
	s.coded = -1
	s.changed = int32(e.changed[0])
	s.oldest = int32(e.past.oldest())
	s.priority = float32(g.Priority)
	s.smooth = e.shape.Smooth()
	s.alone = len(g.members) == 1
	s.eager = s.alone && g.every <= 1 && !g.ResendAfterLoss
	return i
}

// choose is codec.Shape.Choose, for a receiver.
func (s *summary) choose(v *view) uint32 {
	if s.smooth {
		return codec.Choose(uint32(v.have))
	}
	return 1
}

// baselines returns what choose does, or 0 if those past values are no longer kept.
func (s *summary) baselines(v *view) uint32 {
	chosen := s.choose(v)
	if int(v.acked)-(bits.Len32(chosen)-1) < int(s.oldest) {
		return 0
	}
	return chosen
}

// expected returns one of our entities, if it is the one that the game set next in the last tick. Games tend to set
// them in the same order every tick, which saves looking each one up, and lets the next few be fetched.
func (ob *outbox) expected(id Entity) *entity {
	ss := &ob.summaries
	if ss.next >= len(ss.list) || ss.list[ss.next].id != id || ss.list[ss.next].slot == none {
		return nil
	}
	if ss.next%prefetchBatch == 0 {
		ob.prefetchExpected(ss.list[ss.next:min(ss.next+prefetchBatch, len(ss.list))])
	}
	e := ss.list[ss.next].e
	ss.next++
	if e.singleton || e.group.origin != nil || e.group.claim != nil || e.current() != e {
		return nil // the name may stand for another version of it
	}
	return e
}

// expectAfter follows a game that has set an entity out of turn.
func (ob *outbox) expectAfter(e *entity) {
	if !e.ours() {
		return
	}
	if i := ob.summaries.find(e.slot); i >= 0 {
		ob.summaries.next = int(i) + 1
	}
}
