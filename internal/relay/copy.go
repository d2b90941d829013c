package relay

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// audience is what the relay keeps for a member that has asked for copies.
type audience struct {
	seen   wire.ReplayWindow
	slots  [MaxListed]wire.ID
	listed uint32 // the serial of that list
	count  uint16 // for receipts
}

// serveCopier takes an opList or an opCopy. Neither is answered until it has proved to be a member's.
func (r *Relay) serveCopier(now time.Duration, from wire.Addr, datagram []byte) {
	src := r.byAddr[from]
	if !src.bound(now) {
		r.stats.Unbound++
		return
	}
	serial, rest, ok := src.key.openShort(datagram)
	if !ok || !src.Member {
		r.stats.Refused++
		return
	}
	if src.audience == nil {
		src.audience = new(audience)
	}
	if fresh, _ := src.audience.seen.Add(uint64(serial)); !fresh {
		r.stats.Replayed++
		return
	}
	src.heard = now
	switch c := (Copy{Serial: serial}); {
	case Op(datagram[1]) == opCopy && c.parse(rest):
		r.copy(now, src, &c)
	case Op(datagram[1]) != opList || !src.audience.list(serial, rest):
		r.stats.Malformed++
	}
}

// list takes a list, unless a later one has overtaken it, and reports whether it is well formed.
func (a *audience) list(serial uint32, b []byte) bool {
	var slots [MaxListed]wire.ID
	if len(b)%4 != 0 || len(b) > 4*len(slots) {
		return false
	}
	for i := range len(b) / 4 {
		id := wire.ID(be.Uint32(b[4*i:]))
		if id != wire.Node && slices.Contains(slots[:i], id) {
			return false
		}
		slots[i] = id
	}
	if serial >= a.listed {
		a.slots, a.listed = slots, serial
	}
	return true
}

func (r *Relay) copy(now time.Duration, src *session, c *Copy) {
	a, throttled := src.audience, r.stats.Throttled
	b := append(be.AppendUint32(beginSerial(r.buf[:], OpCopied, c.Serial), uint32(src.ID)), c.Body...)
	// The first place goes round, so that a sender beyond its rate does not starve the same receivers each time.
	for slot := range c.To.from(int(c.Serial % MaxListed)) {
		if dst := r.pass(now, src, a.slots[slot], len(b)+shortMACSize); dst != nil {
			r.stats.Copies++
			r.out.Send(dst.addr, dst.key.signShort(b))
		}
	}
	if r.stats.Throttled == throttled {
		a.count++
	}
	if c.Marked && len(c.Body) > 0 { // which makes the request no shorter than its receipt
		r.out.Send(src.addr, src.key.signShort(be.AppendUint16(beginSerial(r.buf[:], OpReceipt, c.Serial), a.count)))
	}
}
