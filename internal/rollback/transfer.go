package rollback

import (
	"time"
)

// transfer is where a peer stands in taking over another's state.
type transfer struct {
	phase phase
	frame int    // of the state that is coming
	state []byte // once it has
	began time.Duration
	// recalls means that the state is to come from our own game.
	recalls bool
	// keptUp counts a follower's last calls in a row that found it near the host, up to proofCalls.
	keptUp int
}

type phase uint8

const (
	loaded    phase = iota // the game's state follows the ledger
	repairing              // so it does, but wrongly; it plays on until a right one comes
	blank                  // neither is of use
	following              // the ledger runs from frame, and the state is on its way
)

// Unload gives up this peer's frames, because they may not be the others'. The game stands still until
// Follow and Load have brought a state.
func (m *match) Unload() {
	if !m.tickOnly {
		m.transfer = transfer{phase: blank}
	}
}

// Follow begins to collect the host's frames from this one on, so that they are there when its state is.
func (s *Session) Follow(now time.Duration, frame int) {
	s.transfer = transfer{phase: following, frame: frame, began: now}
	s.ledger.restart(frame)
	for seat := range s.ledger.final {
		s.ledger.final[seat].attached.unknown = frame > 0 && !s.spectate
	}
	s.resumed = resumption{}
	s.audit = audit{since: frame + 1, owed: s.audit.owed}
	s.schedule.start.skip()
	s.restartChecks()
}

// ExpectRepair announces a state that will replace ours, whose inputs were right. The game plays on until
// Load. It reports whether we have the inputs from that frame on. A frame of -1 takes the announcement back.
func (s *Session) ExpectRepair(frame int) bool {
	if !s.Loaded() {
		return false
	}
	s.transfer = transfer{began: s.transfer.began}
	if frame >= s.ledger.settled || s.ledger.holds(frame) {
		s.transfer.phase, s.transfer.frame = repairing, frame
	}
	return s.transfer.phase == repairing
}

// Load gives the state that Follow or ExpectRepair announced. Advance passes it to the game.
func (s *Session) Load(state []byte) {
	if s.transfer.phase == following || s.transfer.phase == repairing {
		s.transfer.state = state
		if state == nil {
			s.transfer.state = empty
		}
	}
}

// Blank reports whether this peer needs a state and expects none.
func (m *match) Blank() bool { return m.transfer.phase == blank }

// Loaded reports whether the game's state is a state of this match.
func (m *match) Loaded() bool { return m.transfer.phase <= repairing }

// CanHost reports whether this peer is Loaded, and knows how to number the next commands as the others do.
func (s *Session) CanHost() bool { return s.Loaded() && s.ledger.numbered() }

func (s *Session) takeState(now time.Duration) {
	x := s.transfer
	if x.state == nil || x.frame > s.ledger.settled {
		return
	}
	s.transfer = transfer{began: x.began}
	s.timeline.adopt(x.frame, x.state)
	s.audit = audit{since: x.frame + 1} // without the checksums that were still owed
	if s.timeline.last(x.frame) {
		s.audit.since = x.frame
	}
	s.restartChecks()
	if x.phase == following {
		s.schedule.restartPacer(x.frame, now)
	} else {
		s.schedule.pacer.Seek(max(s.schedule.pacer.Tick(), x.frame))
	}
}

// keepFrom is the oldest frame whose final inputs the game may still need.
func (m *match) keepFrom() int {
	switch m.transfer.phase {
	case following:
		return m.transfer.frame
	case repairing:
		return min(m.transfer.frame, m.timeline.keepFrom())
	default:
		return m.timeline.keepFrom()
	}
}
