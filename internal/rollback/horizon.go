package rollback

// settling is what limits the frames that may be settled, so that a room can change the view at one that nobody has.
type settling struct {
	// horizon is the first frame that the host has not yet let anyone settle. It
	// keeps that some way ahead, and every change of the view takes effect beyond it.
	horizon    int
	reserved   int  // see Reserve
	held       bool // see Hold
	frozen     bool // see Freeze
	collector  int  // likewise
	hostStable int  // the host's Stable, as it last said
}

// Reserve gives the host a frame at which a change can take effect. Nobody settles it before Release,
// which follows the view that has the change.
func (s *Session) Reserve() int {
	s.reserved = unreserved
	s.extendHorizon()
	s.reserved = max(s.horizon, s.ledger.settled)
	return s.reserved
}

// Release lets the horizon pass the frame that Reserve gave.
func (s *Session) Release() { s.reserved = unreserved }

// Hold makes the host stop the match within moments, and fill in for nobody.
func (s *Session) Hold(hold bool) { s.held = hold }

// Freeze stops this peer from settling frames, for a barrier, and returns the first that it has not
// settled. It then sends its settled frames to the collector, which accepts them from every present peer.
func (s *Session) Freeze(collector int) int {
	if s.tickOnly {
		return 0 // there is nothing to agree on
	}
	s.frozen, s.collector = true, collector
	return s.ledger.settled
}

// Thaw undoes Freeze, once the view has the barrier.
func (s *Session) Thaw() { s.frozen = false }

// Settled is the first frame whose inputs are not all final here.
func (s *Session) Settled() int { return s.ledger.settled }

// Stable is the first frame that, as far as we know, some present peer has not settled.
func (m *match) Stable() int {
	switch {
	case !m.present && m.ledger.settled <= m.resumed.own:
		return m.resumed.stable
	case !m.present:
		return m.ledger.settled // a follower is sent no others
	case !m.hosting() && !m.meshed():
		return min(m.ledger.settled, m.hostStable)
	}
	stable := m.ledger.settled
	for _, r := range m.remotes {
		if r.present {
			stable = min(stable, r.settled)
		}
	}
	return stable
}

// Progress is another peer's Settled, as it last said. It is lost if we no longer have the frames that it needs.
func (s *Session) Progress(peer int) (settled int, lost bool) {
	if r := s.remote(peer); r != nil {
		return r.settled, s.lost(r)
	}
	return 0, false
}

// settle settles the frames that it may. The host fills in below deadline.
func (s *Session) settle(deadline int) {
	if s.frozen || !s.present || !s.ledger.numbered() {
		return
	}
	s.extendHorizon()
	if s.held {
		deadline = 0
	}
	s.ledger.settle(s.horizon, s.keepFrom(), s.hosting(), deadline)
}

// lookahead, in frames, lets a change be agreed before anyone has to wait for it.
func (m *match) lookahead() int { return max(8, m.rules.TickRate*2/5) }

func (s *Session) extendHorizon() {
	if s.hosting() && !s.held && !s.frozen {
		s.horizon = max(s.horizon, min(s.timeline.frame+s.schedule.delay.frames+s.lookahead(), s.reserved))
	}
}
