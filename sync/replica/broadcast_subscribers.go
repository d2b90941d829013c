package replica

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// minCrowd is how many peers make a broadcast worth its delay after a loss. Fewer are served one by one.
	minCrowd = 3
	// A subscriber that is maxLag behind gets the rest of the stream so far, and is then served alone for a while,
	// which doubles each time up to lastRetry. It loses that rest if the host would hold more than maxHeld.
	maxLag                = 2 * time.Second
	firstRetry, lastRetry = 5 * time.Second, 5 * time.Minute
	maxHeld               = 16 << 20
)

type subscriberPhase uint8

const (
	unsubscribed  subscriberPhase = iota
	invited                       // what it may not see is leaving the broadcast
	refreshing                    // it gets the stream, and does not yet know all that is in it
	subscribed                    // it gets those entities in no other way
	unsubscribing                 // it is served alone again, and gets the stream up to its end
)

// subscriber is a peer's part in our broadcast.
type subscriber struct {
	phase subscriberPhase
	pass  int    // the refresh that it needs
	end   uint64 // the offset after that, once it is done; or that of its own end
	// orders have yet to be sent.
	orders        []order
	retry, rested time.Duration
}

// order is an opSubscribe or an opUnsubscribe.
type order struct {
	op     int
	offset uint64
}

func (s *subscriber) inCrowd() bool { return s.phase != unsubscribed && s.phase != unsubscribing }

func (bc *broadcaster) suits(l *link) bool {
	return l.delivery == Broadcast && bc.peers.hosting() && bc.transport.Config.Multicast != nil &&
		!l.leaving && !l.predicts(bc.clock.now) && !l.viewer.limited()
}

// reviewSubscribers ends a flush.
func (bc *broadcaster) reviewSubscribers(now time.Duration) {
	suited := 0
	for _, l := range bc.peers.links {
		if bc.suits(l) {
			suited++
		}
	}
	if bc.peers.crowd == nil && suited < minCrowd {
		return
	} else if bc.peers.crowd == nil {
		bc.open()
	}
	idle, changed := bc.idle(), false
	for _, l := range bc.peers.links {
		was := l.subscriber.inCrowd()
		bc.advance(now, l, suited >= minCrowd || was, idle)
		changed = changed || was != l.subscriber.inCrowd()
	}
	if changed {
		bc.outbox.reviewCrowd()
	}
}

// advance moves a peer to its next phase, if that is due. It enters and leaves the stream only while the link is idle,
// so that it neither sees nor misses what was meant for the crowd as it was.
func (bc *broadcaster) advance(now time.Duration, l *link, enough, idle bool) {
	s, suits := &l.subscriber, bc.suits(l) && enough
	switch {
	case s.phase == unsubscribed:
		if suits && now >= s.rested {
			s.phase = invited
		}
	case s.phase == invited:
		if !suits {
			s.phase = unsubscribed
		} else if idle {
			s.phase = refreshing
			s.pass = bc.refresh.begun + 1
			s.end = 0
			bc.refresh.wanted = true
			s.orders = append(s.orders, order{opSubscribe, bc.stream.Add(now, l.Number)})
		}
	case bc.stream.End()-bc.stream.Acked(l.Number) > maxHeld:
		s.orders = append(s.orders, order{opUnsubscribe, 0})
		bc.remove(l)
	case s.phase == unsubscribing:
	case idle && (!suits || bc.stream.Lag(now, l.Number) > maxLag):
		s.phase = unsubscribing
		s.end = bc.stream.Finish(l.Number)
		s.orders = append(s.orders, order{opUnsubscribe, s.end})
		bc.outbox.reviewLink(l)
	case s.phase == subscribed || bc.refresh.done < s.pass:
	case s.end == 0 && bc.stream.End() > 0:
		s.end = bc.stream.End()
	case bc.stream.Acked(l.Number) >= s.end:
		s.phase = subscribed
		bc.outbox.reviewLink(l)
	}
}

// remove ends a peer's part at once.
func (bc *broadcaster) remove(l *link) {
	s := &l.subscriber
	if s.phase == unsubscribed {
		return
	}
	if s.phase == subscribed {
		bc.outbox.reviewLink(l)
	}
	was := s.inCrowd()
	s.phase, s.retry = unsubscribed, max(firstRetry, min(2*s.retry, lastRetry))
	s.rested = bc.clock.now + s.retry
	bc.stream.Remove(l.Number)
	if was {
		bc.outbox.reviewCrowd()
	}
}

func (bc *broadcaster) takeUnsubscribed(l *link) {
	if l.subscriber.phase == unsubscribing {
		bc.remove(l)
	}
}

func (bc *broadcaster) takeRefresh(l *link) {
	bc.refresh.wanted = bc.refresh.wanted || l.subscriber.inCrowd()
}

func (s *subscriber) writeOrders(out *wire.BitWriter) {
	for _, o := range s.orders {
		out.Uint(o.op, 0)
		out.Bits(uint32(o.offset), 32)
		out.Bits(uint32(o.offset>>32), 32)
	}
	s.orders = nil
}

// reviewCrowd follows a change of its members.
func (ob *outbox) reviewCrowd() {
	ob.members = slices.DeleteFunc(append(ob.members[:0], ob.peers.links...), func(l *link) bool { return !l.subscriber.inCrowd() })
	ob.judging++
	ob.reviewLink(ob.peers.crowd)
}

// takeHidden lists the crowd's members that may not see the entity which the crowd has had in a slot.
func (ob *outbox) takeHidden(slot int, id Entity) spaces {
	noted := ob.hiddenAtEnd[slot]
	delete(ob.hiddenAtEnd, slot)
	if e := ob.inSlot(slot, id); e != nil {
		return ob.membersWithout(func(l *link) bool { return ob.sees(l, e.group) })
	}
	return noted
}
