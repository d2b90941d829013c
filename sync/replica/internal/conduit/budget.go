package conduit

import "time"

const (
	// maxTick is a little over the slowest game's; a longer pause earns no more.
	maxTick = 125 * time.Millisecond
	// firstTick is assumed until there has been a second call.
	firstTick = time.Second / 60
)

// budget is two token buckets, in bytes, either of which may run into debt. Each
// gets half of the rate, and what overflows from the other.
type budget struct {
	tails, chunks float64
	tick          time.Duration // the longest recent gap between refills
	filled        time.Duration
	started       bool
}

func (b *budget) refill(now time.Duration, rate float64) {
	gap := max(now-b.filled, 0)
	if b.started {
		b.tick = max(min(gap, maxTick), b.tick-gap/8)
	} else {
		b.tick, b.started, gap = firstTick, true, time.Minute
	}
	b.filled = now
	depth := rate*b.tick.Seconds() + MaxPacket
	half := rate * gap.Seconds() / 2
	tails, chunks := b.tails+half, b.chunks+half
	b.tails = min(tails+max(chunks-depth, 0), depth)
	b.chunks = min(chunks+max(tails-depth, 0), depth)
}

// spend charges the header to the tail, if there is one.
func (b *budget) spend(size, chunkBytes int, tail bool) {
	if !tail {
		chunkBytes = size
	}
	b.chunks -= float64(chunkBytes)
	b.tails -= float64(size - chunkBytes)
}
