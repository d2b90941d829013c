package path

import (
	"net/netip"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// twinPatience, plus two round trips, is enough to agree on a try despite loss.
	twinPatience = 2 * time.Second
	// twinNotice lets the starting time be announced three times.
	twinNotice = 5 * stepEvery / 2
)

// twin is a try from a fresh socket on each side, for routers that have tracked an
// early punch and so spoilt the main sockets' ports for each other. Each side asks
// the node for its new port and tells the other. Then both open their hole at the
// same moment, so that the packets cross even if they are not short enough.
//
// The side that leads the link numbers the tries and sets the moment.
type twin struct {
	tries  int // since either side moved
	ttl    int
	number byte
	socket uint16 // 0 between tries
	token  uint64 // of the STUN request

	ours, theirs     uint16        // public ports; 0 until known
	start, next, end time.Duration // start is never until agreed
	opened           bool
}

func (l *link) twinAllowed() bool {
	return l.search.twin.tries < len(shortTTLs) && l.r.nat() != symmetric && l.holes.theirs.nat() != symmetric
}

func (l *link) beginTwin(now time.Duration, number byte) {
	l.search.twin = twin{
		tries: l.search.twin.tries + 1, ttl: shortTTL(l.search.twin.tries),
		number: number, socket: l.r.sockets.take(), token: l.r.tokens.Uint64(),
		start: never, end: now + twinPatience + 2*l.lanes[relayed].ping.Mean(),
	}
}

func (l *link) tickTwin(now, begin time.Duration) time.Duration {
	t := &l.search.twin
	if now >= t.end {
		t.socket = 0
	}
	if t.socket == 0 && l.leads() && l.twinAllowed() {
		if now < begin {
			return begin
		}
		l.beginTwin(now, t.number+1)
	}
	switch {
	case t.socket == 0:
		return never
	case t.opened:
		return t.end
	case now >= t.start:
		l.openTwin(now)
		return now + stepEvery
	case now < t.next:
	case t.ours == 0:
		l.r.sendSTUN(now, wire.Addr{AddrPort: l.r.node.addr.AddrPort, Socket: t.socket}, t.token)
		t.next = now + stepEvery
	default:
		l.sendTwin(now)
		t.next = now + stepEvery
	}
	return min(t.start, t.next, t.end)
}

func (l *link) openTwin(now time.Duration) {
	t := &l.search.twin
	t.opened, t.end = true, now+(fewPunches+1)*stepEvery+l.lanes[relayed].ping.Mean()
	to := wire.Addr{AddrPort: netip.AddrPortFrom(l.observed().Addr(), t.theirs), Socket: t.socket}
	if l.r.punchable(to.AddrPort) {
		l.open(now, to, t.ttl)
		c := l.place(now, twinSlot, to)
		c.left, c.next = fewPunches, now+stepEvery
	}
}

func (l *link) sendTwin(now time.Duration) {
	t := &l.search.twin
	b := [twinSize]byte{opTwin, t.number}
	be.PutUint16(b[2:], t.ours)
	if t.start != never {
		be.PutUint16(b[4:], uint16((t.start - now).Milliseconds()))
	}
	l.sendControl(now, relayed, b[:])
}

// twinSeen takes the node's answer to an extra socket, if that is this link's.
func (l *link) twinSeen(now time.Duration, token uint64, public netip.AddrPort) {
	if t := &l.search.twin; t.socket > 0 && t.token == token && t.ours == 0 {
		t.ours, t.next = public.Port(), now
		l.r.wake(now)
	}
}

// twinTold takes the other side's port, and the wait until the start if it is set.
func (l *link) twinTold(now time.Duration, number byte, port uint16, wait time.Duration) {
	t := &l.search.twin
	if !l.leads() && int8(number-t.number) > 0 && l.twinAllowed() && l.searchable(now) {
		l.beginTwin(now, number)
	}
	if t.socket == 0 || number != t.number || t.start != never {
		return
	}
	t.theirs = port
	switch oneWay := l.lanes[relayed].ping.Mean() / 2; {
	case l.leads():
		t.start, t.next = now+oneWay+twinNotice, now
	case wait > 0:
		t.start = now + wait - oneWay
	}
	l.r.wake(now)
}
