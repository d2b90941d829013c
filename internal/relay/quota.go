package relay

import (
	"time"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// The allowance is given once. It covers the handshakes, of about 15 KB for each
	// who was in the room before, and the inputs that crowd the punching news during
	// a search for a NAT's port.
	baseAllowance, linkAllowance = 192 << 10, 32 << 10
	// trickleRate, in bytes a second, is a peer's standby probes and their answers.
	// A large room has no more of them than a small one.
	trickleRate = 384
	// trickleDepth saves enough for the news of a changed address.
	trickleDepth = 10 * time.Second
	// maxLinks keeps a crowd of idle sessions from earning a ration worth having.
	maxLinks = 64
)

// bucket is a token bucket, kept as the time at which it is full again.
type bucket time.Duration

// take spends size bytes, if it has them. It holds depth's worth at rate bytes a second.
func (b *bucket) take(now time.Duration, size, rate int, depth time.Duration) bool {
	full := max(time.Duration(*b), now) + time.Duration(size)*time.Second/time.Duration(rate)
	if full-now > depth {
		return false
	}
	*b = bucket(full)
	return true
}

// ration is what a session may use while the operator's budget is spent.
type ration struct {
	order     uint64 // of its admission
	allowance int
	trickle   bucket
}

func newRation(order uint64, elders int) ration {
	links := min(max(elders, 1), maxLinks)
	return ration{order: order, allowance: baseAllowance + links*linkAllowance}
}

func (q *ration) take(now time.Duration, size int) bool {
	if q.trickle.take(now, size, trickleRate, trickleDepth) {
		return true
	}
	if q.allowance < size {
		return false
	}
	q.allowance -= size
	return true
}

// Limit sets how many bytes a second each session may send, and at once. Zero,
// as at first, is no limit.
func (r *Relay) Limit(rate int) {
	r.rate = rate
	if rate > 0 { // or the longest datagram would never pass
		r.burst = max(time.Second, wire.MaxDatagram*time.Second/time.Duration(rate))
	}
}

// Ration says whether to carry only what peers need to meet and find a direct path.
func (r *Relay) Ration(on bool) { r.rationed = on }

// afford charges for a packet, and reports whether it may pass.
func (r *Relay) afford(now time.Duration, src, dst *session, size int) bool {
	if r.rate > 0 && !src.sent.take(now, size, r.rate, r.burst) {
		return false
	}
	// The younger pays, or a host would run dry after its first few guests.
	payer := src
	if dst.ration.order > src.ration.order {
		payer = dst
	}
	// Rations are drawn on at all times, so a match that has long been relayed has none left.
	return payer.ration.take(now, size) || !r.rationed
}
