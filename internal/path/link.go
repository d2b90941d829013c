package path

import (
	"time"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/clock"
)

// way numbers a link's lanes, the same on both sides. The wire has room for three.
type way byte

const (
	direct way = iota
	relayed
	ways
)

// lane is one route of one link.
type lane struct {
	addr      wire.Addr     // the next hop; on the direct lane, zero until one is proved
	seen      window        // tells a copy by a second route from a replay
	heard     time.Duration // when its newest packet came
	addrHeard time.Duration // the same, counting only packets from addr
	ping      clock.Ping
	nextProbe time.Duration
}

func (n *lane) open() bool { return n.addr.AddrPort.IsValid() }

// link is all that a Router knows of one other member.
type link struct {
	r          *Router
	id         wire.ID
	ours       Offer
	theirIndex byte
	accepted   bool
	began      time.Duration

	tx, rx   box
	counter  uint64 // of our next packet, whichever lanes it takes
	seen     window
	payloads uint16        // sent so far
	lastSend time.Duration // of any payload
	lastBeat time.Duration // of a payload that is not on Stream

	lanes [ways]lane
	choice
	holes puncher
	loss  lossMeter
	stats LinkStats
}

func newLink(r *Router, id wire.ID, ours Offer, tx box) *link {
	return &link{
		r: r, id: id, ours: ours, tx: tx,
		lastSend: longAgo,
		lastBeat: longAgo,
		lanes:    [ways]lane{direct: {heard: longAgo}, relayed: {heard: longAgo, addr: r.node.addr}},
		choice:   choice{active: relayed, pace: newPace()},
	}
}

func (l *link) send(now time.Duration, ch Channel, payload []byte) {
	l.payloads++
	l.lastSend = now
	if ch != Stream {
		l.lastBeat = now
	}
	f := frame{channel: ch, body: payload}
	if now >= l.lanes[l.active].nextProbe {
		l.attachProbe(now, l.active, &f)
	}
	packet := l.seal(now, &f)
	l.transmit(l.active, packet)
	if l.hedging(now) {
		for w := range ways {
			if w != l.active && l.lanes[w].open() {
				l.transmit(w, packet)
			}
		}
	}
}

// seal builds a packet in the Router's buffer, spare bytes first.
func (l *link) seal(now time.Duration, f *frame) []byte {
	const spare = relay.HeaderSize
	f.heard = l.heardOn(now)
	b := l.tx.seal(f.append(l.r.buf[spare:spare+headerSize]), l.theirIndex, l.counter)
	l.counter++
	return l.r.buf[:spare+len(b)]
}

func (l *link) transmit(w way, packet []byte) {
	if w == direct {
		l.transmitTo(l.lanes[w].addr, packet)
		return
	}
	relay.PutHeader(packet, l.id)
	l.emit(l.lanes[w].addr, packet)
}

// transmitTo sends a packet with no forwarder.
func (l *link) transmitTo(to wire.Addr, packet []byte) { l.emit(to, packet[relay.HeaderSize:]) }

func (l *link) emit(to wire.Addr, datagram []byte) {
	l.stats.PacketsSent++
	l.stats.BytesSent += wireSize(to, len(datagram))
	l.r.out.Send(to, datagram)
}

func (l *link) receive(now time.Duration, o origin, datagram []byte) (Delivery, bool) {
	// A duplicate is opened too: it may be the only sign of life on its lane.
	plain, counter, ok := l.rx.open(datagram, l.seen.next)
	if !ok {
		l.r.dropped.Forged++
		return Delivery{}, false
	}
	var f frame
	if !f.parse(plain) {
		l.r.dropped.Malformed++
		return Delivery{}, false
	}
	first, newest := l.seen.add(counter)
	if !l.arrive(now, o, counter, &f) && !first {
		l.r.dropped.Replayed++
		return Delivery{}, false
	}

	l.stats.PacketsReceived++
	l.stats.BytesReceived += wireSize(o.addr, len(datagram)+int(bit(o.sender != wire.Node, relay.HeaderSize)))
	deliver := first && !f.control
	if deliver {
		l.loss.arrived++
	}
	if newest {
		l.believe(now, &f)
	}
	if o.sender == wire.Node && o.addr != l.lanes[direct].addr && newest {
		l.meet(now, o.addr)
	}
	if f.control && len(f.body) > 0 {
		l.control(now, o, f.body)
	}
	l.steer(now)
	if !deliver {
		return Delivery{}, false
	}
	return Delivery{From: l.id, Channel: f.channel, Payload: f.body}, true
}

// arrive credits a packet to its lane, and reports whether it is new there. A
// packet from an address that we have no reason to trust has no lane: anyone
// could have copied it.
func (l *link) arrive(now time.Duration, o origin, counter uint64, f *frame) bool {
	w := relayed
	if o.sender == wire.Node {
		w = direct
	}
	usual := o.addr == l.lanes[w].addr
	if !usual && !l.holes.trusts(o.addr) {
		return false
	}
	n := &l.lanes[w]
	fresh, newest := n.seen.add(counter)
	if newest {
		n.heard = now
		if usual {
			n.addrHeard = now
		}
		if f.hasProbe && f.probe.way == w {
			l.probed(now, f.probe)
		}
	}
	return fresh
}

// believe takes the far side's state from its newest packet.
func (l *link) believe(now time.Duration, f *frame) {
	l.stats.Heard, l.theyHear = now, f.heard
	if f.hasProbe {
		l.pace.idle = f.probe.idle
		l.loss.report(f.probe.sent)
	}
	if !f.control && f.channel != Stream {
		l.pace.beat(now)
	}
}

// tick returns when it should next be called.
func (l *link) tick(now time.Duration) time.Duration {
	// Punching goes first, since a probe can ride on its messages.
	next := l.tickPunching(now)
	return min(next, l.tickProbes(now))
}
