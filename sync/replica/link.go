package replica

import (
	"math"
	"slices"
	"time"

	"github.com/tandem/tandem/sync/replica/internal/conduit"
)

const (
	// maxCounter is the most that the bit coder takes.
	maxCounter = 1<<30 - 1
	longAgo    = math.MinInt32
	// sweepSize is how many resting entities a tick are shown to the game's visibility rule.
	sweepSize = 1024
)

// link is our dealings with one other peer.
type link struct {
	Peer
	*conduit.Conduit

	// What it has of our entities.
	views     *viewTable
	column    int
	dirty     bitset // slots whose values it may lack
	reviews   queue[int32]
	reviewing bitset // slots in reviews, whose structure it may lack
	queued    uint32 // structure messages so far
	open      queue[openPacket]
	openSlots queue[int32]
	keptTick  int  // of the newest packet that it is known to have kept
	limited   bool // the budget ran out last time
	notes     notes
	finals    finals
	quota     quota
	hurry     int // ticks for which structure is repeated unasked
	backlog   int // the tick of the newest input that we have sent it reliably

	// We do not leave before these structure messages have arrived: the last that its game would
	// miss, and the last that keeps a routed message from being handed over twice.
	vital, awaited uint32
	warned         bool // it has been told that we are leaving

	// What we have of its entities.
	streams        []*stream     // by its slots
	load           int           // how many of those there are
	taken          int           // bytes of structure in this tick
	applied        uint32        // structure messages so far
	tick, interval int           // its newest, and between its sends
	heard          time.Duration // when that tick came
	floor          horizonFloor
	timeline       timeline
	held           holdings
	leaving        bool
	waitsUntil     time.Duration // its structure, for another's word; 0 if it has had no need to

	mail *mailbox
	exchange
}

// openPacket is one whose fate is unknown. Its slots are in openSlots.
type openPacket struct {
	tick, slots int
	queued      uint32
}

// review notes that a slot's structure, or who may see it, may have changed.
func (l *link) review(slot int) {
	if !l.reviewing.has(slot) {
		l.reviewing.add(slot)
		l.reviews.push(int32(slot))
	}
}

// outcome takes the conduit's word on the oldest open packet.
func (l *link) outcome(_ uint32, kept bool) {
	p := l.open.pop()
	if kept {
		l.keptTick = p.tick
	}
	for range p.slots {
		slot := int(l.openSlots.pop())
		switch v := l.view(slot); {
		case v.id == 0 || v.defined > p.queued:
		case kept:
			gap := uint(p.tick - int(v.acked))
			v.have, v.gap, v.acked = v.have<<gap|1, uint16(min(gap, math.MaxUint16)), int32(p.tick)
		case int(v.sent) == p.tick:
			v.sent = v.acked
			l.dirty.add(slot)
		}
	}
}

// SetVisibility sets the game's own rule for who sees our entities, beside their lists. A group
// is judged by its first member. The rule is asked before anything is sent, and otherwise about
// 1,024 entities a tick, in turn. It must not change the World.
func (w *World) SetVisibility(visible func(e Entity, peer int) bool) {
	w = w.outlet()
	w.visible = visible
	for _, e := range w.own {
		if e != nil {
			w.reviewAll(e)
		}
	}
}

func (w *World) sees(l *link, g *group) bool {
	if g.Allow != nil && !slices.Contains(g.Allow, l.Number) || slices.Contains(g.Deny, l.Number) {
		return false
	}
	return w.visible == nil || g.members[0].singleton || w.visible(g.members[0].id, l.Number)
}

// sweep looks for entities that the rule has shown or hidden while they rest.
func (w *World) sweep() {
	if w.visible == nil {
		return
	}
	for range min(sweepSize, len(w.own)) {
		w.swept = (w.swept + 1) % len(w.own)
		if e := w.own[w.swept]; e != nil {
			w.reviewSight(e)
		}
	}
}

func (w *World) reviewSight(e *entity) {
	for _, l := range w.links {
		if (l.view(e.slot).id == e.id) != w.sees(l, e.group) {
			l.review(e.slot)
		}
	}
}
