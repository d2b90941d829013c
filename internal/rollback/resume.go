package rollback

import (
	"bytes"
	"time"
)

// resumption is what a follower that has kept its own frames knows of them.
type resumption struct {
	// own is the first frame that it had not settled by itself. Those from stable on were not known to be
	// every present peer's, so a later barrier may yet undo them.
	stable, own int
}

// Resume is for a peer that v leaves out. It keeps those of its frames that the others have played too, and follows
// the host from there.
// Call it before SetView, and only if no barrier lies between the two views but that of v. It returns false if
// the peer needs another's state after all.
//
// The host feeds a follower from wherever it stands, and the usual rollback corrects its guesses. Only if it
// has confirmed frames beyond the barrier does it go back to a saved state. The game is asked to share that
// and is then given it to load, because games rely on no other load undoing a confirmed frame.
func (s *Session) Resume(now time.Duration, v View) bool {
	t, sound := &s.timeline, s.ledger.settled
	if v.Barrier != s.view.Barrier {
		sound = min(sound, v.BarrierFrame)
	}
	oldest := t.kept
	for !t.saves(oldest) || oldest < t.saved && !t.hasCopy(oldest) {
		oldest++
	}
	if s.tickOnly || s.spectate || s.transfer.phase != loaded || s.audit.muted || t.saved < 0 || oldest > sound || v.Eras[0].From > oldest {
		return false
	}
	stable := min(s.Stable(), sound)
	if t.confirmed > sound {
		s.Follow(now, oldest)
		s.transfer.recalls, sound = true, oldest
	} else {
		s.transfer, s.ledger.settled = transfer{began: now}, sound
		s.ledger.dropPartial()
		s.restartChecks()
	}
	s.resumed = resumption{stable: min(stable, sound), own: sound}
	return true
}

// Shared takes a state that the game was asked to share, in case Resume waits for it.
func (s *Session) Shared(frame int, state []byte) {
	if s.transfer.recalls && frame == s.transfer.frame {
		s.transfer.recalls = false
		s.Load(bytes.Clone(state)) // the game may save over what it loads
	}
}

// outOfRange reports whether a player has stood still for so long that the 16 bits by which packets name a frame
// might mean another to the host.
func (s *Session) outOfRange(now time.Duration) bool {
	sched := s.schedule
	return !s.present && !s.spectate && s.Loaded() && sched.start.begun && now-sched.moved > maxBacklog/2*sched.pacer.Period()
}
