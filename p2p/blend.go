package p2p

import (
	"cmp"
	"math"
)

// Blend draws one number of a game's state, such as a player's x, between ticks and without the jumps of rollbacks.
// Keep it beside the state, and do not save it. The zero value is ready; assign that when the number teleports.
type Blend struct {
	// HalfLife is how many ticks it takes to blend half of a correction away. The default is 3.
	HalfLife float64

	frame           int // 0 before the first call
	fraction, value float64
	offset          float64
}

// At returns what to draw. Call it after each Advance, with the number as it was before the game's last step, and as it is.
// The game keeps both in its state.
func (b *Blend) At(tick Tick, before, now float64) float64 {
	frame := tick.Frame + tick.Ahead
	steps := float64(frame - b.frame)
	switch {
	case steps < 0 || tick.Status == CatchingUp:
		b.offset = 0
	case tick.From < b.frame:
		b.offset += b.value - (now - steps*(now-before))
	}
	elapsed := steps + tick.Fraction - b.fraction
	if tick.Status == Paused { // or the offset would never fade
		elapsed = 1
	}
	b.offset *= math.Exp2(-max(elapsed, 0) / cmp.Or(b.HalfLife, 3))
	b.frame, b.fraction, b.value = frame, tick.Fraction, now
	return before + (now-before)*tick.Fraction + b.offset
}
