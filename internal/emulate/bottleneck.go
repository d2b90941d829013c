package emulate

import (
	"cmp"
	"math/rand/v2"
	"time"
)

// HeaderBytes are what IPv4 and UDP add to a datagram.
const HeaderBytes = 20 + 8

// Bottleneck is a queue, first in and first out, before a link of limited capacity.
// The zero value has no limit and holds nothing up.
type Bottleneck struct {
	capacity Capacity // nil for no limit
	room     float64  // bytes that may wait

	rate float64       // of the present spell
	ends time.Duration // of the present spell
	free time.Duration // when the link can start on another packet

	waiting []waiter
	backlog int // bytes in waiting
}

type waiter struct {
	leaves time.Duration
	bytes  int
}

// Set gives it the Rate, Queue, Swing and outages of conditions that pass Validate.
// What already waits leaves as planned.
func (b *Bottleneck) Set(now time.Duration, c Conditions, rng *rand.Rand) {
	b.capacity = nil
	if c.Rate > 0 {
		b.Follow(now, c.capacity(rng), c.Rate, c.Queue)
	}
}

// Follow is Set for any capacity. The queue has room for what its mean rate carries in
// that time, or in the default time if that is 0.
func (b *Bottleneck) Follow(now time.Duration, capacity Capacity, rate int, queue time.Duration) {
	b.capacity, b.ends = capacity, now
	b.room = float64(rate) * cmp.Or(queue, defaultQueue).Seconds()
}

// Full reports whether a packet that came now would be dropped.
func (b *Bottleneck) Full(now time.Duration) bool {
	b.drain(now)
	return b.capacity != nil && float64(b.backlog) > b.room
}

// Wait is how long a packet that came now would wait for its turn.
func (b *Bottleneck) Wait(now time.Duration) time.Duration {
	b.free = max(b.free, now)
	for b.capacity != nil && (b.free >= b.ends || b.rate == 0) {
		b.free = max(b.free, b.ends)
		var length time.Duration
		length, b.rate = b.capacity()
		b.ends += length
	}
	return b.free - now
}

// Pass queues a packet, Full or not, and returns when its last byte has left.
func (b *Bottleneck) Pass(now time.Duration, bytes int) (leaves time.Duration) {
	if b.capacity == nil {
		return max(b.free, now)
	}
	for left := float64(bytes); left > 0; {
		b.Wait(now)
		fits := b.rate * (b.ends - b.free).Seconds()
		if left < fits {
			b.free += time.Duration(left / b.rate * float64(time.Second))
		} else {
			b.free = b.ends
		}
		left -= fits
	}
	b.drain(now)
	b.waiting = append(b.waiting, waiter{b.free, bytes})
	b.backlog += bytes
	return b.free
}

func (b *Bottleneck) drain(now time.Duration) {
	for len(b.waiting) > 0 && b.waiting[0].leaves <= now {
		b.backlog -= b.waiting[0].bytes
		b.waiting = b.waiting[1:]
	}
}
