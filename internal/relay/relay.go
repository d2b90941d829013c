package relay

import (
	"fmt"
	"io"
	"time"

	"github.com/tandem/tandem/internal/stun"
	"github.com/tandem/tandem/internal/wire"
)

// Stats counts what a Relay holds and has done.
type Stats struct {
	Sessions int // open now
	Bound    int // sessions that have an address

	STUN           uint64 // binding requests answered
	Forwarded      uint64
	ForwardedBytes uint64 // without IP and UDP headers
	Copies         uint64 // those of Forwarded that were copied from one datagram for many
	Unbound        uint64 // relayed packets from an address that is not bound
	Undeliverable  uint64 // relayed packets for one who is absent, not bound, or out of the sender's reach
	Throttled      uint64 // relayed packets beyond their sender's rate, or beyond a ration
	Refused        uint64 // requests with an unknown ticket or a wrong MAC, and a joiner's for copies
	Replayed       uint64 // binds that would have moved a binding back, and requests for copies that came before
	Malformed      uint64
}

// Relay serves the rooms of one node.
type Relay struct {
	entropy io.Reader
	out     wire.Sender
	err     error // from entropy, in New

	sessions map[uint32]*session
	byName   map[name]*session
	byAddr   map[wire.Addr]*session
	crowds   map[Room]int // how many sessions each has
	admitted uint64
	cookies  cookieJar
	stats    Stats

	rate     int // bytes a second from a session
	burst    time.Duration
	rationed bool

	request, response stun.Message
	buf               [wire.MaxDatagram]byte
}

// New returns a relay with no sessions. If entropy fails, Admit says so.
func New(entropy io.Reader, out wire.Sender) *Relay {
	r := &Relay{
		entropy:  entropy,
		out:      out,
		sessions: make(map[uint32]*session),
		byName:   make(map[name]*session),
		byAddr:   make(map[wire.Addr]*session),
		crowds:   make(map[Room]int),
	}
	var t Ticket
	if _, err := io.ReadFull(entropy, t.Secret[:]); err != nil {
		r.err = fmt.Errorf("relay: drawing the cookie key: %w", err)
	}
	r.cookies.key = NewKey(t)
	return r
}

// Stats returns the counters.
func (r *Relay) Stats() Stats {
	s := r.stats
	s.Sessions, s.Bound = len(r.sessions), len(r.byAddr)
	return s
}

// Receive takes a STUN, wire.KindRelay or wire.KindRelayed datagram, which it
// may overwrite.
func (r *Relay) Receive(now time.Duration, from wire.Addr, datagram []byte) {
	is := func(op Op, size int) bool {
		return len(datagram) == size && datagram[0] == wire.KindRelay && Op(datagram[1]) == op
	}
	switch {
	case len(datagram) > 0 && datagram[0] == wire.KindRelayed:
		r.forward(now, from, datagram)
	case wire.IsSTUN(datagram):
		r.answerSTUN(from, datagram)
	case is(opHello, helloSize):
		r.challenge(now, from, be.Uint64(datagram[2:]))
	case is(opBind, bindSize):
		r.bind(now, from, datagram)
	case len(datagram) > serialEnd && (is(opCopy, len(datagram)) || is(opList, len(datagram))):
		r.serveCopier(now, from, datagram)
	default:
		r.stats.Malformed++
	}
}

func (r *Relay) forward(now time.Duration, from wire.Addr, datagram []byte) {
	id, _, ok := Unwrap(datagram)
	if !ok {
		r.stats.Malformed++
		return
	}
	src := r.byAddr[from]
	if !src.bound(now) {
		r.stats.Unbound++
		if len(datagram) >= challengeSize {
			r.challenge(now, from, uint64(id))
		}
		return
	}
	src.heard = now
	if dst := r.pass(now, src, id, len(datagram)); dst != nil {
		PutHeader(datagram, src.ID)
		r.out.Send(dst.addr, datagram)
	}
}

// pass charges for a datagram and counts it. It returns the session to send it to, or nil to drop it.
func (r *Relay) pass(now time.Duration, src *session, to wire.ID, size int) *session {
	dst := r.byName[name{src.Room, to}]
	if !dst.bound(now) || dst == src || !src.Member && !dst.Member {
		r.stats.Undeliverable++
		return nil
	}
	if !r.afford(now, src, dst, size) {
		r.stats.Throttled++
		return nil
	}
	r.stats.Forwarded++
	r.stats.ForwardedBytes += uint64(size)
	return dst
}

func (r *Relay) challenge(now time.Duration, to wire.Addr, echo uint64) {
	r.out.Send(to, Reply{Op: OpChallenge, Echo: echo, Cookie: r.cookies.issue(now, to)}.build(r.buf[:], nil))
}

func (r *Relay) bind(now time.Duration, from wire.Addr, datagram []byte) {
	q, number := parseBind(datagram)
	s := r.sessions[number]
	// After a restart a session's number may be somebody else's, so a wrong MAC
	// gets the same answer as an unknown ticket.
	if s == nil || !s.key.signed(datagram) {
		r.stats.Refused++
		r.out.Send(from, Reply{Op: OpRefused, Echo: q.Nonce, Session: number}.build(r.buf[:], nil))
		return
	}
	if s.addr != from || !s.bound(now) {
		if q.Serial <= s.serial {
			r.stats.Replayed++
			return
		}
		if !r.cookies.valid(now, from, q.Cookie) {
			r.challenge(now, from, q.Nonce)
			return
		}
		r.move(s, from)
	}
	if q.Serial > s.serial {
		s.serial, s.heard = q.Serial, now
	}
	p := Reply{Op: OpBound, Serial: q.Serial, Cookie: r.cookies.issue(now, from), About: q.About, Own: from.AddrPort}
	// A TCP connection's address is of no use, but to tell that two share a LAN. And anyone can be a joiner
	// under the ID of a member that has just gone, and would then be sent its punches.
	if other := r.byName[name{s.Room, q.About}]; s.Member && other.bound(now) && other.Member && !other.Hidden &&
		(!other.addr.TCP || other.addr.AddrPort.Addr() == from.AddrPort.Addr()) {
		p.Other = other.addr.AddrPort
	}
	if r.rationed && q.About == wire.Node {
		p.About = s.ID // which a peer that does not look for it ignores
	}
	r.out.Send(from, p.build(r.buf[:], s.key))
}
