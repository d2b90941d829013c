package replica

import (
	"fmt"
	"testing"
	"time"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

func drawn(dr *drawing, e *entity) float64 {
	from, to, t, _ := dr.picture(e)
	return float64(xOf(from)) + t*float64(xOf(to)-xOf(from))
}

func TestDrawingBlendsRunsOnAndThenWaits(t *testing.T) {
	b, l := testBasics()
	dr, e := &drawing{basics: b}, addPoint(b, 1, 0)
	e.group.cadence = 1
	for tick := 1; tick <= 3; tick++ {
		dr.show(e, codec.Sample{Tick: tick, Value: pointAt(int32(10 * tick))})
	}
	for at, x := range map[float64]float64{1.5: 15, 5: 50, 500: 130} { // it runs on for 10 ticks
		l.timeline.at = at
		want(t, fmt.Sprint("the place at ", at), drawn(dr, e), x)
	}
}

func TestDrawingHidesAJumpUntilItHasFaded(t *testing.T) {
	b, _ := testBasics()
	dr, e := &drawing{basics: b}, addPoint(b, 1, 100)
	dr.nudge(e, pointAt(0), pointAt(100))
	b.clock.now = b.options.Smoothing/2 - b.clock.period
	want(t, "half way", drawn(dr, e), 50)
	b.clock.now = b.options.Smoothing
	want(t, "at the end", drawn(dr, e), 100)
}

// A peer that owns nothing is silent, and its first packet after taking an entity may be a retransmission.
func TestOneLatePacketAfterASilenceLeavesNoMarkOnTheTimeline(t *testing.T) {
	b, l := testBasics()
	arrive := func(tick, took int) {
		b.clock.noteArrival(time.Duration(tick+took) * b.clock.period)
		l.timeline.observe(b.clock, tick)
	}
	arrive(1, 3)
	arrive(2, 3)
	arrive(100, 12)
	want(t, "the offset after a packet that may follow a stall", l.timeline.offset, 12)
	arrive(110, 3)
	want(t, "the offset after the next", l.timeline.offset, 3)
	want(t, "the jitter", l.timeline.jitter, 0)
}
