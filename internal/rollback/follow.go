package rollback

import "time"

const (
	// A spectator keeps up to cushion frames and 100 ms in hand, to ride out jitter.
	cushion = 6
	// proofCalls is how many calls in a row must find a follower near the host before it takes a seat. What a call
	// asks of the game costs time only afterwards, so one call proves nothing. A game with costly steps makes
	// longer calls, and so gets longer to close the rest of the gap.
	proofCalls = 8
)

// backlog is how many frames a follower has to step.
func (s *Session) backlog() int {
	if stop := s.view.Stop; stop > 0 {
		return min(s.ledger.settled, stop) - s.timeline.frame
	}
	return s.ledger.settled - s.timeline.frame
}

// jitterBacklog is the backlog that jitter alone may cause.
func (s *Session) jitterBacklog() int { return cushion + s.rules.TickRate/10 }

func (s *Session) catchingUp() bool {
	return !s.Loaded() || !s.present && (!s.spectate || s.backlog() > cushion+s.rules.TickRate/2)
}

// follow steps settled frames only, faster while many are waiting.
func (s *Session) follow(now time.Duration, ticks int) {
	if s.nearHost(now, ticks) {
		s.transfer.keptUp = min(s.transfer.keptUp+1, proofCalls)
	} else {
		s.transfer.keptUp = 0
	}
	for range s.followSteps(ticks) {
		s.timeline.step()
	}
	s.schedule.letPass(ticks)
}

// followSteps is how many frames a follower steps in a call of so many ticks.
func (s *Session) followSteps(ticks int) int {
	switch behind := s.backlog(); {
	case !s.spectate:
		// Costly steps make the next call late, which gives it more ticks. If the extra steps grew with
		// those, the calls would lengthen until the game counted as silent.
		return min(ticks+maxCatchUp-1, behind, maxSteps)
	case behind > s.jitterBacklog()+ticks:
		return min(maxCatchUp*ticks, behind-s.jitterBacklog()/2, maxSteps)
	default:
		return min(ticks, behind)
	}
}

// nearHost reports whether little more than this call's ticks lie between us and the host's frames. The host stops
// feeding a game that is busy, so a short backlog counts only beside a recent packet.
func (s *Session) nearHost(now time.Duration, ticks int) bool {
	host := s.host
	return host != nil && host.known && now-host.heard < feedFor/2 &&
		s.backlog() <= ticks+s.jitterBacklog() && host.settled-s.ledger.settled <= 2*s.rules.TickRate
}

// CaughtUp reports whether a follower keeps up with the host, so that it can take a seat.
func (s *Session) CaughtUp() bool {
	if s.tickOnly {
		return s.schedule.start.begun
	}
	return s.transfer.keptUp == proofCalls && s.ledger.numbered()
}
