package path

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
)

const (
	// probeEvery is far inside any NAT's memory, and finds a restored route within
	// a second.
	probeEvery = 500 * time.Millisecond
	// standbyEvery spaces the probes that all links together send through one
	// forwarder's standby routes, so that a large room costs it no more than a small one.
	standbyEvery = time.Second / 3
	// Probes further apart than slowProbes cannot echo one another, since a held
	// stamp goes stale. They are answered at once instead, and so sent half as often.
	slowProbes = 750 * time.Millisecond
	// urgentProbes ride on payloads in a row, to bring news in spite of loss.
	urgentProbes = 3
	// idleAfter is two and a half ticks of the slowest game.
	idleAfter = 250 * time.Millisecond
)

// probeGap is the time between a route's probes. A link's standbys share one
// probe each probeEvery.
func (l *link) probeGap(now time.Duration, rt route) time.Duration {
	if rt == l.active {
		return probeEvery
	}
	var gap time.Duration
	for other := range routeCount {
		if other != l.active && l.usable(other) {
			gap += probeEvery
		}
	}
	if rt != direct {
		gap = max(gap, standbyEvery*time.Duration(l.r.awake(now)))
	}
	if l.speaksByCopies(now) || l.hearsByCopies(now) {
		gap = max(gap, calmStandby)
	}
	if gap > slowProbes {
		return 2 * gap
	}
	return gap
}

func (l *link) newProbe(now time.Duration, rt route) probe {
	p := probe{
		route: rt, stamp: clock.StampAt(now), idle: now-l.lastBeat >= idleAfter,
		avoids: l.avoids, audit: now < l.audit.until, sent: l.payloads,
	}
	p.echo, p.echoes = l.routes[rt].ping.Echo(now)
	return p
}

// attachProbe makes f the probe of route rt.
func (l *link) attachProbe(now time.Duration, rt route, f *frame) {
	n := &l.routes[rt]
	n.every = l.probeGap(now, rt)
	n.nextProbe = now + n.every
	f.hasProbe, f.probe = true, l.newProbe(now, rt)
	f.probe.echoes = f.probe.echoes && n.every <= slowProbes // without an echo, it asks for one
	l.urgent = max(l.urgent-1, 0)
}

// probed takes a probe that came by the route that it names.
func (l *link) probed(now time.Duration, p probe) {
	n := &l.routes[p.route]
	n.ping.Heard(now, p.stamp)
	if p.echoes {
		l.sampled(now, p.route, p.echo)
	}
	if asked := !p.echoes && n.every > slowProbes || !p.answers && l.resting(now); asked && now >= n.nextAnswer && l.usable(p.route) {
		n.nextAnswer = now + probeEvery
		f := frame{control: true, hasProbe: true, probe: l.newProbe(now, p.route)}
		f.probe.answers = true
		l.transmit(now, p.route, l.seal(now, &f))
	}
}

// tickProbes sends the probes that have found nothing to ride on.
func (l *link) tickProbes(now time.Duration) time.Duration {
	next := clock.Never
	for rt := range routeCount {
		if !l.usable(rt) {
			continue
		}
		if now >= l.probeDue(now, rt) {
			l.sendControl(now, rt, nil)
		}
		next = min(next, l.probeDue(now, rt))
	}
	return next
}

func (l *link) probeDue(now time.Duration, rt route) time.Duration {
	due := l.routes[rt].nextProbe
	if rt != l.active {
		return due
	}
	if l.speaksByCopies(now) {
		due += calmProbes - probeEvery
	}
	return max(due, l.lastSend+idleAfter)
}

// sendControl sends a probe, with a control message if there is one.
func (l *link) sendControl(now time.Duration, rt route, message []byte) {
	f := frame{control: true, body: message}
	l.attachProbe(now, rt, &f)
	l.transmit(now, rt, l.seal(now, &f))
}
