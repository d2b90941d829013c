// Package congestion decides how much a peer may send of what can wait: entities and states. What cannot, such
// as inputs and signs of life, is never held back. It shows here as queueing delay, and the rest gives way to it.
//
// Each link has a [Window], which bounds the bytes in flight. Some packets are marked, and the far side answers
// each of those at once with a receipt. That gives a round trip, and shows that all before the mark has left the
// network, whether it arrived or not. Like LEDBAT (RFC 6817), a window grows while the round trip is near the
// least that has been seen, and shrinks when a queue has built up. It shrinks far enough to empty that queue, so
// that the true least is seen again. Loss counts only if sending less cures it, as behind a policer.
//
// The windows of one peer share an [Uplink]. They begin with one allowance between them, grow by one step between
// them, and are guaranteed one least rate between them, so that many links press no harder than one.
// When several meet one queue, the fastest are cut, so that they come to like shares.
//
// The package is pure, and no value is safe for concurrent use.
package congestion
