package rollback

import (
	"time"
)

// start agrees on the moment of frame 0. The host is ready once it has timed its link to every guest, and a
// guest once it has timed those to the other guests that it will talk to. When all are, the host counts down,
// and each guest takes half a round trip off the countdown that it hears. The packets with the countdown
// also time the guest's link to the host, so nobody waits for that.
type start struct {
	at       time.Duration
	fixed    bool // at is set
	begun    bool
	nextSend time.Duration
	giveUp   time.Duration // when the host stops waiting for the guests to time their links; 0 until its own are timed
}

const (
	// maxCountdown is above half the longest round trip that a stamp can time.
	maxCountdown = 5 * time.Second
	// readyPatience lets two guests finish a handshake that lost some packets. If they
	// cannot, the host's final frames keep them going.
	readyPatience = 3 * time.Second
)

// skip is for a peer that joins a match which has begun.
func (s *start) skip() { s.begun, s.fixed, s.nextSend = true, true, 0 }

// sendDue reports whether it is time for a packet, which it is about once a period.
func (s *start) sendDue(now, period time.Duration) bool {
	due := now >= s.nextSend || s.nextSend == 0
	if due {
		s.nextSend = now + period*3/4
	}
	return due
}

// next is how long from now the next call should come: a period, or what is left of a countdown that is about to end.
func (s *start) next(now, period time.Duration) time.Duration {
	if left := s.at - now; s.fixed && !s.begun && left > 0 && left < period*3/2 {
		return left
	}
	return period
}

func (s *schedule) ready() bool {
	for _, r := range s.remotes {
		if r.present && !r.ping.Known() && (s.hosting() || r != s.host && s.meshed()) {
			return false
		}
	}
	return true
}

// begin reports whether the match has begun, and begins it if it is time.
func (s *schedule) begin(now time.Duration) bool {
	if !s.start.fixed && s.hosting() && s.ready() {
		s.countDown(now)
	}
	if !s.start.begun && s.start.fixed && now >= s.start.at-s.pacer.Period()/2 {
		s.chooseDelay(now)
		s.prime()
		s.start.begun = true
		s.restartPacer(0, s.start.at)
	}
	return s.start.begun
}

func (s *schedule) countDown(now time.Duration) {
	if s.start.giveUp == 0 {
		s.start.giveUp = now + readyPatience
	}
	var wait time.Duration
	for _, r := range s.remotes {
		if !r.present {
			continue
		}
		if !r.ready && now < s.start.giveUp {
			return
		}
		trip := r.ping.Mean() / 2
		if s.hostPaces() {
			trip *= 2 // its first input has to come back, too
		}
		wait = max(wait, trip+s.pacer.Period()) // a second packet can arrive in time, too
	}
	s.start.at, s.start.fixed = now+min(wait, maxCountdown), true
}

// followCountdown adopts a packet's countdown, once its timing has been read.
func (s *schedule) followCountdown(in *arrival) {
	link := &in.from.ping.RTT
	if !in.counting || s.start.fixed || !in.from.present || in.countdown > 0 && !link.Known() {
		return
	}
	early := link.Mean() / 2
	if s.hostPaces() && s.present {
		s.chooseDelay(in.now)
		early = max(early, time.Duration((s.pursuit.Lead(in.now, link)-float64(s.delay.frames))*float64(s.pacer.Period())))
	}
	s.start.at, s.start.fixed = in.now+in.countdown-early, true
}

// wait sends a packet a tick while there is nothing to step, and returns when to call again.
func (s *Session) wait(now time.Duration) time.Duration {
	start, period := &s.schedule.start, s.schedule.pacer.Period()
	if !s.Blank() && start.sendDue(now, period) {
		s.outbound.broadcast(now)
	}
	return start.next(now, period)
}

// prime gives empty inputs to the frames before our first can take effect.
func (s *schedule) prime() {
	for seat := range s.own.All() {
		for given := &s.ledger.tentative[seat]; s.gives(given) && given.next < s.delay.frames; {
			given.push(nil)
		}
	}
}
