package rollback

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
)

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
	// meshAfterglow is how many frames after a mesh its peers still talk, for the sake
	// of one that is behind.
	meshAfterglow = 30
)

// remote is what we know of another peer.
type remote struct {
	peer    int
	present bool

	// These are as its latest packet said.
	known    bool
	version  int
	settled  int
	bare     bool // it lacks the frame before settled, or the numbers of the last batches
	acked    int  // the first of our tentative inputs that it lacks
	acks     bool // it has the input before that
	ready    bool
	gap      bool // it has been sent final frames that it cannot use without earlier ones
	burst    int  // the most of our packets that it has lately lost in a row
	wantsOwn bool // it follows, and the crowd's packets will not do

	flooded  bool // see SetFlooded
	inCrowd  bool
	repeater repeater

	heard, advanced time.Duration // when a packet came, and when settled rose
	feedTo          int           // it is sent final frames up to here, whatever the era
	sent            time.Duration
	packets         int // sent to it
	ping            clock.UsualPing
	lead            clock.Lead
	check           crossCheck
}

func (s *Session) remote(peer int) *remote {
	for _, r := range s.remotes {
		if r.peer == peer {
			return r
		}
	}
	return nil
}

// meetRemotes brings the remotes into line with the view.
func (s *Session) meetRemotes(newBarrier bool) {
	var remotes []*remote
	for i, peer := range slices.Concat(s.view.Present, s.view.Followers) {
		if peer == s.self {
			continue
		}
		r, present := s.remote(peer), i < len(s.view.Present)
		switch {
		case r == nil:
			r = &remote{peer: peer}
		case !present && (r.present || newBarrier):
			*r = remote{peer: peer, ping: r.ping} // it may start afresh from a state
		case present && !r.present:
			r.acks, r.acked = false, 0
			if r.check.reported { // as a follower's, which may have been seated before it found out for itself
				r.check = crossCheck{}
			}
		}
		r.present, r.inCrowd = present, false
		if newBarrier {
			r.feedTo, r.lead = s.view.BarrierFrame, clock.Lead{}
		}
		remotes = append(remotes, r)
	}
	s.remotes = remotes
	s.host = s.remote(s.view.Host)
}

func (s *Session) restartChecks() {
	for _, r := range s.remotes {
		r.check = crossCheck{}
	}
	s.crowd.check = crossCheck{}
}

// meshed reports whether guests have inputs to send each other.
func (s *Session) meshed() bool {
	from, to := s.ledger.meshSpan()
	return from != unreserved && to > s.ledger.settled-meshAfterglow
}

func (s *Session) collecting() bool { return s.frozen && s.collector == s.self }

// spacing is the least time between packets to r. On a link that has stopped or is backed up, more of them
// would only lengthen its queue, and each has all that the one before had.
func (s *Session) spacing(now time.Duration, r *remote) time.Duration {
	wait := r.ping.Backlog()
	if s.stalled && !s.frozen {
		wait = max(wait, now-s.stalledAt)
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

// SetSpacing sets the least time between packets to any peer, for a line that cannot carry one a tick.
func (s *Session) SetSpacing(least time.Duration) { s.leastSpacing = least }

// SetFlooded says whether our packets have lately overrun the link to a peer. Each has all the inputs that are
// unacknowledged, so any queue there makes them longer, and they must come less often for it to drain.
func (s *Session) SetFlooded(peer int, flooded bool) {
	if r := s.remote(peer); r != nil {
		r.flooded = flooded
	}
}

func (s *Session) talksTo(now time.Duration, r *remote) bool {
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
func (s *Session) tentativeFor(r *remote, given *tentative) (from, to int) {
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
func (s *Session) finalsFor(now time.Duration, r *remote) int {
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

// lost reports whether r needs final frames that we no longer have.
func (s *Session) lost(r *remote) bool {
	return !s.tickOnly && r.known && r.settled < s.ledger.settled && !s.ledger.holds(r.settled)
}

// Peer describes the link to another peer. It is zero for an unknown one.
func (s *Session) Peer(peer int) PeerStats {
	r := s.remote(peer)
	if r == nil {
		return PeerStats{}
	}
	return PeerStats{RTT: r.ping.Mean(), Jitter: r.ping.Jitter(), Lead: r.lead.Ticks(), Heard: r.heard}
}
