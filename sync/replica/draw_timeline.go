package replica

import (
	"math"
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
)

const (
	// The timeline stays behind the newest values by two sends, so that one may be lost, and by
	// so many times their jitter.
	jitterMargin = 3
	// It follows a change of that by running up to this much faster or slower, unless it is out
	// by more than snapAt.
	maxSlew, snapAt = 0.1, 250 * time.Millisecond
)

// timeline is the playout clock for one peer's entities: the moment, in its ticks, at which they are drawn.
type timeline struct {
	known          bool
	offset, jitter float64 // our clock in ticks, less the tick in an arriving packet
	provisional    bool    // offset rests on one packet
	observed       time.Duration
	at             float64
}

func (t *timeline) observe(ck *ticker, tick int) {
	offset := ck.ticks(ck.arrived) - float64(tick)
	miss, snap := offset-t.offset, ck.ticks(snapAt)
	wasProvisional := t.provisional
	// After a silence the old estimate may be stale: the other game may have stood still. And its
	// tick may leap at any time.
	t.provisional = !t.known || miss < -2*snap || ck.arrived-t.observed > snapAt && math.Abs(miss) > snap/4
	if t.provisional || wasProvisional && miss < -snap/8 { // that one packet was late, as a retransmission is
		t.offset = offset
	} else {
		t.offset += miss / 16
		t.jitter += (math.Abs(miss) - t.jitter) / 16
	}
	if !t.known {
		t.at = math.Inf(-1)
	}
	t.known, t.observed = true, ck.arrived
}

// advance moves the timeline on. It goes back only if the other game has stood still for a second,
// and by then holds nothing from before.
func (t *timeline) advance(ck *ticker, interval int, elapsed, earlier time.Duration) {
	if !t.known {
		return
	}
	target := ck.ticks(ck.now) - t.offset - 2*float64(interval) - jitterMargin*t.jitter - ck.ticks(earlier)
	step := ck.ticks(elapsed)
	switch miss := target - t.at - step; {
	case miss > ck.ticks(snapAt) || miss < -ck.ticks(time.Second):
		t.at = target
	case miss > -ck.ticks(snapAt):
		t.at += step * (1 + max(-maxSlew, min(miss/8, maxSlew)))
	}
}

// glide is the moment at which a group is drawn while it passes from one timeline to another.
type glide struct {
	on bool
	at float64
}

// drawnAt is the tick, with a fraction, at which a copy is drawn.
func (g *group) drawnAt() float64 {
	if g.glide.on {
		return g.glide.at
	}
	return g.target()
}

// target is the tick at which a copy belongs on its owner's timeline. One that is sent more slowly is drawn further
// back.
func (g *group) target() float64 {
	return g.link.timeline.at - 2*float64(max(0, max(g.every, g.farEvery)-g.link.interval))
}

// relink makes a group follow another timeline, or none, from the moment at which it is drawn.
func (dr *drawing) relink(g *group, l *link, at float64) {
	g.link = l
	if !g.glide.on {
		dr.gliding = append(dr.gliding, g)
	}
	g.glide = glide{on: true, at: at}
}

// glideOn runs each gliding group at from half to twice the speed, until it meets its target.
func (dr *drawing) glideOn(elapsed time.Duration) {
	step := dr.clock.ticks(elapsed)
	dr.gliding = slices.DeleteFunc(dr.gliding, func(g *group) bool {
		switch {
		case g.Role == authority.Owner || g.Role == authority.Unknown:
			g.glide.on = false
		case g.link == nil || !g.link.timeline.known:
			g.glide.at += step
		default:
			miss := g.target() - g.glide.at - step
			g.glide.at += step * (1 + max(-0.5, min(miss/8, 1)))
			g.glide.on = math.Abs(miss) > 0.05 && miss < 2*dr.clock.ticks(snapAt) && miss > -dr.clock.ticks(time.Second)
		}
		return !g.glide.on
	})
}
