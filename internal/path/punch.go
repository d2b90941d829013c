package path

import (
	"time"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/clock"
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
	named      bool
	met        int
	nextMeet   time.Duration
	lookedUp   int64 // the serial of the node's newest answer about the member

	round, step int
	nextStep    time.Duration
}

func (p *puncher) restart() { p.round, p.step, p.nextStep = 0, 0, 0 }

func (l *link) tickPunching(now time.Duration) time.Duration {
	p := &l.holes
	next := l.lanes[direct].heard + directLost
	if l.active == direct && now < next {
		p.restart()
	} else {
		if now >= p.nextStep {
			l.step(now)
		}
		next = p.nextStep
	}
	for i := range p.candidates {
		c := &p.candidates[i]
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
		for i := firstNamed; i < firstMet; i++ {
			if c := &p.candidates[i]; c.proved || c.sent+laterSteps <= namedPunches {
				c.aim(laterSteps)
			}
		}
	}
	if p.step%3 == 0 || !p.candidates[observedSlot].addr.AddrPort.IsValid() {
		l.r.bind(now, l.id)
	}
	if p.step%3 == 0 || p.step == 1 && p.round == 0 {
		l.sendNames(now)
	}
	p.step++
	p.nextStep = now + stepEvery
	if p.step == steps {
		p.nextStep += time.Second << min(p.round, pauseDoublings)
		p.round, p.step = p.round+1, 0
	}
}

func (l *link) sendNames(now time.Duration) {
	var buf [1 + maxNames*wire.AddrPortSize]byte
	b := append(buf[:0], opNames)
	for _, a := range l.r.local {
		b = wire.AppendAddrPort(b, a)
	}
	l.sendControl(now, relayed, b)
}

func (l *link) sendPunch(now time.Duration, to wire.Addr, op byte, token uint64, stamp clock.Stamp) {
	b := [punchSize]byte{op}
	be.PutUint64(b[1:], token)
	be.PutUint16(b[9:], uint16(stamp))
	l.transmitTo(to, l.seal(now, &frame{control: true, body: b[:]}))
}

// control takes a message that validControl has passed.
func (l *link) control(now time.Duration, o origin, b []byte) {
	if b[0] == opNames {
		l.name(now, b[1:])
		return
	}
	if o.sender != wire.Node {
		return // a forwarded punch proves nothing
	}
	token, stamp := be.Uint64(b[1:]), clock.Stamp(be.Uint16(b[9:]))
	if b[0] == opPunch {
		l.sendPunch(now, o.addr, opPunched, token, stamp)
		return
	}
	for i := range l.holes.candidates {
		if c := &l.holes.candidates[i]; c.addr == o.addr && c.token == token {
			c.proved, c.left = true, 0
			l.prove(now, c.addr, stamp)
		}
	}
}

// prove takes an address that has answered the punch sent at stamp.
func (l *link) prove(now time.Duration, addr wire.Addr, stamp clock.Stamp) {
	n := &l.lanes[direct]
	switch {
	case addr == n.addr:
		l.try(now)
	case l.active != direct || now-n.addrHeard > l.patience() || l.nearer(addr, n.addr):
		n.addr, n.ping, n.heard, n.addrHeard = addr, clock.Ping{}, now, now
		l.activate(now, direct)
	default:
		return // an address that works is not given up for another
	}
	n.ping.Echoed(now, stamp)
}

// nearer reports whether a is a LAN address that the member named, and b is not.
// Both sides prefer those, and so settle on the same pair.
func (l *link) nearer(a, b wire.Addr) bool {
	lan := func(addr wire.Addr) bool {
		i := l.holes.find(addr)
		return i >= firstNamed && i < firstMet && addr.AddrPort.Addr().IsPrivate()
	}
	return lan(a) && !lan(b)
}
