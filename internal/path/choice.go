package path

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// A change of route waits until this many packets, over this long, have all
	// called for it. Hedging covers the wait, so only the statistics lag.
	settleVotes = 3
	settleTime  = 250 * time.Millisecond
	// trialTime, plus a round trip, lets the far side notice a trial and join it.
	trialTime = 500 * time.Millisecond
	// followTime is longer than the far side takes to follow a change of route.
	followTime = time.Second

	// blameNodeAfter is more doubt than a burst of loss causes.
	blameNodeAfter = 200 * time.Millisecond

	// minPatience is what a busy scheduler can add to any gap.
	minPatience = 25 * time.Millisecond
	// burstGap is under the fastest game's tick: packets closer than this belong
	// to one tick.
	burstGap = 2 * time.Millisecond
)

// pace learns how often the far side's packets come.
type pace struct {
	interval time.Duration // between its ticks; kept while it is idle
	last     time.Duration
	idle     bool
}

func newPace() pace { return pace{interval: time.Second / 60, last: clock.LongAgo, idle: true} }

func (p *pace) beat(now time.Duration) {
	gap := now - p.last
	p.idle = false
	if gap < burstGap {
		return
	}
	p.last = now
	// The cap keeps one outage from dulling us to the next.
	p.interval += (min(gap, 4*p.interval, probeEvery) - p.interval) / 8
}

// choice is the state of a link's choice of route.
type choice struct {
	active   route
	pace     pace
	theyHear byte // the routes that the far side has lately heard us on

	avoids, theyAvoid byte // the routes that either side has measured to be clearly worse
	urgent            int  // probes to send ahead of their time

	sure      time.Duration // when we last sent on a route that worked
	followed  time.Duration // by when the far side will have followed our last change
	grace     time.Duration // a newly proved address stays until then, while the far side proves ours
	votes     int           // packets in a row that have called for a change
	firstVote time.Duration // when the first of them came
}

// patience is the silence that puts a route in doubt: three packets lost in a
// row, and half an interval of grace.
func (l *link) patience(now time.Duration) time.Duration {
	if l.pace.idle || l.hearsByCopies(now) {
		return l.theirProbeGap(now) * 7 / 2
	}
	return max(l.pace.interval*7/2+l.routes[l.active].ping.Jitter(), minPatience)
}

// heardOn has a bit for each route that we have lately heard on.
func (l *link) heardOn(now time.Duration) (heard byte) {
	since := now - l.patience(now)
	for rt := range routeCount {
		heard |= bit(l.routes[rt].heard > since, 1<<rt)
	}
	return heard
}

// works reports whether a route carries packets in both directions.
func (l *link) works(now time.Duration, rt route) bool {
	return l.theyHear&(1<<rt) != 0 && now-l.routes[rt].heard < l.patience(now)
}

// inDoubt reports whether what we send now should take every route.
func (l *link) inDoubt(now time.Duration) bool {
	if l.works(now, l.active) {
		l.sure = now
		return false
	}
	if now-l.sure > blameNodeAfter && !l.works(now, relayed) {
		l.r.checkNode(now)
	}
	return true
}

func (l *link) avoided(rt route) bool { return (l.avoids|l.theyAvoid)&(1<<rt) != 0 }

// rank is lowest for the route to prefer. Both sides know what either avoids, and so
// they agree, as they must: a route works only while both use it.
func (l *link) rank(rt route) route {
	return rt + route(bit(l.avoided(rt), byte(routeCount)))
}

// try starts or extends the trial of a route that we would rather use. An answered
// probe does not show that a route carries data, so it must earn its place.
func (l *link) try(now time.Duration, rt route) {
	if n := &l.routes[rt]; l.rank(rt) < l.rank(l.active) {
		n.trialUntil = now + trialTime + n.ping.Mean()
	}
}

// chooseRoute reconsiders the route when a packet has come. Silence alone changes
// nothing: it gives no reason to think another route better.
func (l *link) chooseRoute(now time.Duration) {
	if l.active == hosted && l.avoided(hosted) { // the relay need not be measured to be better
		l.try(now, relayed)
	}
	best := routeCount
	for rt := range routeCount {
		if l.works(now, rt) && l.usable(rt) && (best == routeCount || l.rank(rt) < l.rank(best)) {
			best = rt
		}
	}
	if best == routeCount {
		return
	}
	l.try(now, best)
	if best == l.active {
		l.votes = 0
		return
	}
	l.votes++
	if l.votes == 1 {
		l.firstVote = now
	}
	settle := settleTime
	if !l.pace.idle {
		// Longer than one probe can make a route seem to work.
		settle = max(settle, l.patience(now)*3/2)
	}
	if now >= l.grace && l.votes >= settleVotes && now-l.firstVote >= settle {
		l.activate(now, best)
	}
}

func (l *link) activate(now time.Duration, rt route) {
	l.active, l.votes = rt, 0
	l.followed = now + followTime
	l.window.Restart()
	for other := range routeCount {
		l.routes[other].trialUntil = 0
	}
	l.routes[rt].nextProbe = min(l.routes[rt].nextProbe, now+probeEvery)
	l.r.wake(now)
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
