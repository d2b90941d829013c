package path

import (
	"time"

	"github.com/tandem/tandem/internal/relay"
)

func (l *link) receive(now time.Duration, o origin, datagram []byte) (Delivery, bool) {
	// A duplicate is opened too: it may be the only sign of life on its route.
	plain, counter, ok := l.rx.open(datagram, l.seen.Next())
	if !ok {
		l.r.dropped.Forged++
		return Delivery{}, false
	}
	var f frame
	if !f.parse(plain) {
		l.r.dropped.Malformed++
		return Delivery{}, false
	}
	first, newest := l.seen.Add(counter)
	if !l.arrive(now, o, counter, &f) && !first {
		l.r.dropped.Replayed++
		return Delivery{}, false
	}

	l.stats.PacketsReceived++
	l.stats.BytesReceived += wireSize(o.addr, len(datagram)+int(bit(o.route != direct, relay.HeaderSize)))
	deliver := first && !f.control
	if deliver {
		l.use(now)
		l.loss.arrived++
		l.arrived++
	}
	if deliver && f.channel != Bulk {
		l.audit.count(now, &l.audit.total)
	}
	if newest {
		l.takeState(now, &f)
	}
	if o.route == direct && o.addr != l.routes[direct].addr && newest {
		l.holes.meet(now, o.addr)
	}
	if f.control && len(f.body) > 0 {
		l.control(now, o, first, f.body)
	}
	l.chooseRoute(now)
	if l.times(now, o.route, first) && (f.marked || f.control && len(f.body) > 0 && f.body[0] == opMark) {
		l.sendReceipt(now, counter)
	}
	if first && f.control && len(f.body) > 0 && f.body[0] == opForwarded {
		return l.forwarded(now, o, f.body)
	}
	if !deliver {
		return Delivery{}, false
	}
	return Delivery{From: l.id, Channel: f.channel, Payload: f.body}, true
}

// control takes a message that validControl has passed.
func (l *link) control(now time.Duration, o origin, first bool, b []byte) {
	switch op := b[0]; {
	case op == opPunch || op == opPunched:
		// Even if it is not the first: that may have been a stranger's copy.
		if o.route == direct {
			l.holes.punched(now, o.addr, b)
		}
	case op == opReceipt:
		if l.times(now, o.route, first) {
			l.window.OverTCP = l.overTCP()
			l.window.Receipt(now, be.Uint16(b[1:]), be.Uint16(b[3:]))
		}
	case !first, l.concealed && (op == opAddresses || op == opScan || op == opSimOpen):
	case op == opAddresses:
		l.holes.name(now, facts(b[1]), b[2:])
	case op == opDescription:
		l.channels.takeDescription(now, b)
	case op == opForward:
		l.forward(now, b)
	case op == opScan:
		l.search.scan.until = now + scanLasts
		l.r.wake(now)
	case op == opGroupKey:
		l.takeGroupKey(now, b)
	case op == opHasKey || op == opGetsCopies:
		l.takeCopyReport(now, b)
	case op == opLossy:
		l.lossReports.theirs = now + reportLasts
	case op == opSimOpen:
		l.search.simOpenTold(now, b[1], be.Uint16(b[2:]), time.Duration(be.Uint16(b[4:]))*time.Millisecond)
	}
}

// arrive credits a packet to its route, and reports whether it is new there. A
// packet from an address that we have no reason to trust has no route: anyone
// could have copied it.
func (l *link) arrive(now time.Duration, o origin, counter uint64, f *frame) bool {
	rt, n := o.route, &l.routes[o.route]
	usual := rt != direct || o.addr == n.addr
	if !usual && !l.holes.trusts(o.addr) {
		return false
	}
	fresh, newest := n.seen.Add(counter)
	if fresh && !f.control && f.channel != Bulk {
		l.audit.count(now, &l.audit.got[rt])
	}
	if newest {
		n.heard = now
		if usual {
			n.addrHeard = now
		}
	} else if fresh && rt == l.active {
		l.window.Reordered()
	}
	// Where jitter exceeds the gap between packets, most are overtaken. A probe is stale only after a later probe.
	if fresh && f.hasProbe && f.probe.route == rt && counter >= n.afterProbe {
		n.afterProbe = counter + 1
		l.probed(now, f.probe)
	}
	return fresh
}

// takeState takes the far side's state from its newest packet.
func (l *link) takeState(now time.Duration, f *frame) {
	l.stats.Heard, l.theyHear = now, f.heard
	if f.hasProbe {
		l.pace.idle, l.theyAvoid = f.probe.idle, f.probe.avoids
		l.audit.oblige(now, f.probe.audit)
		l.loss.report(f.probe.sent)
		l.reportLoss(now)
	}
	if !f.control && f.channel.beats() {
		l.pace.beat(now)
	}
}
