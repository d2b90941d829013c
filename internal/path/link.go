package path

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/congestion"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

// route is the number of one of a link's routes. Both sides number them alike, in the order in
// which they are preferred. The wire has room for no more.
type route byte

const (
	direct route = iota
	hosted
	relayed
	routeCount
)

// unmeasured is what a link avoids until it knows better: the host may be far away,
// or itself be reached through the relay.
const unmeasured = 1 << hosted

// routeState is what a link knows of one route.
type routeState struct {
	addr       wire.Addr         // on the direct route, once one is proved
	seen       wire.ReplayWindow // tells a copy by a second route from a replay
	heard      time.Duration     // when its newest packet came
	addrHeard  time.Duration     // the same, counting only packets from addr
	afterProbe uint64            // the counter that follows its newest probe's
	gauge

	every      time.Duration // between its probes
	nextProbe  time.Duration
	nextAnswer time.Duration
	trialUntil time.Duration // payloads take it too, to see if it carries them
}

// link is all that a Router knows of one other member.
type link struct {
	r          *Router
	id         wire.ID
	ours       KeyShare
	theirIndex byte
	accepted   bool
	began      time.Duration // or woke
	quiet      bool
	concealed  bool          // it is never direct
	used       time.Duration // by a payload in either direction

	tx, rx   box
	counter  uint64 // of our next packet, whichever routes it takes
	seen     wire.ReplayWindow
	payloads uint16        // sent so far
	lastSend time.Duration // of any payload
	lastBeat time.Duration // of a payload on a channel that beats
	arrived  uint16        // payloads received so far

	window     *congestion.Window
	lastPaced  time.Duration // of a payload under it that is not on Bulk
	hunger     hunger
	bulkHunger hunger

	routes [routeCount]routeState
	choice
	audit    audit
	holes    puncher
	search   search
	channels channels
	loss     lossMeter
	stats    LinkStats

	lossReports  lossReports
	listener     listener
	subscription subscription
}

func newLink(r *Router, id wire.ID, ours KeyShare, tx box) *link {
	l := &link{
		r: r, id: id, ours: ours, tx: tx,
		used:         clock.LongAgo,
		lastSend:     clock.LongAgo,
		lastBeat:     clock.LongAgo,
		window:       r.uplink.Open(),
		lastPaced:    clock.LongAgo,
		listener:     listener{named: clock.LongAgo, reported: clock.LongAgo},
		subscription: subscription{heard: clock.LongAgo},
		routes:       [routeCount]routeState{direct: {heard: clock.LongAgo}, hosted: {heard: clock.LongAgo}, relayed: {heard: clock.LongAgo}},
		choice:       choice{active: relayed, avoids: unmeasured, pace: newPace()},
	}
	l.holes = puncher{link: l}
	l.search = search{link: l, busy: clock.LongAgo, scan: scan{cursor: int(r.tokens.Uint64() % portCount)}}
	l.channels = channels{link: l}
	return l
}

// controls reports whether our side decides where the two must not both do so, as
// ICE's controlling agent does.
func (l *link) controls() bool { return l.r.self < l.id }

// usable reports whether a route has anywhere to send to.
func (l *link) usable(rt route) bool {
	if rt == hosted {
		return l.r.hostFor(l.id) != nil
	}
	return rt == relayed || l.routes[rt].addr.AddrPort.IsValid()
}

func (l *link) send(now time.Duration, f frame) {
	l.use(now)
	l.payloads++
	l.lastSend = now
	if f.channel.beats() {
		l.lastBeat = now
	}
	if now >= l.routes[l.active].nextProbe || l.urgent > 0 {
		l.attachProbe(now, l.active, &f)
	}
	if f.channel == Bulk { // which is repeated if it is lost, and too much to send twice
		l.transmit(now, l.active, l.seal(now, &f))
	} else {
		l.spread(now, l.seal(now, &f))
	}
}

// spread sends a packet on the active route, and on the others that need a copy.
func (l *link) spread(now time.Duration, packet []byte) {
	l.transmit(now, l.active, packet)
	everywhere := (l.inDoubt(now) || now < l.audit.obliged) && !l.r.overloaded
	for rt := range routeCount {
		if rt != l.active && (everywhere || now < l.routes[rt].trialUntil) && l.usable(rt) {
			l.transmit(now, rt, packet)
		}
	}
}

// seal builds a packet in the Router's buffer, spare bytes first.
func (l *link) seal(now time.Duration, f *frame) []byte { return l.sealIn(l.r.buf[:], now, f) }

func (l *link) sealIn(buf []byte, now time.Duration, f *frame) []byte {
	const spare = relay.HeaderSize
	f.heard = l.heardOn(now)
	b := l.tx.seal(f.append(buf[spare:spare+headerSize]), l.theirIndex, l.counter)
	l.counter++
	return buf[:spare+len(b)]
}

func (l *link) transmit(now time.Duration, rt route, packet []byte) {
	switch rt {
	case direct:
		l.transmitTo(l.routes[rt].addr, packet)
	case hosted:
		if via := l.r.hostFor(l.id); via != nil {
			l.count(l.r.node.addr, packet)
			via.carry(now, opForward, l.id, packet)
		}
	default:
		relay.PutHeader(packet, l.id)
		l.emit(l.r.node.addr, packet)
	}
}

// transmitTo sends a packet with no forwarder.
func (l *link) transmitTo(to wire.Addr, packet []byte) { l.emit(to, packet[relay.HeaderSize:]) }

func (l *link) emit(to wire.Addr, datagram []byte) {
	l.count(to, datagram)
	l.r.out.Send(to, datagram)
}

func (l *link) count(to wire.Addr, datagram []byte) {
	l.stats.PacketsSent++
	l.stats.BytesSent += wireSize(to, len(datagram))
}

// tick returns when it should next be called.
func (l *link) tick(now time.Duration) time.Duration {
	if l.resting(now) {
		l.search.stop()
		l.holes.dropIdle(now)
		return clock.Never
	}
	// Punching goes first, since a probe can ride on its messages.
	next := min(l.channels.tick(now), l.holes.tick(now), l.search.tick(now))
	return min(next, l.tickProbes(now))
}
