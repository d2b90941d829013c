package congestion

import (
	"math"
	"time"
)

const (
	// lossSample is the fewest packets from which a share of loss is judged. They must also span sampleJitters times
	// the jitter, since a packet that a mark has overtaken counts as lost, until the next sample.
	lossSample, sampleJitters = 64, 24
	// Loss is taken for random once it has outlasted so many cuts in a row. One may fall short, since the
	// window was growing during the sample that led to it.
	trialCuts = 2
)

type sample struct {
	sent, arrived int
	span          time.Duration
}

// loss tells a link that is overrun, and has no queue to show it, from one that loses packets at any rate.
type loss struct {
	sample
	random float64 // the share that sending less has not cured
	cuts   int     // in a row, up to the last sample
	last   float64 // that sample's share
}

// suspected reports whether the present sample is to show what a cut has done.
func (l *loss) suspected() bool { return l.cuts > 0 }

// judge ends the sample if it is large enough. It returns the share to cut by, or 0, and whether the last
// such cuts were in vain.
func (l *loss) judge(jitter time.Duration) (cut float64, futile bool) {
	if l.sent < lossSample || l.span < sampleJitters*jitter {
		return 0, false
	}
	n, cuts := float64(l.sent), l.cuts
	share := max(1-float64(l.arrived)/n, 0)
	l.sample, l.cuts = sample{}, 0
	tolerable := share <= l.random+0.04+2*math.Sqrt(share/n)
	switch {
	case tolerable && cuts > 0:
		// What the cut has left is random. Were that forgotten, loss near the threshold would pass and fail by
		// turns, and each failure would cut again.
		l.random += (share - l.random) / 2
	case tolerable:
		l.random += (min(share, l.random) - l.random) / 32
	case cuts < trialCuts || share >= 0.5 || share < l.last*2/3:
		l.cuts, l.last = cuts+1, share
		return share, false
	default:
		l.random = share
		return 0, true
	}
	return 0, false
}
