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

// puncher punches at a member's candidates, and tells it ours.
type puncher struct {
	link *link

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
	l.search.stop()
	l.search.restart(now)
}

func (p *puncher) tick(now time.Duration) time.Duration {
	l := p.link
	next := l.routes[direct].heard + directLost
	switch {
	case l.active == direct && now < next:
		p.restart()
	case l.passedOver(now):
		p.restart()
		next = clock.Never // the next probe's tick looks again
	default:
		if now >= p.nextStep {
			p.takeStep(now)
		}
		next = p.nextStep
	}
	if p.news > 0 && now >= p.nextNews {
		p.sendAddresses(now)
	}
	if p.news > 0 {
		next = min(next, p.nextNews)
	}
	for i := range p.candidates {
		c := &p.candidates[i]
		if !p.mayPunch(i) {
			continue
		}
		if c.left > 0 && now >= c.next {
			c.left, c.sent, c.next = c.left-1, c.sent+1, now+stepEvery
			p.sendPunch(now, c.addr, opPunch, c.token, clock.StampAt(now))
		}
		if c.left > 0 {
			next = min(next, c.next)
		}
	}
	return next
}

// takeStep repeats what the two sides must know before they can punch, since any of
// it may have been lost or have changed.
func (p *puncher) takeStep(now time.Duration) {
	l := p.link
	steps := laterSteps
	if p.round == 0 {
		steps = firstSteps
	}
	if p.step == 0 {
		p.candidates[observedSlot].aim(steps)
		if l.channels.pairs() {
			p.candidates[pairSlot].aim(steps)
		}
		for i := range p.named() {
			if c := &p.named()[i]; c.listed && (c.proved || c.sent+laterSteps <= namedPunches) {
				c.aim(laterSteps)
			}
		}
	}
	hidden := (l.r.options|p.theirs)&isRelayOnly != 0
	if awaited := !p.observed().IsValid() && p.theirs&isOnTCP == 0; !hidden && (p.step%3 == 0 || awaited) {
		l.r.bind(now, l.id)
	}
	if p.step%3 == 0 || p.step == 1 && p.round == 0 {
		p.sendAddresses(now)
	}
	p.step++
	p.stepped, p.nextStep = now, now+stepEvery
	if p.step == steps {
		p.nextStep += time.Second << min(p.round, pauseDoublings)
		p.round++
		p.step = 0
	}
}

func (p *puncher) sendAddresses(now time.Duration) {
	l := p.link
	p.news = max(p.news-1, 0)
	p.nextNews = now + stepEvery
	var buf [2 + maxAddresses*wire.AddrPortSize]byte
	f := frame{control: true, body: append(buf[:0], opAddresses, byte(l.r.facts()))}
	switch {
	case l.concealed:
		f.body[1] |= byte(isRelayOnly)
	case l.r.isBrowser():
		f.body = l.channels.appendPorts(f.body)
	default:
		f.body = l.r.appendAddresses(f.body, l.mayShareLAN())
	}
	l.sendEverywhere(now, f)
	l.channels.sendDescription(now)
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

func (p *puncher) sendPunch(now time.Duration, to wire.Addr, op byte, token uint64, stamp clock.Stamp) {
	b := [punchSize]byte{op}
	be.PutUint64(b[1:], token)
	be.PutUint16(b[9:], uint16(stamp))
	p.link.transmitTo(to, p.link.seal(now, &frame{control: true, body: b[:]}))
}

// punched takes an opPunch or opPunched that came straight from an address.
func (p *puncher) punched(now time.Duration, from wire.Addr, b []byte) {
	token, stamp := be.Uint64(b[1:]), clock.Stamp(be.Uint16(b[9:]))
	if b[0] == opPunch {
		p.sendPunch(now, from, opPunched, token, stamp)
		return
	}
	for i := range p.candidates {
		if c := &p.candidates[i]; c.addr == from && c.token == token {
			c.proved, c.left = true, 0
			p.link.prove(now, from, stamp)
			return
		}
	}
}
