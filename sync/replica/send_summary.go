package replica

import (
	"math/bits"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// summary is what the packer needs to know of an entity in one flush. In a large world the entities that change lie far
// apart in memory, and reading each one again for every receiver would cost more than coding it.
type summary struct {
	e          *entity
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
	bySlot []int32 // an index in list, which may be left from an earlier flush
}

func (ss *summaries) reset() {
	clear(ss.list)
	ss.list = ss.list[:0]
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
	ss.list = append(ss.list, summary{
		e: e, id: e.id, slot: int32(e.slot), changed: int32(e.changed[0]), oldest: int32(e.past.oldest()), controller: int32(e.controller),
		priority: float32(g.Priority), coded: -1, smooth: e.shape.Smooth(),
		alone: len(g.members) == 1, eager: len(g.members) == 1 && g.every <= 1 && !g.ResendAfterLoss,
	})
	return i
}

// baselines returns those to code against for a receiver, as codec.Choose does, or 0 if they are no longer kept.
func (s *summary) baselines(v *view) uint32 {
	chosen := uint32(1)
	if s.smooth {
		chosen = codec.Choose(uint32(v.have))
	}
	if int(v.acked)-(bits.Len32(chosen)-1) < int(s.oldest) {
		return 0
	}
	return chosen
}
