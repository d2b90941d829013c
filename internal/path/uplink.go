package path

import (
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// Payloads that can wait go under their link's congestion window. Their sender asks for Room first, and
// the router marks some of them, answers the far side's marks, and tells the window of the receipts.

// PacedOverhead is about what the headers and the seal add to a payload.
const PacedOverhead = 50

// A sender that has had no room while starvedAfter bytes went past it is given a ration.
const starvedAfter, ration = 2000, 1000

// hunger keeps one sender from waiting for ever. A world's inputs and acks go whether there is room or not, and
// can fill a small window by themselves.
type hunger struct {
	refused bool
	passed  int // bytes, since it was
}

// allow takes the window's room, and returns the sender's.
func (h *hunger) allow(room int) int {
	if room <= 0 && h.passed < starvedAfter {
		h.refused = true
		return 0
	}
	*h = hunger{}
	if room <= 0 {
		return ration
	}
	return room
}

func (h *hunger) pass(bytes int) {
	if h.refused {
		h.passed = min(h.passed+bytes, starvedAfter)
	}
}

// Room is how many bytes SendPaced may be given for a member just now. One payload may overdraw it while
// it is above 0.
func (r *Router) Room(now time.Duration, to wire.ID, ch Channel) int {
	l := r.byID[to]
	if l == nil || !l.accepted {
		return 0
	}
	l.window.Expect(now, l.unloaded())
	if l.window.Stuck(now) {
		l.window.Marked(now, uint16(l.counter), l.payloads)
		l.sendBare(now, opMark)
	}
	if ch == Bulk {
		return l.bulkHunger.allow(l.window.BulkRoom(now, now-l.lastPaced < time.Second))
	}
	return l.hunger.allow(l.window.Room(now))
}

// SendPaced is Send for a payload that counts against Room.
func (r *Router) SendPaced(now time.Duration, to wire.ID, ch Channel, payload []byte) {
	l := r.byID[to]
	if l == nil || !l.accepted || len(payload) > wire.MaxPayload || ch == Stream || ch > channelMask {
		return
	}
	if ch != Bulk {
		l.lastPaced = now
		l.hunger.pass(len(payload) + PacedOverhead)
		l.bulkHunger.pass(len(payload) + PacedOverhead)
	}
	marked := l.window.Sent(now, len(payload)+PacedOverhead)
	if marked {
		l.window.Marked(now, uint16(l.counter), l.payloads+1)
	}
	l.send(now, frame{channel: ch, marked: marked, body: payload})
}

// overTCP reports whether the link is relayed, and either side reaches the node by TCP.
func (l *link) overTCP() bool {
	return l.active == relayed && (l.r.node.addr.TCP || l.holes.theirs&isOnTCP != 0)
}

// times reports whether a mark or a receipt that is new on a route is to count. While packets take several, the copy
// that a worse one brings in place of a lost packet would look like a queue.
func (l *link) times(now time.Duration, rt route, first bool) bool {
	if now < l.followed || l.rank(rt) < l.rank(l.active) || !l.works(now, l.active) {
		return first
	}
	return rt == l.active
}

// sendReceipt answers the marked packet with this counter.
func (l *link) sendReceipt(now time.Duration, counter uint64) {
	l.sendBare(now, opReceipt, byte(counter>>8), byte(counter), byte(l.arrived>>8), byte(l.arrived))
}

// sendBare sends a control message without a probe.
func (l *link) sendBare(now time.Duration, message ...byte) {
	l.spread(now, l.seal(now, &frame{control: true, body: message}))
}

// SetOverloaded says whether our own line is what delays and loses our packets. A link in doubt then sends no copies
// on its other routes, since they all begin with that line.
func (r *Router) SetOverloaded(overloaded bool) { r.overloaded = overloaded }

// UplinkStats is the estimate of what lies between this peer and all the others.
type UplinkStats struct {
	Rate  int           // bytes a second that the windows allow together; 0 while nothing is paced
	Queue time.Duration // the queueing delay that every link has
}

// Uplink returns the present estimate.
func (r *Router) Uplink(now time.Duration) UplinkStats {
	s, known := UplinkStats{Rate: r.uplink.Rate(now)}, false
	for _, l := range r.links {
		if l.accepted && l.alive(now, l.active) && (!known || l.queue(now) < s.Queue) {
			s.Queue, known = l.queue(now), true
		}
	}
	return s
}

// queue is the link's queueing delay: by its receipts if it has them, and otherwise by its probes.
func (l *link) queue(now time.Duration) time.Duration {
	if l.window.Rate(now) > 0 {
		return l.window.Queue()
	}
	return l.routes[l.active].ping.Mean() - l.unloaded()
}

// unloaded is the usual round trip of the link's probes when they meet no queue, or 0 if there has been none.
func (l *link) unloaded() time.Duration {
	rtt := &l.routes[l.active].ping
	return min(rtt.Mean(), rtt.Min()+2*rtt.Jitter())
}
