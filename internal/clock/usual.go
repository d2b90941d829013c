package clock

import "time"

const (
	// outageAfter is how long a sample must be overdue to mark an outage.
	outageAfter = 100 * time.Millisecond
	// drainTime is the least that is allowed for an outage's backlog to clear.
	drainTime = time.Second
	// A sample is part of that backlog if it exceeds the mean by heldBy and twice the jitter.
	heldBy = 30 * time.Millisecond
)

// UsualPing is a Ping that measures a link as it is between outages. No input delay or margin could ride one
// out, so the samples that it held up are left out. A link that is slow or uneven but keeps delivering is measured
// as it is.
type UsualPing struct {
	Ping
	stamped, sampled time.Duration // when our last stamp left, and when the last echo came
	ourGap, theirGap time.Duration // between each side's last two stamps
	drained          time.Duration // when the last outage's backlog should be gone
	backlog          time.Duration
}

// Heard notes the stamp of a packet that has just arrived.
func (p *UsualPing) Heard(now time.Duration, theirs Stamp) {
	p.theirGap = (time.Duration(int16(theirs-p.theirs)) * stampUnit).Abs()
	p.Ping.Heard(now, theirs)
}

// Echo is Ping.Echo, for each packet that has our stamp. It gives each of theirs once, so that an outage in
// either direction interrupts the samples of both sides.
func (p *UsualPing) Echo(now time.Duration) (Stamp, bool) {
	p.ourGap, p.stamped = now-p.stamped, now
	echo, ok := p.Ping.Echo(now)
	p.heard = false
	return echo, ok
}

// Echoed takes a sample from an echo of one of our stamps.
func (p *UsualPing) Echoed(now time.Duration, echo Stamp) {
	sample := echo.age(now)
	if p.known && now-p.sampled > p.ourGap+p.theirGap+outageAfter {
		p.drained = now + max(drainTime, sample)
	}
	p.sampled, p.backlog = now, 0
	if now < p.drained && sample > p.mean+heldBy+2*p.jitter {
		p.backlog = sample - p.mean
		return
	}
	if sample < min(p.least*3/4, p.least-heldBy) {
		p.RTT = RTT{} // only a better route is so much quicker than all before
	}
	p.Add(sample)
}

// Backlog is for how long an outage held up the latest sample, in either direction.
func (p *UsualPing) Backlog() time.Duration { return p.backlog }
