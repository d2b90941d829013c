package rollback

import "time"

// This file decides who is due a packet, and which frames go in it.

const (
	// stuckAfter is how long a peer in a mesh may get no further, while the host
	// does, before the host sends it final frames. Some link of its must be down.
	stuckAfter = 200 * time.Millisecond
	// feedFor is how long the host goes on sending to a follower that has gone quiet.
	feedFor = time.Second
	// feedEvery spaces the packets to and from a follower, which is in no hurry.
	feedEvery = 45 * time.Millisecond
	// heldUp is a longer wait than a run of lost packets causes.
	heldUp = 200 * time.Millisecond
	// maxSpacing, on a link that is held up, is less than the gap that would call for a heartbeat.
	maxSpacing = 80 * time.Millisecond
)

// SetSpacing sets the least time between packets to any peer, for a line that cannot carry one a tick.
func (s *Session) SetSpacing(least time.Duration) { s.outbound.leastSpacing = least }

// SetFlooded says whether our packets have lately overrun the link to a peer. Each has all the inputs that are
// unacknowledged, so any queue there makes them longer, and they must come less often for it to drain.
func (s *Session) SetFlooded(peer int, flooded bool) {
	if r := s.remote(peer); r != nil {
		r.flooded = flooded
	}
}

// spacing is the least time between packets to r. On a link that has stopped or is backed up, more of them
// would only lengthen its queue, and each has all that the one before had.
func (s *outbound) spacing(now time.Duration, r *remote) time.Duration {
	wait := r.ping.Backlog()
	if s.schedule.stalled && !s.frozen {
		wait = max(wait, now-s.schedule.stalledAt)
	}
	// Loss makes our packets longer. They could keep a queue full for good, which the ping takes for the link's own delay.
	if r.gap || r.burst > 0 {
		wait = max(wait, r.ping.Excess())
	}
	if wait < heldUp {
		wait = 0
	}
	if r.flooded {
		wait = max(wait, r.ping.Excess())
	}
	return max(min(wait/4, maxSpacing), s.leastSpacing)
}

func (s *outbound) talksTo(now time.Duration, r *remote) bool {
	switch {
	case r.inCrowd, (!r.present || !s.present) && r.packets > 0 && now-r.sent < feedEvery, now-r.sent < s.spacing(now, r):
		return false
	case r == s.host:
		return true
	case !r.present:
		return s.hosting() && r.known && now-r.heard < feedFor
	}
	return s.hosting() || s.present && (s.meshed() || s.collecting() || s.frozen && r.peer == s.collector)
}

// tentativeFor returns the frames of one of our seats that r is to be sent.
func (s *outbound) tentativeFor(r *remote, given *tentative) (from, to int) {
	if !r.present || !s.gives(given) {
		return 0, 0
	}
	from = max(r.acked, given.from, given.next-maxBehind)
	to = given.next
	if r != s.host {
		// Unlike the host, which merges, a guest has no use for late tentative inputs.
		meshFrom, meshTo := s.ledger.meshSpan()
		from = max(from, r.settled, meshFrom)
		to = min(to, meshTo)
	}
	return from, to
}

// finalsFor returns the frame up to which r is to be sent final frames.
func (s *outbound) finalsFor(now time.Duration, r *remote) int {
	switch settled := s.ledger.settled; {
	case !r.known || r.settled >= settled:
		return 0
	case s.frozen && r.peer == s.collector:
		return settled
	case !s.hosting():
		return 0
	case !r.present:
		return s.Stable()
	case s.ledger.era(r.settled).Served:
		return settled
	case now-r.advanced > stuckAfter+r.ping.Mean() && r.heard > r.advanced:
		r.feedTo = settled
	}
	return min(r.feedTo, s.ledger.settled)
}
