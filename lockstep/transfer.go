package lockstep

import "time"

// transfer is where a peer stands in taking over another's state, and in giving its own.
type transfer struct {
	phase phase
	frame int    // of the state that is coming
	state []byte // once it has
	began time.Duration
	asked bool // another peer waits for ours
}

type phase uint8

const (
	loaded    phase = iota // the game's state follows the ledger
	blank                  // neither is of use
	following              // the ledger runs from frame, and the state is on its way
)

// Unload gives up this peer's frames, because they may not be the others'. The game
// stands still until Follow and Load have brought a state.
func (s *Session) Unload() { s.transfer = transfer{phase: blank} }

// Follow begins to collect the host's frames from this one on, so that they are
// there when its state is. It undoes any earlier Follow.
func (s *Session) Follow(now time.Duration, frame int) {
	s.transfer = transfer{phase: following, frame: frame, began: now}
	s.ledger.restart(frame)
	s.audit = audit{since: frame + 1, owed: s.audit.owed}
	s.start.begun, s.start.fixed, s.start.nextSend = true, true, 0
	for _, r := range s.remotes {
		r.check = crossCheck{}
	}
}

// Load gives the state that Follow announced. The next Advance passes it to the game.
func (s *Session) Load(state []byte) {
	if s.transfer.phase == following {
		if s.transfer.state = state; state == nil {
			s.transfer.state = empty
		}
	}
}

// Blank reports whether this peer needs a state and expects none.
func (s *Session) Blank() bool { return s.transfer.phase == blank }

// Loaded reports whether the game's state is a state of this match.
func (s *Session) Loaded() bool { return s.transfer.phase == loaded }

// CaughtUp reports whether a follower is near enough to the host to take a seat.
func (s *Session) CaughtUp() bool {
	frame := s.timeline.frame
	return s.Loaded() && s.host != nil && s.host.known &&
		s.ledger.settled-frame <= 2*cushion+s.rules.TickRate/10 && s.host.settled-frame <= 2*s.rules.TickRate
}

// Share makes the next Advance ask the game for a confirmed state, with DoShare.
func (s *Session) Share() { s.transfer.asked = true }

func (s *Session) offerState() {
	if s.transfer.asked {
		s.transfer.asked = false
		s.timeline.ask(DoShare, s.timeline.keepFrom())
	}
}

func (s *Session) takeState(now time.Duration) {
	x := s.transfer
	if x.state == nil {
		return
	}
	s.transfer = transfer{began: x.began}
	s.timeline.adopt(x.frame, x.state)
	s.audit = audit{since: x.frame + 1} // without the checksums that were still owed
	s.restartPacer(x.frame, now)
}

// keepFrom is the oldest frame whose final inputs the game may still need.
func (s *Session) keepFrom() int {
	if s.transfer.phase == following {
		return s.transfer.frame
	}
	return s.timeline.keepFrom()
}
