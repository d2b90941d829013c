package replica

import (
	"math"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/custody"
)

const (
	// The timeline stays behind the newest values by two sends, so that one may be lost, and by
	// so many times their jitter.
	jitterMargin = 3
	// It follows a change of that by running up to this much faster or slower, unless it is out
	// by more than snapAt.
	maxSlew, snapAt = 0.1, 250 * time.Millisecond
)

// timeline is the moment, in another peer's ticks, at which its entities are drawn.
type timeline struct {
	known          bool
	offset, jitter float64 // our clock in ticks, less the tick in an arriving packet
	observed       time.Duration
	at             float64
}

func (w *World) ticks(d time.Duration) float64 { return float64(d) / float64(w.period) }

func (t *timeline) observe(w *World, tick int) {
	offset := w.ticks(w.arrived) - float64(tick)
	// After a silence the old estimate may be stale: the other game may have stood still. And its
	// tick may leap at any time.
	if miss := offset - t.offset; !t.known || miss < -2*w.ticks(snapAt) || w.arrived-t.observed > snapAt && math.Abs(miss) > w.ticks(snapAt)/4 {
		t.offset = offset
	} else {
		t.offset += miss / 16
		t.jitter += (math.Abs(miss) - t.jitter) / 16
	}
	if !t.known {
		t.at = math.Inf(-1)
	}
	t.known, t.observed = true, w.arrived
}

// advance moves the timeline on. It goes back only if the other game has stood still for a second,
// and by then holds nothing from before.
func (t *timeline) advance(w *World, interval int, elapsed time.Duration) {
	if !t.known {
		return
	}
	target := w.ticks(w.now) - t.offset - 2*float64(interval) - jitterMargin*t.jitter - w.ticks(w.options.DrawOffset)
	step := w.ticks(elapsed)
	switch miss := target - t.at - step; {
	case miss > w.ticks(snapAt) || miss < -w.ticks(time.Second):
		t.at = target
	case miss > -w.ticks(snapAt):
		t.at += step * (1 + max(-maxSlew, min(miss/8, maxSlew)))
	}
}

// glide is the moment at which a group is drawn while it passes from one timeline to another.
type glide struct {
	on bool
	at float64
}

// drawnAt is a copy's moment.
func (g *group) drawnAt() float64 {
	if g.glide.on {
		return g.glide.at
	}
	return g.mark()
}

// mark is a copy's place on its owner's timeline. One that is sent more slowly is drawn further back.
func (g *group) mark() float64 {
	return g.link.timeline.at - 2*float64(max(0, g.every-g.link.interval))
}

// relink makes a group follow another timeline, or none, from the moment at which it is drawn.
func (w *World) relink(g *group, l *link, at float64) {
	if g.link = l; !g.glide.on {
		w.gliding = append(w.gliding, g)
	}
	g.glide = glide{on: true, at: at}
}

// glideOn runs each gliding group at from half to twice the speed, until it meets its mark.
func (w *World) glideOn(elapsed time.Duration) {
	step := w.ticks(elapsed)
	w.gliding = slices.DeleteFunc(w.gliding, func(g *group) bool {
		switch {
		case g.Role == custody.Owner || g.Role == custody.Unknown:
			g.glide.on = false
		case g.link == nil || !g.link.timeline.known:
			g.glide.at += step
		default:
			miss := g.mark() - g.glide.at - step
			g.glide.at += step * (1 + max(-0.5, min(miss/8, 1)))
			g.glide.on = math.Abs(miss) > 0.05 && miss < 2*w.ticks(snapAt) && miss > -w.ticks(time.Second)
		}
		return !g.glide.on
	})
}
