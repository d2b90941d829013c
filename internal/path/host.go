package path

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

// The host forwards what the relay would, inside control messages on its own
// links. Their op stands where a relayed datagram has its kind, so one packet
// serves either forwarder. The host has no key to what is inside.

// maxForwarded is the longest such message.
const maxForwarded = relay.HeaderSize + headerSize + 1 + probeSize + wire.MaxPayload + tagSize

// SetHost names the member that forwards between the others: wire.Node for none,
// and our own ID if we do. A route through it needs both ends to name the same one.
func (r *Router) SetHost(now time.Duration, id wire.ID) {
	if id == r.host {
		return
	}
	r.host = id
	for _, l := range r.links {
		n := &l.routes[hosted]
		*n = routeState{seen: n.seen, heard: clock.LongAgo}
		l.avoids |= unmeasured
		if l.active == hosted {
			l.activate(now, relayed)
		}
	}
	r.wake(now)
}

// hostFor returns our link to the host, if that can forward to a member.
func (r *Router) hostFor(to wire.ID) *link {
	if via := r.byID[r.host]; via != nil && via.accepted && to != r.host {
		return via
	}
	return nil
}

// detours reports whether the way through the host begins with the relay, and so is longer than the relay alone.
func (l *link) detours() bool {
	via := l.r.hostFor(l.id)
	return via != nil && via.active == relayed
}

// carry sends a datagram that begins with relay.HeaderSize spare bytes, on a link
// to or from the host.
func (l *link) carry(now time.Duration, op byte, id wire.ID, packet []byte) {
	relay.PutHeader(packet, id)
	packet[0] = op
	l.use(now)
	l.spread(now, l.sealIn(l.r.outer[:], now, &frame{control: true, body: packet}))
}

// forward takes an opForward.
func (l *link) forward(now time.Duration, message []byte) {
	r := l.r
	id, _, _ := relay.Unwrap(message)
	if to := r.byID[id]; r.host == r.self && to != nil && to != l && to.accepted {
		l.use(now)
		to.carry(now, opForwarded, l.id, message)
	}
}

// forwarded takes an opForwarded.
func (l *link) forwarded(now time.Duration, o origin, message []byte) (Delivery, bool) {
	// A stale packet from an earlier host is no forgery. Nor does the host forward
	// its own, and so nothing is nested.
	if sender, _, _ := relay.Unwrap(message); l.id != l.r.host || sender == l.id {
		return Delivery{}, false
	}
	l.use(now)
	return l.r.receiveForwarded(now, origin{route: hosted, addr: o.addr}, message)
}
