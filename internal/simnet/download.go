package simnet

import "time"

const (
	segmentBytes = 1500
	downloadTrip = 40 * time.Millisecond // besides the queue
	firstWindow  = 10                    // RFC 6928
	maxWindow    = 2048                  // a receive buffer of 3 MB
)

// Download is someone else's transfer through a line's queue. Like TCP Reno it sends
// faster until the queue overflows, and then halves its window.
type Download struct {
	line  *Line
	timer *Timer

	window, threshold float64   // in segments
	flight            []segment // oldest first
	halved            time.Duration
	bytes             int
}

type segment struct {
	sent, known time.Duration // known is when the sender learns its fate
	lost        bool
}

// Download starts one that goes on until Stop.
func (l *Line) Download() *Download {
	d := &Download{line: l, window: firstWindow, threshold: maxWindow}
	d.timer = l.net.NewTimer(d.hear)
	d.send()
	return d
}

// Bytes is how much has got through.
func (d *Download) Bytes() int { return d.bytes }

// Stop ends it. What it has queued still takes its turn.
func (d *Download) Stop() { d.timer.Stop() }

func (d *Download) send() {
	now, queue := d.line.net.now, &d.line.queue
	for len(d.flight) < int(d.window) {
		s := segment{sent: now, known: now + queue.Wait(now) + downloadTrip, lost: queue.Full(now)}
		if !s.lost {
			s.known = queue.Pass(now, segmentBytes) + downloadTrip
		}
		d.flight = append(d.flight, s)
	}
	d.timer.Reset(d.flight[0].known)
}

func (d *Download) hear() {
	s := d.flight[0]
	d.flight = d.flight[1:]
	if !s.lost {
		d.bytes += segmentBytes
	}
	switch {
	case s.sent < d.halved: // one loss counts for its whole window
	case s.lost:
		d.threshold = max(d.window/2, 2)
		d.window, d.halved = d.threshold, d.line.net.now
	case d.window < d.threshold:
		d.window++
	default:
		d.window = min(d.window+1/d.window, maxWindow)
	}
	d.send()
}
