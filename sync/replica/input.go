package replica

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/delta"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

const (
	// MaxInputs is the most bytes of input that one peer gives in a tick, for all its seats.
	MaxInputs = 768
	maxSeats  = 64
	// inputHistory is how many ticks of a peer's inputs are kept. Half of it may lie ahead.
	inputHistory = 1024
	// holdFor is how long a peer's last input stands in for those that fail to come.
	holdFor = 250 * time.Millisecond
	// lagUnit is the part of a tick in which a controller says what it saw.
	lagUnit = 1.0 / 16
	// Beyond the clock's margin, a controller runs from spareLead to spareLead+leadBand ticks further ahead, so that
	// its inputs are in time even if two packets in a row are lost. A late input costs a correction.
	spareLead, leadBand = 1, 2
)

// input is what one peer gave in one tick.
type input struct {
	tick  int
	lag   int // how far behind the tick the peer was drawing, in lagUnit
	seats [][]byte
}

func (in *input) set(tick, lag int, seats [][]byte) {
	in.tick = tick
	in.lag = lag
	in.seats = slices.Grow(in.seats[:0], len(seats))[:len(seats)]
	for i, seat := range seats {
		in.seats[i] = append(in.seats[i][:0], seat...)
	}
}

func sameInputs(a, b [][]byte) bool { return slices.EqualFunc(a, b, bytes.Equal) }

// inputs is one peer's recent inputs, by tick.
type inputs struct {
	ring   []input
	newest int
	// redo is the first tick that was stepped on a guess which has proved wrong, or 0.
	redo int
	// late have missed their ticks, and wait to be merged into the next.
	late, merged input
}

func (h *inputs) slot(tick int) *input {
	if h.ring == nil {
		h.ring = make([]input, inputHistory)
	}
	return &h.ring[tick&(inputHistory-1)]
}

func (h *inputs) has(tick int) bool { return tick <= h.newest && h.slot(tick).tick == tick }

// at returns the input of a tick or, failing that, the last one up to so many ticks before.
func (h *inputs) at(tick, hold int) *input {
	if h.merged.tick == tick {
		return &h.merged
	}
	for t := min(tick, h.newest); t > 0 && t >= tick-hold; t-- {
		if in := h.slot(t); in.tick == t {
			return in
		}
	}
	return &input{}
}

// controls is the players' inputs: it gives ours their ticks, sends them, and keeps the other peers'.
type controls struct {
	basics
	outbox *outbox

	merge func(merged []byte, seat int, late, next []byte) []byte
	held  input
	given inputs
	ahead int // the tick that we predict, and give inputs to
	// stranded are the entities that we control and nobody steps. Their next owners need our inputs
	// from the tick neededFrom on.
	stranded   []*entity
	neededFrom int

	writer  wire.BitWriter
	reading [maxSeats][]byte
}

func (ct *controls) set(seats [][]byte) error {
	total := 0
	for _, seat := range seats {
		total += len(seat)
		if len(seat) > delta.MaxInput || total > MaxInputs || len(seats) > maxSeats {
			return fmt.Errorf("%w inputs: give up to %d, of %d bytes each and %d in all", ErrInvalid, maxSeats, delta.MaxInput, MaxInputs)
		}
	}
	ct.held.set(0, 0, seats)
	return nil
}

func (ct *controls) inputsOf(peer int) *inputs {
	if peer == ct.peers.self.Number {
		return &ct.given
	}
	if l := ct.peers.link(peer); l != nil {
		return &l.inputs
	}
	return nil
}

// hold is for how many ticks a peer's last input is repeated: holdFor, and in a prediction also the time by which
// that runs ahead of the others' inputs.
func (ct *controls) hold(predicted bool) int {
	if predicted {
		return int(ct.clock.ticks(holdFor)) + 2*max(0, ct.ahead-ct.clock.tick)
	}
	return int(ct.clock.ticks(holdFor))
}

// takeInputs moves the predicted tick on, and gives it our inputs.
func (ct *controls) takeInputs(ticks int) {
	if ticks == 0 {
		return
	}
	target, furthest := ct.aim()
	// A tick is added or left out when the input is as it was, so that no press is doubled or lost.
	steady := sameInputs(ct.held.seats, ct.given.at(ct.ahead, 0).seats)
	switch miss := target - float64(ct.ahead+ticks); {
	case miss > 1+spareLead || furthest == nil && miss > 0:
		ticks += int(miss + 0.999)
	case miss > 0 && steady:
		ticks++
	case miss < -inputHistory/2:
		ct.ahead = int(target) - ticks
		ct.given.newest = 0
	case miss < -leadBand-ct.clock.ticks(holdFor) || steady && (miss < -leadBand || furthest == nil && miss < 0):
		ticks--
	}
	ct.ahead += ticks
	for tick := ct.ahead - min(ticks, ct.clock.rate) + 1; tick <= ct.ahead && len(ct.held.seats) > 0; tick++ {
		lag := 0
		if furthest != nil && furthest.timeline.known {
			lag = int(max(0, min(float64(tick)-furthest.timeline.at, inputHistory))/lagUnit + 0.5)
		}
		ct.given.slot(tick).set(tick, lag, ct.held.seats)
		ct.given.newest = tick
	}
}

// aim returns the tick that an input given now must have, to reach the furthest owner of what we control in time, and
// that owner. Until we control anything, the host counts as one.
func (ct *controls) aim() (target float64, furthest *link) {
	target = float64(ct.clock.tick)
	controlling := slices.ContainsFunc(ct.peers.links, (*link).controlled)
	for _, l := range ct.peers.links {
		if heard, known := l.pursuit.Heard(ct.clock.now); known && l.ping.Known() && (l.controlled() || !controlling && l.Number == ct.peers.host) {
			if mark := heard + l.pursuit.Lead(ct.clock.now, &l.ping.RTT) + spareLead; furthest == nil || mark > target {
				target, furthest = mark, l
			}
		}
	}
	return max(float64(ct.clock.tick), min(target, float64(ct.clock.tick+inputHistory/4))), furthest
}

// controlled reports whether we control any of a peer's entities.
func (l *link) controlled() bool {
	if l.counted != l.applied {
		l.counted, l.controls = l.applied, slices.ContainsFunc(l.in.streams, func(s *stream) bool {
			return s != nil && (s.e != nil || s.draft || s.waiting != nil) && s.flows&codec.Private != 0
		})
	}
	return l.controls
}

// takeInput keeps another peer's input, and reports whether it is new and too late for our entities.
// One that was not due here is never late: it was meant for an earlier owner.
func (ct *controls) takeInput(h *inputs, tick, lag int, seats [][]byte, due bool) (late bool) {
	if tick <= max(0, ct.clock.tick-inputHistory/2) || tick > ct.clock.tick+inputHistory/2 || h.slot(tick).tick == tick {
		return false
	}
	late = due && tick <= ct.clock.stepped
	if guess := h.at(tick, ct.hold(!late)); due && tick <= max(ct.clock.stepped, ct.clock.guessed) && !sameInputs(guess.seats, seats) {
		if late {
			ct.stats.LateInputs++
		}
		switch {
		case late && ct.clock.stepped-tick >= ct.clock.wholeTicks(ct.options.Rewind) && ct.merge != nil:
			ct.mergeInto(&h.late, h.late.seats, seats)
		case h.redo == 0 || tick < h.redo:
			h.redo = tick
		}
	}
	h.slot(tick).set(tick, lag, seats)
	h.newest = max(h.newest, tick)
	return late
}

func (ct *controls) mergeInto(dst *input, late, next [][]byte) {
	merged := slices.Clone(next)
	for seat := range min(len(late), len(next)) {
		merged[seat] = ct.merge(nil, seat, late[seat], next[seat])
		merged[seat] = merged[seat][:min(len(merged[seat]), delta.MaxInput)]
	}
	dst.set(dst.tick, dst.lag, merged)
}

// mergeLate puts what came too late into the inputs of a tick.
func (ct *controls) mergeLate(tick int) {
	for _, l := range ct.peers.links {
		if h := &l.inputs; len(h.late.seats) > 0 {
			next := *h.at(tick, ct.hold(false))
			h.merged.tick, h.merged.lag = tick, next.lag
			ct.mergeInto(&h.merged, h.late.seats, next.seats)
			h.late.seats = h.late.seats[:0]
		}
	}
}

// redone notes that every tick has been stepped with the inputs that have come.
func (ct *controls) redone() {
	for _, l := range ct.peers.links {
		l.inputs.redo = 0
	}
}

func (ct *controls) dropHooks() { ct.merge = nil }
