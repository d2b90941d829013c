package path

import (
	"time"

	"github.com/tandem/tandem/sync/clock"
)

const (
	// probeEvery is far inside any NAT's memory, and finds a mended route within
	// a second.
	probeEvery = 500 * time.Millisecond
	// standbyEvery spaces the probes that all direct links together send through
	// the node, so that a large room costs it no more than a small one.
	standbyEvery = time.Second / 3
	// idleAfter is two and a half ticks of the slowest game.
	idleAfter = 250 * time.Millisecond
)

// attachProbe makes f the probe of way w.
func (l *link) attachProbe(now time.Duration, w way, f *frame) {
	n := &l.lanes[w]
	f.hasProbe = true
	f.probe = probe{way: w, stamp: clock.StampAt(now), idle: now-l.lastBeat >= idleAfter, sent: l.payloads}
	f.probe.echo, f.probe.echoes = n.ping.Echo(now)
	every := probeEvery
	if w == relayed && l.active == direct {
		every = max(every, standbyEvery*time.Duration(len(l.r.links)))
	}
	n.nextProbe = now + every
}

// probed takes a probe that came by the way that it names.
func (l *link) probed(now time.Duration, p probe) {
	n := &l.lanes[p.way]
	n.ping.Heard(now, p.stamp)
	if !p.echoes {
		return
	}
	n.ping.Echoed(now, p.echo)
	if p.way == direct {
		l.try(now)
	}
}

// tickProbes sends the probes that have found nothing to ride on.
func (l *link) tickProbes(now time.Duration) time.Duration {
	next := never
	for w := range ways {
		n := &l.lanes[w]
		if !n.open() {
			continue
		}
		due := n.nextProbe
		if w == l.active {
			due = max(due, l.lastSend+idleAfter)
		}
		if now >= due {
			l.sendControl(now, w, nil)
			due = n.nextProbe
		}
		next = min(next, due)
	}
	return next
}

// sendControl sends a probe, with a control message if there is one.
func (l *link) sendControl(now time.Duration, w way, message []byte) {
	f := frame{control: true, body: message}
	l.attachProbe(now, w, &f)
	l.transmit(w, l.seal(now, &f))
}
