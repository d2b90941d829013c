package rollback

import (
	"errors"
	"math"
	"time"
)

const (
	// spareWindow is the part of the window, in frames, kept for packets that are lost.
	spareWindow = 3
	// maxComfort is the most delay that is taken merely to shorten rollbacks.
	maxComfort = 100 * time.Millisecond
	// A delay stands while the ideal one is within this many frames of its range.
	delayBand = 0.3
	// Players feel a change, so one waits for a lasting reason, and for the last to be
	// forgotten. Only a delay that is so short as to stall the match is raised sooner.
	delaySettles, delayRests, delayUrgent = 3 * time.Second, 10 * time.Second, 500 * time.Millisecond
	// A match often begins on the relay, and on few samples. For so long its delay is only a first guess,
	// which is corrected after guessSettles.
	guessLasts, guessSettles = 4 * time.Second, 200 * time.Millisecond
	// A delay that is so many frames too long does not wait for the last change to be forgotten.
	delayExcess = 2
)

// inputDelay is this peer's input delay.
type inputDelay struct {
	frames, least, most int
	suited, changed     time.Duration // when it last suited the links, and last changed
	first               time.Duration // when we began to play with it
}

// SetAutoInputDelay lets the session choose this peer's input delay, within bounds.
func (s *Session) SetAutoInputDelay(least, most int) error {
	if err := errors.Join(within("input delay", least, 0, MaxInputDelay), within("greatest input delay", most, least, MaxInputDelay)); err != nil {
		return err
	}
	d := &s.schedule.delay
	d.least = least
	d.most = most
	d.frames = max(least, min(d.frames, most))
	return nil
}

// idealDelay returns, in frames, the delay without which the window would overflow, and
// the one that we would like: that also hides half of a packet's journey.
func (s *schedule) idealDelay(now time.Duration) (needed, liked float64) {
	frames := func(d time.Duration) float64 { return float64(d) / float64(s.pacer.Period()) }
	served := s.hostPaces()
	var journey time.Duration
	for _, r := range s.remotes {
		if r.present && (!served || r == s.host) {
			journey = max(journey, r.ping.Mean()/2+r.ping.Jitter())
		}
	}
	switch {
	case served && s.host != nil:
		needed = s.pursuit.Lead(now, &s.host.ping.RTT) + frames(s.host.ping.Jitter()) + float64(spareWindow-s.rules.Window)
	case journey > 0:
		needed = frames(journey) + float64(spareWindow-s.rules.Window)
	}
	return needed, max(needed, frames(min(journey/2, maxComfort)))
}

func (s *schedule) chooseDelay(now time.Duration) {
	d := &s.delay
	if d.least == d.most {
		return
	}
	if !s.start.begun || d.first == 0 {
		d.first = now
	}
	round := func(frames float64) int { return max(d.least, min(int(math.Ceil(frames-0.05)), d.most)) }
	needed, liked := s.idealDelay(now)
	if round(liked-delayBand) <= d.frames && d.frames <= round(liked+delayBand) {
		d.suited = now
	}
	unsuited, short := now-d.suited, round(needed) > d.frames
	urgent := short && (s.hostPaces() || unsuited > delayUrgent)
	guessed := !s.start.begun || now-d.first < guessLasts && unsuited > guessSettles
	rested := now-d.changed > delayRests || d.frames >= round(liked+delayBand)+delayExcess
	if urgent || guessed || rested && unsuited > delaySettles {
		d.frames = round(liked)
		d.suited = now
		d.changed = now
	}
}
