package path

import (
	"bytes"
	"errors"
	"net/netip"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// A request to the node is repeated without waiting for a round trip: at 20%
	// loss a third of them fail, and a player is waiting. After quickTries the
	// node is probably away.
	quickRetry = 100 * time.Millisecond
	quickTries = 15
	slowRetry  = time.Second
	// refreshEvery keeps our NAT's mapping to the node, and is how long a host
	// alone in its room may take to notice that the node has restarted. The node
	// takes a member for dead after 4 s of silence.
	refreshEvery = 1500 * time.Millisecond
	// bindDoubt is two refreshes and their retries, all unanswered.
	bindDoubt = 3 * refreshEvery
	// rebindGap keeps a run of challenges from causing a run of binds.
	rebindGap = 20 * time.Millisecond
	// maxHeld covers the first flight of a QUIC handshake, twice.
	maxHeld = 8
)

// nodeLink is the state of our binding at the relay.
type nodeLink struct {
	carriers
	known   []known
	addr    wire.Addr // the carrier in use
	nonce   uint64
	key     *relay.Key // nil before the first ticket
	session uint32
	cookie  relay.Cookie

	serial    int64 // of our newest request; it is also the time of sending
	answered  int64 // the highest serial answered
	confirmed time.Duration
	asked     time.Duration
	tries     int // since the last answer
	next      time.Duration
	stun      stunClient
	public    netip.AddrPort // where it last saw our main socket; unlike stats.Public, never a TCP connection

	// held has the pieces sent since a ticket that is not yet bound. Should they
	// beat the bind to the relay, QUIC would be slow to repeat them.
	held [][]byte
	// early has those for the node itself, until a carrier has answered.
	early [][]byte

	rtt   clock.RTT
	stats NodeStats
	buf   [64]byte // for requests, which may be sent between two copies of a link's packet
}

// SetTicket binds our address with a ticket, in place of any earlier one.
func (r *Router) SetTicket(now time.Duration, t relay.Ticket) {
	n := &r.node
	n.key, n.session = relay.NewKey(t), t.Session
	n.stats.Bound, n.stats.Rejected, n.tries = false, false, 0
	r.group.retry(now) // the new session has no list, and counts its receipts afresh
	r.group.window.Restart()
	r.ask(now)
}

func retryAfter(tries int) time.Duration {
	if tries < quickTries {
		return quickRetry
	}
	return slowRetry
}

func (r *Router) tickNode(now time.Duration) time.Duration {
	next := min(r.tickSTUN(now), r.tickServers(now), r.tickUpgrade(now))
	if now >= r.node.next {
		r.ask(now)
	}
	return min(next, r.node.next)
}

// ask sends a bind, or asks for a cookie while there is no ticket, and sees to
// the retry.
func (r *Router) ask(now time.Duration) {
	n := &r.node
	wait := retryAfter(n.tries)
	if n.stats.Bound && n.tries == 0 {
		wait = max(wait, 2*n.rtt.Mean()) // only a refresh, so there is no hurry
	}
	n.tries++
	n.asked, n.next = now, now+wait
	r.wake(n.next)
	if n.key == nil {
		r.out.Send(n.addr, relay.Hello(n.buf[:], n.nonce))
		n.known[n.stats.Number].greet(now)
	}
	r.bind(now, wire.Node)
	r.awaitAnswer(now)
}

// bind sends one bind, which also asks where the node sees a member.
func (r *Router) bind(now time.Duration, about wire.ID) {
	n := &r.node
	if n.key == nil {
		return
	}
	n.serial = max(n.serial+1, int64(now))
	r.out.Send(n.addr, relay.Bind{Nonce: n.nonce, Cookie: n.cookie, Serial: n.serial, About: about}.Build(n.buf[:], n.key))
}

// sendPiece sends a piece of a libp2p packet without a seal.
func (r *Router) sendPiece(now time.Duration, to wire.ID, piece []byte) {
	n := &r.node
	b := append(append(r.buf[:relay.HeaderSize], wire.KindStream), piece...)
	if to == wire.Node {
		if !n.stats.Answered && len(n.early) == 0 {
			r.greet(n.addr) // one more, so that the cookie is there before the ticket
		}
		if !n.stats.Answered && len(n.early) < maxHeld {
			n.early = append(n.early, bytes.Clone(b[relay.HeaderSize:]))
		}
		r.out.Send(n.addr, b[relay.HeaderSize:])
		return
	}
	relay.PutHeader(b, to)
	if !n.stats.Bound && len(n.held) == 0 {
		r.bind(now, wire.Node) // if the one bind so far was lost, a join would take two round trips longer
	}
	if !n.stats.Bound && len(n.held) < maxHeld {
		n.held = append(n.held, bytes.Clone(b))
	}
	r.out.Send(n.addr, b)
	if via := r.hostFor(to); via != nil {
		via.carry(now, opForward, to, b)
	}
}

func (r *Router) receiveReply(now time.Duration, from wire.Addr, datagram []byte) {
	n := &r.node
	p, err := relay.ParseReply(datagram, n.key)
	switch {
	case err != nil && n.rank(from) < 0: // a straggler from the node that we have left
	case errors.Is(err, relay.ErrMalformed):
		r.dropped.Malformed++
	case err != nil:
		r.dropped.Forged++
	case from != n.addr && (p.Op != relay.OpChallenge || p.Echo != n.nonce):
	case n.rank(from) < 0:
		r.otherAnswered(now, from)
	case from != n.addr:
		r.greeted(now, from, p.Cookie)
	case p.Op == relay.OpBound:
		r.bound(now, p)
	case p.Op == relay.OpChallenge && (p.Echo == n.nonce || r.linked(p.Echo)):
		r.challenged(now, p.Cookie)
	case p.Op == relay.OpChallenge && !n.stats.Bound:
		// Most likely for a held piece, whose destination we have no link to yet.
	case p.Echo != n.nonce:
		r.dropped.Forged++
	case n.key != nil && p.Session == n.session:
		n.responded()
		n.stats.Bound, n.stats.Rejected = false, true
		n.next = now + refreshEvery
	}
}

func (r *Router) linked(echo uint64) bool {
	return echo == uint64(wire.ID(echo)) && r.byID[wire.ID(echo)] != nil
}

func (r *Router) challenged(now time.Duration, cookie relay.Cookie) {
	n := &r.node
	n.responded()
	n.known[n.stats.Number].heard(now)
	changed := cookie != n.cookie
	n.cookie = cookie
	switch {
	case n.key == nil:
		n.tries, n.next = 0, now+refreshEvery
	case n.stats.Rejected: // only a new ticket will help
	case changed:
		n.stats.Bound, n.tries = false, 0
		n.next = max(now, n.asked+rebindGap)
	case n.stats.Bound:
		// Either a straggler from before the bind, or the relay has dropped it.
		n.next = min(n.next, max(now, n.asked+quickRetry))
	}
	r.wake(n.next)
}

func (r *Router) bound(now time.Duration, p relay.Reply) {
	n := &r.node
	if l := r.byID[p.About]; l != nil && p.Serial > l.holes.lookedUp {
		l.holes.lookedUp = p.Serial
		l.holes.observe(now, p.Other)
	}
	if p.Serial <= n.answered {
		if p.Serial == n.answered || now-time.Duration(p.Serial) > refreshEvery {
			r.dropped.Replayed++
		}
		return // otherwise it was only overtaken
	}
	n.responded()
	r.seenAt(now, p.Own)
	n.answered, n.confirmed, n.cookie = p.Serial, now, p.Cookie
	n.tries, n.next = 0, now+refreshEvery
	n.rtt.Add(now - time.Duration(p.Serial))
	n.stats.Bound, n.stats.Rejected = true, false
	if p.About == wire.Node || p.About == r.self {
		n.stats.Rationed = p.About == r.self
	}
	for _, datagram := range n.held {
		r.out.Send(n.addr, datagram)
	}
	n.held = nil
}
