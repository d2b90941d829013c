package conduit

import (
	"time"
)

const (
	// maxTick is a little longer than the slowest game's tick. A longer pause saves up no more bytes.
	maxTick = 125 * time.Millisecond
	// firstTick is the length of a tick that is assumed until one has been measured.
	firstTick = time.Second / 60
)

// budget is two token buckets, in bytes: one for tails and one for chunks. Each is filled at half of the rate, and
// with what overflows from the other. Either may run into debt.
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

// spend pays for a packet. Its header counts as part of the tail if it has one, and otherwise of the chunks.
func (b *budget) spend(size, chunkBytes int, tail bool) {
	if !tail {
		chunkBytes = size
	}
	b.chunks -= float64(chunkBytes)
	b.tails -= float64(size - chunkBytes)
}
