package lockstep

import (
	"bytes"
	"time"
)

// transfer is where a peer stands in taking over another's state.
type transfer struct {
	phase phase
	frame int    // of the state that is coming
	state []byte // once it has
	began time.Duration
}

type phase uint8

const (
	loaded    phase = iota // the game's state follows the ledger
	mending                // so it does, but wrongly; it plays on until a right one comes
	blank                  // neither is of use
	following              // the ledger runs from frame, and the state is on its way
)

// Unload gives up this peer's frames, because they may not be the others'. The game
// stands still until Follow and Load have brought a state.
func (s *Session) Unload() {
	if !s.rules.Free {
		s.transfer = transfer{phase: blank}
	}
}

// Follow begins to collect the host's frames from this one on, so that they are
// there when its state is. It undoes any earlier Follow.
func (s *Session) Follow(now time.Duration, frame int) {
	s.transfer = transfer{phase: following, frame: frame, began: now}
	s.ledger.restart(frame)
	s.audit = audit{since: frame + 1, owed: s.audit.owed}
	s.start.begun, s.start.fixed, s.start.nextSend = true, true, 0
	s.restartChecks()
}

// Mend announces a state that will replace ours, whose inputs were right. The game plays
// on until Load. It reports whether we have the inputs from that frame on. A frame of -1
// takes the announcement back.
func (s *Session) Mend(frame int) bool {
	if !s.Loaded() {
		return false
	}
	s.transfer = transfer{began: s.transfer.began}
	if frame >= s.ledger.settled || s.ledger.holds(frame) {
		s.transfer.phase, s.transfer.frame = mending, frame
	}
	return s.transfer.phase == mending
}

// Load gives the state that Follow or Mend announced. Advance passes it to the game.
func (s *Session) Load(state []byte) {
	if s.transfer.phase == following || s.transfer.phase == mending {
		if s.transfer.state = state; state == nil {
			s.transfer.state = empty
		}
	}
}

// Blank reports whether this peer needs a state and expects none.
func (s *Session) Blank() bool { return s.transfer.phase == blank }

// Loaded reports whether the game's state is a state of this match.
func (s *Session) Loaded() bool { return s.transfer.phase <= mending }

// CaughtUp reports whether a follower is near enough to the host to take a seat.
func (s *Session) CaughtUp() bool {
	if s.rules.Free {
		return s.start.begun
	}
	_, ready := s.backlog()
	return s.Loaded() && s.host != nil && s.host.known &&
		ready <= 2*cushion+s.rules.TickRate/5 && s.host.settled-s.ledger.settled <= 2*s.rules.TickRate
}

func (s *Session) takeState(now time.Duration) {
	x := s.transfer
	if x.state == nil || x.frame > s.ledger.settled {
		return
	}
	s.transfer = transfer{began: x.began}
	s.timeline.adopt(x.frame, x.state)
	s.audit = audit{since: x.frame + 1} // without the checksums that were still owed
	s.restartChecks()
	if x.phase == following {
		s.restartPacer(x.frame, now)
	} else {
		s.pacer.Seek(max(s.pacer.Tick(), x.frame))
	}
}

// keepFrom is the oldest frame whose final inputs the game may still need.
func (s *Session) keepFrom() int {
	switch s.transfer.phase {
	case following:
		return s.transfer.frame
	case mending:
		return min(s.transfer.frame, s.timeline.keepFrom())
	default:
		return s.timeline.keepFrom()
	}
}

// Share makes the next Advance ask the game, with a DoShare as its last request, for the
// state of a frame. If that is not confirmed or no longer kept, it takes the newest that is.
func (s *Session) Share(frame int) { s.sharing, s.shareFrame = true, frame }

// keepStates lets old states go, and asks for one that is wanted.
func (s *Session) keepStates() {
	t := &s.timeline
	newest, retained := t.keepFrom(), 0
	if s.view.Retain {
		retained = min(3*s.rules.TickRate, maxBehind)
	}
	t.kept = max(t.kept, newest-retained)
	if frame := s.shareFrame; s.sharing {
		if frame < t.kept || frame > newest || s.rules.SaveConfirmedOnly && frame%checkpoint != 0 {
			frame = newest
		}
		t.ask(DoShare, frame)
		s.sharing = false
	}
}

// Inputs returns copies of the final inputs that we have of the frames from first up to
// end, and the first of those frames.
func (s *Session) Inputs(first, end int) (from int, inputs [][][]byte) {
	l := &s.ledger
	end = min(end, l.settled)
	for first < end && (!l.holds(first) || first < l.eras[0].From) {
		first++
	}
	for f := first; f < end; f++ {
		frame := make([][]byte, len(l.final))
		for seat, state := range l.era(f).Seats {
			if state.State == Present {
				frame[seat] = bytes.Clone(l.final[seat].at(f))
			}
		}
		inputs = append(inputs, frame)
	}
	return first, inputs
}
