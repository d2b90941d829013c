package lockstep

import (
	"math"
	"time"
)

const (
	// spareWindow is the part of the window, in frames, kept for final frames that are
	// lost or late on their way from the host.
	spareWindow = 3
	// lowerAfter is how long less delay must have sufficed before it is lowered.
	lowerAfter = 3 * time.Second
)

// inputDelay is this peer's input delay.
type inputDelay struct {
	frames, least int
	auto          bool
	neededAt      time.Duration // when all of it was last needed
}

// SetDelay fixes this peer's input delay, at any time.
func (s *Session) SetDelay(frames int) error {
	if err := within("input delay", frames, 0, MaxDelay); err != nil {
		return err
	}
	s.delay = inputDelay{frames: frames, least: frames}
	return nil
}

// chooseDelay turns into delay whatever lead over the host the window cannot cover.
func (s *Session) chooseDelay(now time.Duration) {
	d := &s.delay
	if !d.auto {
		return
	}
	needed := d.least
	if s.served() && s.host != nil {
		link := &s.host.ping.RTT
		lead := s.pursuit.Lead(now, link) + float64(link.Jitter())/float64(s.pacer.Period())
		needed = max(needed, min(int(math.Ceil(lead))+spareWindow-s.rules.Window, MaxDelay))
	}
	if needed >= d.frames || now-d.neededAt > lowerAfter {
		d.frames, d.neededAt = needed, now
	}
}
