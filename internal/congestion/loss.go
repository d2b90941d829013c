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
	// mostRandom is the most loss that is taken for random. When several links overrun one line, no link's own cut
	// cures its loss, and each would come to put up with any.
	mostRandom = 1.0 / 3
)

type sample struct {
	sent, arrived int   // packets
	bytes         int64 // under the window
	span          time.Duration
}

// verdict is what a sample of loss says of the window.
type verdict uint8

const (
	noVerdict verdict = iota
	overrun           // it is to be cut, as a trial
	futile            // the trial's cuts have cured nothing
)

// loss tells a link that is overrun, and has no queue to show it, from one that loses packets at any rate.
type loss struct {
	sample
	random      float64 // the share that sending less has not cured
	cuts        int     // in a row, up to the last sample
	first, last float64 // the shares that led to the first and the last of them
}

// suspected reports whether the present sample is to show what a cut has done.
func (l *loss) suspected() bool { return l.cuts > 0 }

// judge ends the sample if it is large enough. lightRate is the bytes a second that are too few for a cut to cure anything.
func (l *loss) judge(jitter time.Duration, lightRate float64) verdict {
	if l.sent < lossSample || l.span < sampleJitters*jitter {
		return noVerdict
	}
	n, cuts := float64(l.sent), l.cuts
	share := max(1-float64(l.arrived)/n, 0)
	light := float64(l.bytes) < lightRate*l.span.Seconds()
	l.sample, l.cuts = sample{}, 0
	tolerable := share <= min(l.random+0.04+2*math.Sqrt(share/n), 0.5)
	switch {
	case light && (cuts == 0 && share > l.random || share >= 0.5):
		l.learn(share, 1.0/2)
	case tolerable && cuts == 0:
		l.learn(min(share, l.random), 1.0/32)
	case tolerable && share-l.random < (l.first-l.random)/2:
		// What the cut has left is random. Were that forgotten, loss near the threshold would pass and fail by
		// turns, and each failure would cut again.
		l.learn(share, 1.0/2)
	case !tolerable && (cuts < trialCuts || share >= 0.5 || share < l.last*2/3):
		if cuts == 0 {
			l.first = share
		}
		l.cuts, l.last = cuts+1, share
		return overrun
	default:
		l.learn(share, 1)
		return futile
	}
	return noVerdict
}

// learn moves the estimate of random loss a part of the way to a share.
func (l *loss) learn(share, part float64) { l.random = min(l.random+(share-l.random)*part, mostRandom) }
