package path

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/wire"
)

// Punching goes in rounds of steps, for as long as a link is not direct. The two
// sides' rounds need not coincide, since a hole outlasts the longest pause.
const (
	stepEvery  = 100 * time.Millisecond
	firstSteps = 12 // enough for the far side to accept the link, on a slow and lossy network
	laterSteps = 3
	// The pause after a round doubles this many times, from a second.
	pauseDoublings = 3
	// directLost is when we punch again though the link still counts as direct,
	// as it does while the relay is silent too.
	directLost = 2 * time.Second
)

// puncher is the state of a link's search for a direct address.
type puncher struct {
	candidates [slots]candidate
	theirs     facts
	told       bool // theirs has come
	nextEvict  time.Duration
	met        int
	nextMeet   time.Duration
	lookedUp   int64 // the serial of the node's newest answer about the member

	round, step int
	stepped     time.Duration // when the last step was taken
	nextStep    time.Duration
	news        int // announcements still to send
	nextNews    time.Duration
}

func (p *puncher) restart() { p.round, p.step, p.nextStep = 0, 0, 0 }

// retry gives every means of reaching the member another chance.
func (l *link) retry(now time.Duration) {
	l.holes.restart()
	for i := range l.holes.named() {
		if c := &l.holes.named()[i]; c.listed {
			c.sent = 0
			c.aim(fewPunches)
		}
	}
	l.stopSearch()
	l.search.restart(now)
}

func (l *link) tickPunching(now time.Duration) time.Duration {
	p := &l.holes
	next := l.routes[direct].heard + directLost
	switch {
	case l.active == direct && now < next:
		p.restart()
	case l.passedOver(now):
		p.restart()
		next = clock.Never // the next probe's tick looks again
	default:
		if now >= p.nextStep {
			l.step(now)
		}
		next = p.nextStep
	}
	if p.news > 0 && now >= p.nextNews {
		l.sendAddresses(now)
	}
	if p.news > 0 {
		next = min(next, p.nextNews)
	}
	for i := range p.candidates {
		c := &p.candidates[i]
		if !l.mayPunch(i) {
			continue
		}
		if c.left > 0 && now >= c.next {
			c.left, c.sent, c.next = c.left-1, c.sent+1, now+stepEvery
			l.sendPunch(now, c.addr, opPunch, c.token, clock.StampAt(now))
		}
		if c.left > 0 {
			next = min(next, c.next)
		}
	}
	return next
}

// step repeats what the two sides must know before they can punch, since any of
// it may have been lost or have changed.
func (l *link) step(now time.Duration) {
	p := &l.holes
	steps := laterSteps
	if p.round == 0 {
		steps = firstSteps
	}
	if p.step == 0 {
		p.candidates[observedSlot].aim(steps)
		if l.pairs() {
			p.candidates[pairSlot].aim(steps)
		}
		for i := range p.named() {
			if c := &p.named()[i]; c.listed && (c.proved || c.sent+laterSteps <= namedPunches) {
				c.aim(laterSteps)
			}
		}
	}
	hidden := (l.r.options|p.theirs)&isRelayOnly != 0
	if awaited := !l.observed().IsValid() && p.theirs&isOnTCP == 0; !hidden && (p.step%3 == 0 || awaited) {
		l.r.bind(now, l.id)
	}
	if p.step%3 == 0 || p.step == 1 && p.round == 0 {
		l.sendAddresses(now)
	}
	p.step++
	p.stepped, p.nextStep = now, now+stepEvery
	if p.step == steps {
		p.nextStep += time.Second << min(p.round, pauseDoublings)
		p.round++
		p.step = 0
	}
}

func (l *link) sendAddresses(now time.Duration) {
	p := &l.holes
	p.news = max(p.news-1, 0)
	p.nextNews = now + stepEvery
	var buf [2 + maxAddresses*wire.AddrPortSize]byte
	f := frame{control: true, body: append(buf[:0], opAddresses, byte(l.r.facts()))}
	switch {
	case l.concealed:
		f.body[1] |= byte(isRelayOnly)
	case l.r.isBrowser():
		f.body = l.appendPorts(f.body)
	default:
		f.body = l.r.appendAddresses(f.body, l.mayShareLAN())
	}
	l.sendEverywhere(now, f)
	l.sendDescription(now)
}

// sendEverywhere takes every route that may work: news of a move matters most when
// some of them do not.
func (l *link) sendEverywhere(now time.Duration, f frame) {
	l.attachProbe(now, relayed, &f)
	packet := l.seal(now, &f)
	for rt := range routeCount {
		if rt == l.active || rt != direct && l.usable(rt) {
			l.transmit(now, rt, packet)
		}
	}
}

func (l *link) sendPunch(now time.Duration, to wire.Addr, op byte, token uint64, stamp clock.Stamp) {
	b := [punchSize]byte{op}
	be.PutUint64(b[1:], token)
	be.PutUint16(b[9:], uint16(stamp))
	l.transmitTo(to, l.seal(now, &frame{control: true, body: b[:]}))
}

// punched takes an opPunch or opPunched that came straight from an address.
func (l *link) punched(now time.Duration, from wire.Addr, b []byte) {
	token, stamp := be.Uint64(b[1:]), clock.Stamp(be.Uint16(b[9:]))
	if b[0] == opPunch {
		l.sendPunch(now, from, opPunched, token, stamp)
		return
	}
	for i := range l.holes.candidates {
		if c := &l.holes.candidates[i]; c.addr == from && c.token == token {
			c.proved, c.left = true, 0
			l.prove(now, from, stamp)
			return
		}
	}
}

// prove takes an address that has answered the punch sent at stamp.
func (l *link) prove(now time.Duration, addr wire.Addr, stamp clock.Stamp) {
	n := &l.routes[direct]
	if addr != n.addr {
		if !l.prefers(now, addr) {
			return
		}
		n.addr, n.heard, n.addrHeard, n.gauge = addr, now, now, gauge{}
		if !l.avoided(direct) {
			l.activate(now, direct)
			l.grace = now + trialTime + 2*l.routes[relayed].ping.Mean()
		}
	}
	l.search.pools, l.search.simOpen.tries = 0, 0
	delete(l.r.probed, addr.AddrPort.Addr())
	l.sampled(now, direct, stamp)
	l.r.wake(now)
}

// prefers reports whether a proved address should take the direct route's place.
// The two sides must settle on one pair of addresses, or a NAT that sees traffic
// one way only would forget its hole. So both rank them alike, and between equals
// the controlling side stays where it is and the other follows.
func (l *link) prefers(now time.Duration, addr wire.Addr) bool {
	n := &l.routes[direct]
	switch {
	case !l.usable(direct) || distance(addr) < distance(n.addr):
		return true
	case l.passedOver(now):
		return !l.controls() && n.heard-n.addrHeard > directLost
	case l.active != direct:
		return true
	}
	// The route may seem to work though the member hears only our punches, so the controlling side does not wait for good.
	return now-n.addrHeard > l.patience(now) && (!l.controls() || !l.works(now, direct) || now-n.addrHeard > directLost)
}

// distance puts a LAN first, and then IPv6, which needs no NAT.
func distance(a wire.Addr) int {
	switch ip := a.AddrPort.Addr(); {
	case ip.IsPrivate() && ip.Is4():
		return 0
	case ip.IsPrivate():
		return 1
	case ip.Is6():
		return 2
	}
	return 3
}
