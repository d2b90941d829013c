package clock

import "time"

// RTT smooths round-trip samples with the gains of RFC 6298. The zero value
// has seen none.
type RTT struct {
	mean, jitter, least, last time.Duration
	known                     bool
}

// Add takes one sample. A negative one, which rounding can produce, counts as zero.
func (r *RTT) Add(sample time.Duration) {
	sample = max(sample, 0)
	if !r.known {
		*r = RTT{mean: sample, least: sample, last: sample, known: true}
		return
	}
	r.jitter += ((sample - r.mean).Abs() - r.jitter) / 4
	r.mean += (sample - r.mean) / 8
	r.least = min(r.least, sample)
	r.last = sample
}

// Known reports whether there has been a sample.
func (r *RTT) Known() bool { return r.known }

// Mean is the smoothed round trip.
func (r *RTT) Mean() time.Duration { return r.mean }

// Jitter is the smoothed distance of a sample from the mean.
func (r *RTT) Jitter() time.Duration { return r.jitter }

// Min is the shortest round trip so far.
func (r *RTT) Min() time.Duration { return r.least }

// Excess is how much longer than that the latest took.
func (r *RTT) Excess() time.Duration { return r.last - r.least }

// Stamp is a time in quarter milliseconds. It wraps after 16 seconds.
type Stamp uint16

const stampUnit = 250 * time.Microsecond

// StampAt returns the stamp of a packet that leaves now.
func StampAt(now time.Duration) Stamp { return Stamp(now / stampUnit) }

func (s Stamp) age(now time.Duration) time.Duration {
	return max(0, time.Duration(int16(StampAt(now)-s))*stampUnit)
}

// Ping measures the round trip with stamps that ride on other traffic. Each
// side sends its own stamp and an echo of the other's newest.
type Ping struct {
	RTT
	theirs  Stamp
	arrived time.Duration
	heard   bool
}

// Heard notes the stamp of a packet that has just arrived.
func (p *Ping) Heard(now time.Duration, theirs Stamp) {
	p.theirs, p.arrived, p.heard = theirs, now, true
}

// Echo returns the far side's newest stamp, moved on by as long as we have held
// it, so that being slow to answer adds nothing to its round trip.
func (p *Ping) Echo(now time.Duration) (Stamp, bool) {
	held := now - p.arrived
	// Two clocks drift apart while a stamp is held, so an old one is no use.
	return p.theirs + StampAt(held), p.heard && held < time.Second
}

// Echoed takes a sample from an echo of one of our stamps.
func (p *Ping) Echoed(now time.Duration, echo Stamp) { p.Add(echo.age(now)) }
