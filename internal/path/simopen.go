package path

import (
	"net/netip"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// simOpenPatience, plus two round trips, is enough to agree on a try despite loss.
	simOpenPatience = 2 * time.Second
	// simOpenNotice lets the starting time be announced three times.
	simOpenNotice = 5 * stepEvery / 2
)

// simOpen is a simultaneous open: a try from a fresh socket on each side, for routers
// that have tracked an early punch and so spoilt the main sockets' ports for each other. Each side asks
// the node for its new port and tells the other. Then both open their hole at the
// same moment, so that the packets cross even if they are not short enough.
//
// The controlling side numbers the tries and sets the moment.
type simOpen struct {
	tries  int // since either side moved
	ttl    int
	number byte
	socket uint16 // 0 between tries
	token  uint64 // of the STUN request

	ours, theirs     uint16        // public ports; 0 until known
	start, next, end time.Duration // start is clock.Never until agreed
	opened           bool
}

func (s *search) simOpenAllowed() bool {
	return s.simOpen.tries < len(shortTTLs) && s.link.r.nat() != symmetric && s.link.holes.theirs.nat() != symmetric
}

func (s *search) beginSimOpen(now time.Duration, number byte) {
	l := s.link
	s.simOpen = simOpen{
		tries: s.simOpen.tries + 1, ttl: shortTTL(s.simOpen.tries),
		number: number, socket: l.r.sockets.take(), token: l.r.tokens.Uint64(),
		start: clock.Never, end: now + simOpenPatience + 2*l.routes[relayed].ping.Mean(),
	}
}

func (s *search) tickSimOpen(now, begin time.Duration) time.Duration {
	l := s.link
	t := &s.simOpen
	if now >= t.end {
		t.socket = 0
	}
	if t.socket == 0 && l.controls() && s.simOpenAllowed() {
		if now < begin {
			return begin
		}
		s.beginSimOpen(now, t.number+1)
	}
	switch {
	case t.socket == 0:
		return clock.Never
	case t.opened:
		return t.end
	case now >= t.start:
		s.openSimOpen(now)
		return now + stepEvery
	case now < t.next:
	case t.ours == 0:
		l.r.sendSTUN(now, wire.Addr{AddrPort: l.r.node.addr.AddrPort, Socket: t.socket}, t.token)
		t.next = now + stepEvery
	default:
		s.sendSimOpen(now)
		t.next = now + stepEvery
	}
	return min(t.start, t.next, t.end)
}

func (s *search) openSimOpen(now time.Duration) {
	l := s.link
	t := &s.simOpen
	t.opened = true
	t.end = now + (fewPunches+1)*stepEvery + l.routes[relayed].ping.Mean()
	to := wire.Addr{AddrPort: netip.AddrPortFrom(l.holes.observed().Addr(), t.theirs), Socket: t.socket}
	if l.r.punchable(to.AddrPort) {
		s.open(now, to, t.ttl)
		c := l.holes.place(now, simOpenSlot, to)
		c.left, c.next = fewPunches, now+stepEvery
	}
}

func (s *search) sendSimOpen(now time.Duration) {
	t := &s.simOpen
	b := [simOpenSize]byte{opSimOpen, t.number}
	be.PutUint16(b[2:], t.ours)
	if t.start != clock.Never {
		be.PutUint16(b[4:], uint16((t.start - now).Milliseconds()))
	}
	s.link.sendControl(now, relayed, b[:])
}

// simOpenSeen takes the node's answer to an extra socket, if that is this link's.
func (s *search) simOpenSeen(now time.Duration, token uint64, public netip.AddrPort) {
	if t := &s.simOpen; t.socket > 0 && t.token == token && t.ours == 0 {
		t.ours, t.next = public.Port(), now
		s.link.r.wake(now)
	}
}

// simOpenTold takes the other side's port, and the wait until the start if it is set.
func (s *search) simOpenTold(now time.Duration, number byte, port uint16, wait time.Duration) {
	l := s.link
	t := &s.simOpen
	if !l.controls() && int8(number-t.number) > 0 && s.simOpenAllowed() && s.possible(now) {
		s.beginSimOpen(now, number)
	}
	if t.socket == 0 || number != t.number || t.start != clock.Never {
		return
	}
	t.theirs = port
	switch oneWay := l.routes[relayed].ping.Mean() / 2; {
	case l.controls():
		t.start, t.next = now+oneWay+simOpenNotice, now
	case wait > 0:
		t.start = now + wait - oneWay
	}
	l.r.wake(now)
}
