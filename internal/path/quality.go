package path

import (
	"math"
	"time"

	"github.com/tandem/tandem/internal/clock"
)

const (
	// A lane is shunned once a later one costs less by minMargin, by marginPercent
	// and by the jitter of both, and until that lead has all but gone. Either
	// verdict must hold for dwell.
	minMargin     = 10 * time.Millisecond
	marginPercent = 15
	dwell         = 2 * time.Second
	minSamples    = 3
	// aliveProbes in a row go unanswered before a lane's measurements are void.
	aliveProbes = 5

	// lossToll prices loss as delay. Inputs are repeated, so a lost packet costs
	// about a frame; but a tenth lost makes runs that are felt like 100 ms.
	lossToll = time.Second
	// notableLoss is where a cleaner route begins to be worth looking for.
	notableLoss = 0.05

	// auditPayloads tell a tenth lost from none, at three standard deviations.
	auditPayloads = 180
	maxAuditTime  = 10 * time.Second
	// auditNotice, plus a round trip, lets the urgent probes ask for an audit.
	auditNotice = 100 * time.Millisecond
	// The pause after an audit doubles this many times while we stay direct, so
	// that a link that is lossy on every lane costs the node little.
	auditPause     = 16 * time.Second
	auditDoublings = 2
)

// gauge is what has been measured of a lane.
type gauge struct {
	ping     clock.Ping
	samples  int
	answered time.Duration // when the last of them came
	toll     time.Duration // for losing more than the best lane
	agreed   time.Duration // when the measurements last bore out our verdict
}

func (g *gauge) cost() time.Duration { return g.ping.Mean() + g.toll }

// sampled takes the echo of one of our stamps.
func (l *link) sampled(now time.Duration, w way, echo clock.Stamp) {
	n := &l.lanes[w]
	n.ping.Echoed(now, echo)
	n.samples, n.answered = min(n.samples+1, minSamples), now
	l.tickAudit(now)
	for v := range relayed { // the last resort is never shunned
		l.judge(now, v)
	}
	for v := range ways {
		if l.alive(now, v) {
			l.try(now, v)
		}
	}
}

// alive reports whether a lane answers probes.
func (l *link) alive(now time.Duration, w way) bool {
	n := &l.lanes[w]
	return n.samples > 0 && now-n.answered < aliveProbes*max(n.every, probeEvery) && l.usable(w)
}

// outrun reports whether the direct lane is there, and is passed over.
func (l *link) outrun(now time.Duration) bool {
	return l.active != direct && l.shunned(direct) && l.alive(now, direct)
}

// judge decides whether we shun a lane.
func (l *link) judge(now time.Duration, w way) {
	measured := func(v way) bool { return l.lanes[v].samples == minSamples && l.alive(now, v) }
	n, shunned, beaten := &l.lanes[w], l.shuns&(1<<w) != 0, false
	for v := w + 1; v < ways; v++ {
		rival, margin := &l.lanes[v], max(minMargin, n.cost()*marginPercent/100)
		if shunned {
			margin /= 4
		} else {
			margin += n.ping.Jitter() + rival.ping.Jitter()
		}
		beaten = beaten || measured(v) && rival.cost()+margin < n.cost()
	}
	if beaten == shunned || !measured(w) {
		n.agreed = now
	} else if now-n.agreed >= dwell {
		l.shuns ^= 1 << w
		n.agreed, l.urgent = now, urgentProbes
	}
}

// audit compares the lanes' loss, which a standby's few probes cannot: for some
// seconds the far side sends every payload on every lane, and we count.
type audit struct {
	from, until time.Duration // zero between audits
	total       int
	got         [ways]int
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
		a.from = now + auditNotice + l.lanes[l.active].ping.Mean()
		a.until = a.from + min(auditPayloads*l.pace.interval, maxAuditTime)
		a.total, a.got, l.urgent = 0, [ways]int{}, urgentProbes
	case a.until > 0 && now >= a.until:
		if l.active != direct {
			a.repeats = 0
		}
		a.until, a.next = 0, now+auditPause<<a.repeats
		a.repeats = min(a.repeats+1, auditDoublings)
		l.setTolls()
	}
}

// wantsAudit reports whether a standby might be cleaner than the active lane, or
// is held back only by a toll that may be out of date.
func (l *link) wantsAudit(now time.Duration) bool {
	for w := range ways {
		n := &l.lanes[w]
		heldBack := n.toll > 0 && (w < l.active || n.ping.Mean() < l.lanes[l.active].ping.Mean())
		if w != l.active && !l.pace.idle && l.alive(now, w) && (heldBack || l.loss.exceeds(notableLoss)) {
			return true
		}
	}
	return false
}

// setTolls charges the lanes that lost clearly more than the best, and frees those
// that lost about the same. In between, and for a dead lane, nothing changes.
func (l *link) setTolls() {
	a, best := &l.audit, 0
	for _, got := range a.got {
		best = max(best, got)
	}
	total := float64(max(a.total, best))
	for w, got := range a.got {
		excess, chance := float64(best-got), 3*math.Sqrt(2*total-float64(best+got))
		switch {
		case got == 0:
		case excess > max(notableLoss*total, chance):
			l.lanes[w].toll = time.Duration(excess / total * float64(lossToll))
		case excess < notableLoss/2*total:
			l.lanes[w].toll = 0
		}
	}
}
