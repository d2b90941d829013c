package path

import (
	"math"
	"time"
)

const (
	// A receiver reports heavy loss once it is above heavyLoss, until it is below bearableLoss.
	heavyLoss, bearableLoss = 0.10, 0.07
	// A report outlasts five that are lost in a row.
	reportEvery, reportLasts = probeEvery, 6 * probeEvery
)

// lossReports is what the two sides of a link have said of heavy loss.
type lossReports struct {
	ours   bool
	next   time.Duration // ours may be repeated
	theirs time.Duration // stands until then
}

// reportLoss tells the far side of heavy loss, which only the receiver can measure.
func (l *link) reportLoss(now time.Duration) {
	c, share := &l.lossReports, l.loss.share()
	c.ours = share > bearableLoss && (c.ours || share > heavyLoss && l.loss.exceeds(heavyLoss/2))
	if c.ours && !l.pace.idle && now >= c.next {
		c.next = now + reportEvery*9/10 // probes come a little early as often as late
		l.sendControl(now, l.active, []byte{opLossy})
	}
}

// lossMeter compares the payloads that arrive with the number that probes say
// were sent. Gaps in the counter would not do: punches and probes to dead
// addresses use it too.
type lossMeter struct {
	arrived        uint32 // since the last report
	reported       uint16
	sent, received float64 // fading sums
}

func (m *lossMeter) report(sent uint16) {
	const keep = 0.9 // at two or more reports a second, a memory of up to 5 s
	if sent == m.reported {
		return
	}
	m.sent = m.sent*keep + float64(sent-m.reported)
	m.received = m.received*keep + float64(m.arrived)
	m.reported, m.arrived = sent, 0
}

func (m *lossMeter) share() float64 {
	if m.received >= m.sent {
		return 0
	}
	return 1 - m.received/m.sent
}

// exceeds reports whether the share is above a limit by more than chance explains.
func (m *lossMeter) exceeds(limit float64) bool {
	share := m.share()
	return share > limit && share-3*math.Sqrt(share/m.sent) > limit
}
