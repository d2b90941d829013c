package path

import (
	"math"
	"time"

	"github.com/tandem/tandem/internal/congestion"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

// A payload for many is sealed once, under our group key, and the node copies it. A member is left to the
// copies only while it reports that they arrive. Until then it gets its own packets, and is sent empty copies
// as a trial. That one rule covers a node that is too old to copy, one that has died, and a member at another.

const (
	// MinMulticast is the fewest receivers for which the node is asked. Fewer cost us little, and it nothing.
	MinMulticast = 3

	// A receiver reports every reportCopiesEvery, and one report outlasts three that are lost.
	reportCopiesEvery, coveredFor = 240 * time.Millisecond, 1100 * time.Millisecond
	// The pause between trials doubles after every trialsPerPause in vain, trialDoublings times.
	trialPause                     = 200 * time.Millisecond
	trialsPerPause, trialDoublings = 4, 4

	// copyOverhead is about what the headers, the mask and the seal add to a payload.
	copyOverhead = 70
)

// group is the sending side of multicast.
type group struct {
	groupKeys
	slots  []wire.ID // the list for the node
	serial uint32    // of our next datagram to the node, and the nonce of its seal

	trials    int // since anything changed
	nextTrial time.Duration

	window   *congestion.Window // of the way to the node, whose receipts it gets
	requests uint16             // for copies, so far
	lastCopy time.Duration      // of a payload
}

// listener is what a link knows of its member as a receiver of our copies.
type listener struct {
	listed      bool
	slot        int
	named       time.Duration // by the last multicast to it
	epoch       uint32        // of the newest group key that it has
	nextKey     time.Duration
	reported    time.Duration // when it last said that copies arrive
	covered     bool          // the last multicast was left to a copy
	nextWarning time.Duration
}

// Multicast is Send to each of several members, none of them named twice. As far as the node can copy
// the payload, it costs our uplink one datagram. Stream and Bulk are not for this.
func (r *Router) Multicast(now time.Duration, to []wire.ID, ch Channel, payload []byte) {
	r.multicast(now, to, ch, payload, false)
}

// MulticastPaced is Multicast for a payload that counts against MulticastRoom. A member that needs its own
// packet, and whose link has no Room, loses the payload, so that it does not hold up the others.
func (r *Router) MulticastPaced(now time.Duration, to []wire.ID, ch Channel, payload []byte) {
	r.multicast(now, to, ch, payload, true)
}

// MulticastRoom is how many bytes MulticastPaced may be given just now. One payload may overdraw it while it
// is above 0. While the node copies to nobody, it is the most Room of those that were lately named.
func (r *Router) MulticastRoom(now time.Duration, ch Channel) int {
	g := &r.group
	if now-g.lastCopy < coveredFor && r.nodeCopies(now) {
		if g.window.Stuck(now) {
			r.sendCopy(now, relay.Mask{}, Stream, nil, true)
		}
		return g.window.Room(now)
	}
	room, named := 0, false
	for _, l := range r.links {
		if now-l.listener.named < coveredFor {
			room = max(room, r.Room(now, l.id, ch))
			named = true
		}
	}
	if !named {
		return ration
	}
	return room
}

// nodeCopies reports whether it is worth asking the node.
func (r *Router) nodeCopies(now time.Duration) bool {
	node := r.Node(now)
	return node.Bound && !node.Rationed && r.group.serial < math.MaxUint32-3 // a call may use three, and a nonce never repeats
}

func (r *Router) multicast(now time.Duration, to []wire.ID, ch Channel, payload []byte, paced bool) {
	if len(payload) > wire.MaxPayload || !ch.beats() || ch > channelMask {
		return
	}
	g := &r.group
	copies := len(to) >= MinMulticast && r.nodeCopies(now) && g.renew(now, r.entropy)
	var covered, onTrial relay.Mask
	var payer *link // in whose statistics the datagram counts
	for _, id := range to {
		l := r.byID[id]
		if l == nil || !l.accepted {
			continue
		}
		n := &l.listener
		n.named = now
		if copies && l.enlist(now) {
			if l.leftToCopies(now) {
				covered.Set(n.slot)
				payer = l
				l.warn(now)
				continue
			}
			onTrial.Set(n.slot)
		}
		n.covered = false
		if !paced {
			l.send(now, frame{channel: ch, body: payload})
		} else if r.Room(now, id, ch) > 0 {
			r.SendPaced(now, id, ch, payload)
		}
	}
	if payer != nil {
		g.lastCopy, g.window.OverTCP = now, r.node.addr.TCP
		payer.count(r.node.addr, r.sendCopy(now, covered, ch, payload, paced && g.window.Sent(now, len(payload)+copyOverhead)))
	}
	if onTrial != (relay.Mask{}) && now >= g.nextTrial {
		g.nextTrial = now + trialPause<<min(g.trials/trialsPerPause, trialDoublings)
		g.trials++
		r.out.Send(r.node.addr, relay.List(r.buf[:], r.node.key, g.serial, g.slots))
		g.serial++
		r.sendCopy(now, onTrial, Stream, nil, false)
	}
}

// enlist gives the member a slot and our newest key, and reports whether it has the key in use.
func (l *link) enlist(now time.Duration) bool {
	g, n := &l.r.group, &l.listener
	if !n.listed {
		for n.slot = 0; n.slot < len(g.slots) && g.slots[n.slot] != wire.Node; {
			n.slot++
		}
		if n.slot == relay.MaxListed {
			return false
		}
		if n.slot == len(g.slots) {
			g.slots = append(g.slots, wire.Node)
		}
		g.slots[n.slot], n.listed = l.id, true
	}
	if n.epoch != g.next.epoch && now >= n.nextKey {
		n.nextKey = now + trialPause + l.routes[l.active].ping.Mean()
		l.sendBare(now, g.next.append(l.r.outer[:0])...)
	}
	return n.epoch >= g.key.epoch
}

// leftToCopies reports whether the member needs no packet of its own.
func (l *link) leftToCopies(now time.Duration) bool {
	n := &l.listener
	covered := now-n.reported < coveredFor
	if n.covered && !covered {
		l.r.group.retry(now)
	}
	n.covered = covered
	return covered
}

// retry ends a long pause between trials, since the next may go better.
func (g *group) retry(now time.Duration) {
	g.trials = 0
	g.nextTrial = min(g.nextTrial, now+trialPause)
}

// delist frees the slot of a member that is removed, and has the key replaced that it was given.
func (g *group) delist(n *listener) {
	if n.listed {
		g.slots[n.slot], g.spent = wire.Node, true
	}
}

// sendCopy returns the datagram that it has sent. One on Stream is empty.
func (r *Router) sendCopy(now time.Duration, to relay.Mask, ch Channel, payload []byte, marked bool) []byte {
	g := &r.group
	c := relay.Copy{Serial: g.serial, To: to, Marked: marked, Body: g.key.seal(r.outer[:0], g.serial, ch, payload)}
	g.serial++
	g.requests++
	if marked {
		g.window.Marked(now, uint16(c.Serial), g.requests)
	}
	datagram := c.Build(r.buf[:], r.node.key)
	r.out.Send(r.node.addr, datagram)
	return datagram
}

// takeCopyReport takes an opHasKey or an opGetsCopies.
func (l *link) takeCopyReport(now time.Duration, message []byte) {
	g, n := &l.r.group, &l.listener
	if epoch := be.Uint32(message[1:]); epoch == g.next.epoch && epoch != n.epoch {
		n.epoch = epoch
		g.retry(now)
	}
	if message[0] == opGetsCopies {
		n.reported = now
	}
}
