package simnet

import (
	"time"

	"github.com/tandem/tandem/internal/emulate"
)

// lossNotice is how long TCP takes to see a gap in a 60 Hz stream: three more
// segments. The repair then costs a round trip.
const lossNotice = 50 * time.Millisecond

// hop is one stretch of a packet's way: a queue, and then delay and loss.
type hop struct {
	conditions emulate.Conditions
	shaper     *emulate.Shaper
	queue      emulate.Bottleneck
	lastTCP    time.Duration // when its newest segment comes out
}

func (h *hop) set(n *Network, c emulate.Conditions) {
	h.conditions, h.shaper = c, emulate.NewShaper(c, n.rng)
	h.queue.Set(n.now, c, n.rng)
}

// cross returns when each copy of a packet comes out. TCP waits where UDP is lost, except
// at a full queue, which stands for its sender's own buffer overflowing.
func (h *hop) cross(enters time.Duration, bytes int, tcp bool) (exits [2]time.Duration, copies int) {
	if h.conditions.Cut() || h.queue.Full(enters) {
		return exits, 0
	}
	departs := h.queue.Pass(enters, bytes)
	delays, copies := h.shaper.Fate()
	if !tcp {
		return [2]time.Duration{departs + delays[0], departs + delays[1]}, copies
	}
	for ; copies == 0; delays, copies = h.shaper.Fate() {
		departs += lossNotice + 2*h.conditions.Delay
	}
	h.lastTCP = max(h.lastTCP, departs+delays[0])
	return [2]time.Duration{h.lastTCP}, 1
}
