package path

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
)

const (
	// probeEvery is far inside any NAT's memory, and finds a mended route within
	// a second.
	probeEvery = 500 * time.Millisecond
	// standbyEvery spaces the probes that all links together send through one
	// forwarder's standby lanes, so that a large room costs it no more than a small one.
	standbyEvery = time.Second / 3
	// Probes further apart than slowProbes cannot echo one another, since a held
	// stamp goes stale. They are answered at once instead, and so sent half as often.
	slowProbes = 750 * time.Millisecond
	// urgentProbes ride on payloads in a row, to bring news in spite of loss.
	urgentProbes = 3
	// idleAfter is two and a half ticks of the slowest game.
	idleAfter = 250 * time.Millisecond
)

// probeGap is the time between a lane's probes. A link's standbys share one
// probe each probeEvery.
func (l *link) probeGap(now time.Duration, w way) time.Duration {
	if w == l.active {
		return probeEvery
	}
	var gap time.Duration
	for v := range ways {
		if v != l.active && l.usable(v) {
			gap += probeEvery
		}
	}
	if w != direct {
		gap = max(gap, standbyEvery*time.Duration(l.r.awake(now)))
	}
	if gap > slowProbes {
		return 2 * gap
	}
	return gap
}

func (l *link) newProbe(now time.Duration, w way) probe {
	p := probe{
		way: w, stamp: clock.StampAt(now), idle: now-l.lastBeat >= idleAfter,
		shuns: l.shuns, audit: now < l.audit.until, sent: l.payloads,
	}
	p.echo, p.echoes = l.lanes[w].ping.Echo(now)
	return p
}

// attachProbe makes f the probe of way w.
func (l *link) attachProbe(now time.Duration, w way, f *frame) {
	n := &l.lanes[w]
	n.every = l.probeGap(now, w)
	n.nextProbe = now + n.every
	f.hasProbe, f.probe = true, l.newProbe(now, w)
	f.probe.echoes = f.probe.echoes && n.every <= slowProbes // without an echo, it asks for one
	l.urgent = max(l.urgent-1, 0)
}

// probed takes a probe that came by the way that it names.
func (l *link) probed(now time.Duration, p probe) {
	n := &l.lanes[p.way]
	n.ping.Heard(now, p.stamp)
	if p.echoes {
		l.sampled(now, p.way, p.echo)
	}
	if asked := !p.echoes && n.every > slowProbes || !p.answers && l.resting(now); asked && now >= n.nextAnswer && l.usable(p.way) {
		n.nextAnswer = now + probeEvery
		f := frame{control: true, hasProbe: true, probe: l.newProbe(now, p.way)}
		f.probe.answers = true
		l.transmit(now, p.way, l.seal(now, &f))
	}
}

// tickProbes sends the probes that have found nothing to ride on.
func (l *link) tickProbes(now time.Duration) time.Duration {
	next := never
	for w := range ways {
		n := &l.lanes[w]
		if !l.usable(w) {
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
	l.transmit(now, w, l.seal(now, &f))
}
