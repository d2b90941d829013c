package path

import "time"

// A link is calm while the node's copies stand in for one side's payloads. At the usual pace, that side's probes to
// a crowd would cost it several times what the copies do. The other side still sends often, so it is the first
// side that notices a failure, and says so on every route.
const (
	// calmProbes spaces the probes of the side that multicasts, and is still far inside any NAT's memory.
	calmProbes = 2 * time.Second
	// calmStandby is the least gap between the probes of a standby route, on either side.
	calmStandby = 5 * time.Second
)

// speaksByCopies reports whether ours is the side that multicasts.
func (l *link) speaksByCopies(now time.Duration) bool {
	return l.listener.covered && now-l.listener.named < coveredFor
}

// hearsByCopies reports whether ours is the other side. It outlasts the copies until the next probe has come.
func (l *link) hearsByCopies(now time.Duration) bool { return now-l.subscription.heard < 2*calmProbes }

// theirProbeGap is how often the far side probes the active route.
func (l *link) theirProbeGap(now time.Duration) time.Duration {
	if l.hearsByCopies(now) {
		return calmProbes
	}
	return probeEvery
}

// warn tells a member that is left to the copies which routes we hear it on, if the active one is in doubt.
func (l *link) warn(now time.Duration) {
	if n := &l.listener; now >= n.nextWarning && l.inDoubt(now) {
		n.nextWarning = now + idleAfter
		l.sendBare(now)
	}
}
