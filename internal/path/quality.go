package path

import (
	"math"
	"time"

	"github.com/tandem/tandem/internal/clock"
)

const (
	// A route is avoided once a later one costs less by minMargin, by marginPercent
	// and by the jitter of both, and until that lead has all but gone. Either
	// verdict must hold for dwell.
	minMargin     = 10 * time.Millisecond
	marginPercent = 15
	dwell         = 2 * time.Second
	minSamples    = 3
	// aliveProbes in a row go unanswered before a route's measurements are void.
	aliveProbes = 5

	// lossPenalty prices loss as delay. Inputs are repeated, so a lost packet costs
	// about a frame; but a tenth lost makes runs that are felt like 100 ms.
	lossPenalty = time.Second
	// notableLoss is where a cleaner route begins to be worth looking for.
	notableLoss = 0.05

	// auditPayloads tell a tenth lost from none, at three standard deviations.
	auditPayloads = 180
	maxAuditTime  = 10 * time.Second
	// auditNotice, plus a round trip, lets the urgent probes ask for an audit.
	auditNotice = 100 * time.Millisecond
	// The pause after an audit doubles this many times while we stay direct, so
	// that a link that is lossy on every route costs the node little.
	auditPause     = 16 * time.Second
	auditDoublings = 2
)

// gauge is what has been measured of a route.
type gauge struct {
	ping     clock.Ping
	samples  int
	answered time.Duration // when the last of them came
	penalty  time.Duration // for losing more than the best route
	agreed   time.Duration // when the measurements last bore out our verdict
}

func (g *gauge) cost() time.Duration { return g.ping.Mean() + g.penalty }

// sampled takes the echo of one of our stamps.
func (l *link) sampled(now time.Duration, rt route, echo clock.Stamp) {
	n := &l.routes[rt]
	n.ping.Echoed(now, echo)
	n.samples = min(n.samples+1, minSamples)
	n.answered = now
	l.tickAudit(now)
	for other := range relayed { // the last resort is never avoided
		l.judge(now, other)
	}
	for other := range routeCount {
		if l.alive(now, other) {
			l.try(now, other)
		}
	}
}

// alive reports whether a route answers probes.
func (l *link) alive(now time.Duration, rt route) bool {
	n := &l.routes[rt]
	return n.samples > 0 && now-n.answered < aliveProbes*max(n.every, l.theirProbeGap(now)) && l.usable(rt)
}

// passedOver reports whether the direct route is alive, but avoided for a better one.
func (l *link) passedOver(now time.Duration) bool {
	return l.active != direct && l.avoided(direct) && l.alive(now, direct)
}

// judge decides whether we avoid a route.
func (l *link) judge(now time.Duration, rt route) {
	measured := func(other route) bool { return l.routes[other].samples == minSamples && l.alive(now, other) }
	n := &l.routes[rt]
	avoided := l.avoids&(1<<rt) != 0
	beaten := rt == hosted && l.detours()
	for other := rt + 1; other < routeCount; other++ {
		rival := &l.routes[other]
		margin := max(minMargin, n.cost()*marginPercent/100)
		if avoided {
			margin /= 4
		} else {
			margin += n.ping.Jitter() + rival.ping.Jitter()
		}
		beaten = beaten || measured(other) && rival.cost()+margin < n.cost()
	}
	if beaten == avoided || !measured(rt) {
		n.agreed = now
	} else if now-n.agreed >= dwell {
		l.avoids ^= 1 << rt
		n.agreed, l.urgent = now, urgentProbes
	}
}

// audit compares the routes' loss, which a standby's few probes cannot: for some
// seconds the far side sends every payload on every route, and we count.
type audit struct {
	from, until time.Duration // zero between audits
	total       int
	got         [routeCount]int
	next        time.Duration
	repeats     int

	obliged time.Duration // until when the far side audits us
}

func (a *audit) count(now time.Duration, tally *int) {
	if now >= a.from && now < a.until {
		*tally++
	}
}

func (a *audit) oblige(now time.Duration, asked bool) {
	a.obliged = 0
	if asked {
		a.obliged = now + aliveProbes*probeEvery
	}
}

func (l *link) tickAudit(now time.Duration) {
	a := &l.audit
	switch {
	case a.until == 0 && now >= a.next && l.wantsAudit(now):
		a.from = now + auditNotice + l.routes[l.active].ping.Mean()
		a.until = a.from + min(auditPayloads*l.pace.interval, maxAuditTime)
		a.total, a.got, l.urgent = 0, [routeCount]int{}, urgentProbes
	case a.until > 0 && now >= a.until:
		if l.active != direct {
			a.repeats = 0
		}
		a.until, a.next = 0, now+auditPause<<a.repeats
		a.repeats = min(a.repeats+1, auditDoublings)
		l.setPenalties()
	}
}

// wantsAudit reports whether a standby might be cleaner than the active route, or
// is held back only by a penalty that may be out of date.
func (l *link) wantsAudit(now time.Duration) bool {
	for rt := range routeCount {
		n := &l.routes[rt]
		heldBack := n.penalty > 0 && (rt < l.active || n.ping.Mean() < l.routes[l.active].ping.Mean())
		if rt != l.active && !l.pace.idle && l.alive(now, rt) && (heldBack || l.loss.exceeds(notableLoss)) {
			return true
		}
	}
	return false
}

// setPenalties charges the routes that lost clearly more than the best, and frees those
// that lost about the same. In between, and for a dead route, nothing changes.
func (l *link) setPenalties() {
	a, best := &l.audit, 0
	for _, got := range a.got {
		best = max(best, got)
	}
	total := float64(max(a.total, best))
	for rt, got := range a.got {
		excess := float64(best - got)
		chance := 3 * math.Sqrt(2*total-float64(best+got))
		switch {
		case got == 0:
		case excess > max(notableLoss*total, chance):
			l.routes[rt].penalty = time.Duration(excess / total * float64(lossPenalty))
		case excess < notableLoss/2*total:
			l.routes[rt].penalty = 0
		}
	}
}
