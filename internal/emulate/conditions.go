package emulate

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

const (
	// maxDelay is beyond any playable link, and keeps sums of delays far from
	// overflow.
	maxDelay = time.Minute
	// defaultBurstLength is about 80 ms of a 60 Hz stream: a Wi-Fi scan.
	defaultBurstLength = 5
	// defaultQueue is usual for a home router that does not manage its queue.
	defaultQueue = 500 * time.Millisecond
	// defaultOutageLength is a slow handover between cells.
	defaultOutageLength = 500 * time.Millisecond
	// maxOutage leaves a link enough time to empty its queue in.
	maxOutage = 0.9
)

// ErrInvalid is wrapped by every error of Validate.
var ErrInvalid = errors.New("invalid network conditions")

// Conditions describes one direction of a link. The zero value is a perfect
// link. Shares run from 0 to 1.
type Conditions struct {
	Delay       time.Duration // one way
	Jitter      time.Duration // uniform, either side of Delay; no delay is negative
	Loss        float64       // share of packets lost one by one
	BurstLoss   float64       // share of packets lost in runs, besides Loss
	BurstLength int           // mean packets in such a run; 0 means 5
	Duplicate   float64       // share of surviving packets that arrive twice
	Reorder     float64       // share held back, so that later ones overtake them

	Rate         int           // bytes a second, headers included; 0 means no limit
	Queue        time.Duration // backlog, at Rate, beyond which packets are dropped; 0 means 500 ms
	Swing        float64       // share of Rate by which it varies, either way
	Outage       float64       // share of the time in which nothing leaves the queue
	OutageLength time.Duration // mean of an outage, and half of the longest; 0 means 500 ms
}

// Validate names the first field that is out of range.
func (c Conditions) Validate() error {
	if c.BurstLength < 0 {
		return fmt.Errorf("%w: BurstLength is %d; give a number of packets, or 0 for %d",
			ErrInvalid, c.BurstLength, defaultBurstLength)
	}
	if err := cmp.Or(
		checkDelay("Delay", c.Delay),
		checkDelay("Jitter", c.Jitter),
		checkShare("Loss", c.Loss),
		checkShare("BurstLoss", c.BurstLoss),
		checkShare("Duplicate", c.Duplicate),
		checkShare("Reorder", c.Reorder),
		checkDelay("Queue", c.Queue),
		checkShare("Swing", c.Swing),
		checkShare("Outage", c.Outage),
		checkDelay("OutageLength", c.OutageLength),
		c.checkRate(),
	); err != nil {
		return err
	}
	// At least one packet gets through between two runs.
	if run := c.burstLength(); !c.Cut() && c.BurstLoss > run/(run+1) {
		return fmt.Errorf("%w: runs of %v packets cannot add up to a BurstLoss of %v; raise BurstLength",
			ErrInvalid, run, c.BurstLoss)
	}
	return nil
}

func (c Conditions) checkRate() error {
	switch {
	case c.Rate < 0:
		return fmt.Errorf("%w: Rate is %d; give bytes a second, or 0 for no limit", ErrInvalid, c.Rate)
	case c.Rate == 0 && c.Bottleneck() != Conditions{}:
		return fmt.Errorf("%w: a queue, a swing or an outage needs a rate; give one too", ErrInvalid)
	case c.Outage > maxOutage:
		return fmt.Errorf("%w: Outage is %v; give at most %v, or a Loss of 1 to cut the link", ErrInvalid, c.Outage, maxOutage)
	case c.outageLength() < time.Millisecond:
		return fmt.Errorf("%w: OutageLength is %v; give 1ms or more", ErrInvalid, c.OutageLength)
	}
	return nil
}

// Bottleneck is the part of the conditions that a Bottleneck acts on.
func (c Conditions) Bottleneck() Conditions {
	return Conditions{Rate: c.Rate, Queue: c.Queue, Swing: c.Swing, Outage: c.Outage, OutageLength: c.OutageLength}
}

// Unlimited is the rest, which a Shaper acts on.
func (c Conditions) Unlimited() Conditions {
	c.Rate, c.Queue, c.Swing, c.Outage, c.OutageLength = 0, 0, 0, 0, 0
	return c
}

func (c Conditions) outageLength() time.Duration { return cmp.Or(c.OutageLength, defaultOutageLength) }

// Cut reports whether no packet can get through.
func (c Conditions) Cut() bool { return c.Loss >= 1 || c.BurstLoss >= 1 }

func (c Conditions) burstLength() float64 {
	return float64(cmp.Or(c.BurstLength, defaultBurstLength))
}

func checkDelay(field string, d time.Duration) error {
	if d < 0 || d > maxDelay {
		return fmt.Errorf("%w: %s is %v; give 0 to %v", ErrInvalid, field, d, maxDelay)
	}
	return nil
}

func checkShare(field string, share float64) error {
	if share >= 0 && share <= 1 { // false for NaN
		return nil
	}
	return fmt.Errorf("%w: %s is %v; give a share from 0 to 1, such as 0.05 for 5%%", ErrInvalid, field, share)
}
