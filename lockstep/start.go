package lockstep

import (
	"time"

	"github.com/tandem/tandem/sync/clock"
)

// start agrees on the moment of frame 0. A peer is ready once it has timed its
// link to every other. When all are, the leader counts down, and each of the
// others takes half a round trip off the countdown that it hears.
type start struct {
	at       time.Duration
	fixed    bool // at is set
	begun    bool
	nextSend time.Duration
}

const (
	// countdownCopies is how many packets with the countdown can arrive in time.
	countdownCopies = 2
	// maxCountdown is above half the longest round trip that a stamp can time.
	maxCountdown = 5 * time.Second
)

func (s *Session) ready() bool {
	for _, r := range s.remotes {
		if !r.ping.Known() {
			return false
		}
	}
	return true
}

// begin reports whether the match has begun, and begins it if it is time.
func (s *Session) begin(now time.Duration) bool {
	if !s.start.fixed && s.leader == nil {
		s.countDown(now)
	}
	if !s.start.begun && s.start.fixed && now >= s.start.at-s.pacer.Period()/2 {
		s.start.begun = true
		s.pacer = clock.NewPacer(s.rules.TickRate, 0, s.start.at)
	}
	return s.start.begun
}

func (s *Session) countDown(now time.Duration) {
	var wait time.Duration
	for _, r := range s.remotes {
		if !r.ready || !r.ping.Known() {
			return
		}
		wait = max(wait, r.ping.Mean()/2+countdownCopies*s.pacer.Period())
	}
	s.start.at, s.start.fixed = now+wait, true
}

// follow adopts a countdown that a peer sent. It is zero once that peer has begun.
func (s *Session) follow(now time.Duration, r *remote, countdown time.Duration) {
	if !s.start.fixed {
		s.start.at, s.start.fixed = now+countdown-r.ping.Mean()/2, true
	}
}

// wait sends a packet a tick until the start, and returns when to call again.
func (s *Session) wait(now time.Duration) time.Duration {
	period := s.pacer.Period()
	if now >= s.start.nextSend || s.start.nextSend == 0 {
		s.start.nextSend = now + period*3/4
		s.broadcast(now)
	}
	if left := s.start.at - now; s.start.fixed && left < period*3/2 {
		return left
	}
	return period
}
