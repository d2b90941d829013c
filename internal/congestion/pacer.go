package congestion

import "time"

// mostSaved is for how long a pacer saves up. A longer burst would be a queue by itself.
const mostSaved, mostDebt = 20 * time.Millisecond, 2 << 10

// pacer is a token bucket, in bytes.
type pacer struct {
	credit float64
	at     time.Duration
}

// earn adds to the credit, up to burst. A sender that asks more rarely than that gets what it has earned meanwhile.
func (p *pacer) earn(now time.Duration, rate, burst float64) {
	earned := rate * min(now-p.at, mostPoll).Seconds()
	p.credit = min(p.credit+earned, max(p.credit, earned, burst))
	p.at = now
}

func (p *pacer) spend(bytes int) { p.credit = max(p.credit-float64(bytes), -mostDebt) }
