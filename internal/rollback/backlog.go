package rollback

import (
	"slices"
	"time"
)

// A peer that is behind is sent its backlog of final frames again and again, until it acknowledges them. These limits
// keep the commands in that backlog from filling the link, which would leave no room for the chunks that it waits for.
const (
	// backlogBatchBytes bounds the inline batches in one tick's final frames, beyond those of the first second.
	backlogBatchBytes = 1 << 10
	// fetchAhead is how many more large batches a peer is sent when it asks for one.
	fetchAhead = maxLoose / 3
)

// finalBatches returns the attachments of all seats' final frames from first up to end, in the order of their frames.
func (l *ledger) finalBatches(first, end int) (list []attachment) {
	for seat := range l.final {
		attached := &l.final[seat].attached
		later := attached.from(first)
		list = append(list, later[:max(0, len(later)-len(attached.from(end)))]...)
	}
	slices.SortStableFunc(list, func(a, b attachment) int { return a.frame - b.frame })
	return list
}

// usableBy shortens the final frames for r, which end at to, to those before a batch that it is still being sent.
func (c *courier) usableBy(r *remote, to int) int {
	if len(c.deliveries) == 0 || r == &c.crowd.remote {
		return to
	}
	for _, a := range c.ledger.finalBatches(r.settled, min(to, r.settled+history)) {
		if d := c.delivery(r.peer, a.batch); d != nil && d.missing != 0 {
			return a.frame
		}
	}
	return to
}

// affordable shortens a run of final frames to backlogBatchBytes.
func (s *outbound) affordable(from, to int) int {
	if to-from <= s.rules.TickRate {
		return to
	}
	room := backlogBatchBytes
	for _, a := range s.ledger.finalBatches(from, to) {
		room -= min(len(a.batch.data), maxInline)
		if room < 0 {
			return max(a.frame, from+s.rules.TickRate)
		}
	}
	return to
}

// takeReceipt notes what a peer lacks of a batch. One that was not being sent it is asking for it, and will
// likely lack the next ones too.
func (c *courier) takeReceipt(now time.Duration, peer int, b *batch, missing uint64) {
	if d := c.delivery(peer, b); d != nil {
		if d.missing&^missing != 0 {
			c.progress(now, peer)
		}
		d.missing = missing
		return
	}
	if missing == 0 || !c.deliver(now, peer, b, missing, maxLoose) || !c.hosting() {
		return
	}
	later := slices.DeleteFunc(c.ledger.finalBatches(b.frame, b.frame+history), func(a attachment) bool { return a.batch.inline() })
	for _, a := range later[:min(len(later), fetchAhead)] {
		c.deliver(now, peer, a.batch, a.batch.allChunks(), maxUnasked)
	}
}
