package path

import (
	"errors"
	"time"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

// subscription is the receiving side of a member's multicast.
type subscription struct {
	keys       [2]groupKey // the newest first
	seen       wire.ReplayWindow
	heard      time.Duration // when the last copy with a payload came
	nextReport time.Duration
}

// takeGroupKey takes an opGroupKey.
func (l *link) takeGroupKey(now time.Duration, message []byte) {
	keys := &l.subscription.keys
	if epoch := be.Uint32(message[1:]); epoch > keys[0].epoch {
		key, err := newGroupKey(epoch, [keySize]byte(message[5:]))
		if err != nil {
			return // cannot be: the same call worked for the link
		}
		keys[0], keys[1] = key, keys[0]
	}
	l.reportCopies(now, opHasKey)
}

func (l *link) reportCopies(now time.Duration, op byte) {
	l.sendBare(now, be.AppendUint32(append(l.r.outer[:0], op), l.subscription.keys[0].epoch)...)
}

// receiveCopied takes a copy or a receipt from our node.
func (r *Router) receiveCopied(now time.Duration, from wire.Addr, datagram []byte) (Delivery, bool) {
	c, err := relay.ParseCopied(datagram, r.node.key)
	switch l := r.byID[c.From]; {
	case errors.Is(err, relay.ErrForged):
		r.dropped.Forged++
	case c.Op == relay.OpReceipt:
		r.group.window.Receipt(now, uint16(c.Serial), c.Count)
	case len(c.Body) <= 1+tagSize || len(c.Body) > 2+wire.MaxPayload+tagSize:
		r.dropped.Malformed++
	case l != nil && l.accepted:
		return l.receiveCopy(now, &c, wireSize(from, len(datagram)))
	}
	return Delivery{}, false
}

func (l *link) receiveCopy(now time.Duration, c *relay.Copied, size uint64) (Delivery, bool) {
	s := &l.subscription
	key := &s.keys[0]
	if byte(key.epoch) != c.Body[0] {
		key = &s.keys[1]
	}
	if key.epoch == 0 || byte(key.epoch) != c.Body[0] {
		return Delivery{}, false // we were given the key after this one
	}
	ch, payload, ok := key.open(c.Serial, c.Body)
	if !ok {
		l.r.dropped.Forged++
		return Delivery{}, false
	}
	if fresh, _ := s.seen.Add(uint64(c.Serial)); !fresh {
		l.r.dropped.Replayed++
		return Delivery{}, false
	}
	l.stats.PacketsReceived++
	l.stats.BytesReceived += size
	if now >= s.nextReport {
		s.nextReport = now + reportCopiesEvery
		l.reportCopies(now, opGetsCopies)
	}
	if !ch.beats() || ch > channelMask { // a trial
		return Delivery{}, false
	}
	s.heard, l.stats.Heard = now, now
	return Delivery{From: l.id, Channel: ch, Payload: payload}, true
}
