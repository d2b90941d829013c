package emulate

import (
	"math/rand/v2"
	"time"
)

// A reordered packet is held long enough for one to three packets of a 60 Hz
// stream to pass it.
const (
	minHold = 20 * time.Millisecond
	maxHold = 60 * time.Millisecond
)

// Shaper draws the fates of the packets on one direction of one link.
type Shaper struct {
	c   Conditions
	rng *rand.Rand

	// Bursts follow Gilbert's model: two states, one of which loses everything.
	inBurst      bool
	enter, leave float64 // chance, at each packet, of changing state
}

// NewShaper returns a Shaper for conditions that pass Validate.
func NewShaper(c Conditions, rng *rand.Rand) *Shaper {
	s := &Shaper{c: c, rng: rng, leave: 1 / c.burstLength()}
	if !c.Cut() {
		s.enter = s.leave * c.BurstLoss / (1 - c.BurstLoss)
	}
	return s
}

// Fate decides the next packet: how many copies arrive, 0 if it is lost, and
// the delay of each.
func (s *Shaper) Fate() (delays [2]time.Duration, copies int) {
	if s.inBurst {
		s.inBurst = !s.chance(s.leave)
	} else {
		s.inBurst = s.chance(s.enter)
	}
	if s.inBurst || s.c.Cut() || s.chance(s.c.Loss) {
		return delays, 0
	}
	delays[0] = s.delay()
	if !s.chance(s.c.Duplicate) {
		return delays, 1
	}
	delays[1] = s.delay()
	return delays, 2
}

func (s *Shaper) delay() time.Duration {
	d := s.c.Delay
	if s.c.Jitter > 0 {
		d = max(0, d+s.between(-s.c.Jitter, s.c.Jitter))
	}
	if s.chance(s.c.Reorder) {
		d += s.between(minHold, maxHold)
	}
	return d
}

func (s *Shaper) chance(p float64) bool { return p > 0 && s.rng.Float64() < p }

func (s *Shaper) between(low, high time.Duration) time.Duration {
	return low + time.Duration(s.rng.Int64N(int64(high-low)+1))
}
