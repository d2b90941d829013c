package rollback

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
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

func (m *match) remote(peer int) *remote {
	for _, r := range m.remotes {
		if r.peer == peer {
			return r
		}
	}
	return nil
}

// meetRemotes brings the remotes into line with the view.
func (m *match) meetRemotes(newBarrier bool) {
	var remotes []*remote
	for i, peer := range slices.Concat(m.view.Present, m.view.Followers) {
		if peer == m.self {
			continue
		}
		r, present := m.remote(peer), i < len(m.view.Present)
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
			r.feedTo, r.lead = m.view.BarrierFrame, clock.Lead{}
		}
		remotes = append(remotes, r)
	}
	m.remotes = remotes
	m.host = m.remote(m.view.Host)
}

func (m *match) restartChecks() {
	for _, r := range m.remotes {
		r.check = crossCheck{}
	}
	m.crowd.check = crossCheck{}
}

// lost reports whether r needs final frames that we no longer have.
func (m *match) lost(r *remote) bool {
	return !m.tickOnly && r.known && r.settled < m.ledger.settled && !m.ledger.holds(r.settled)
}

// Peer describes the link to another peer. It is zero for an unknown one.
func (s *Session) Peer(peer int) PeerStats {
	r := s.remote(peer)
	if r == nil {
		return PeerStats{}
	}
	return PeerStats{RTT: r.ping.Mean(), Jitter: r.ping.Jitter(), Lead: r.lead.Ticks(), Heard: r.heard}
}

// needsAll reports whether r may lack any frame that it has not acknowledged. Without our view it drops them all.
func (m *match) needsAll(r *remote) bool { return r.gap || r.bare || r.version < m.view.Version }

// serves reports whether r is a guest whose next frame is ours to settle.
func (m *match) serves(r *remote) bool {
	return m.hosting() && r.present && !m.frozen && m.ledger.era(r.settled).Served
}
