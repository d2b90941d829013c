package sim

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/wire"
)

// A segment is: connection (4 bytes), acknowledged (4), number (4), kind (1), data.
// Each side's segments 0 and 1 hold its identity. So a connection takes one round trip, and two pieces
// must arrive each way, as the halves of a QUIC handshake's first packet must.
const (
	segmentHeader = 13
	segmentData   = wire.MaxPayload - segmentHeader
	window        = 128 // segments in flight
	resendAfter   = 250 * time.Millisecond
	// maxResent is how many of the oldest segments are sent again. QUIC's window shrinks on loss, and without some
	// such limit a queue longer than resendAfter would never drain.
	maxResent = 8
	// firstResendAfter is quic-go's probe timeout before it has timed a round trip.
	firstResendAfter = 200 * time.Millisecond
	giveUpAfter      = 10 * time.Second
	// These are as in package stream. A peer pings its node, which ends a connection that has been silent.
	pingEvery, idleTimeout, closeTimeout = 4 * time.Second, 15 * time.Second, time.Second
	// urgentSegments are sent twice after a handshake. Package stream does that with twice as many
	// packets, but counts acknowledgements too.
	urgentSegments = 8
)

const (
	kindAck byte = iota
	kindDial
	kindAnswer
	kindPart // of a message
	kindLast
	kindReset
	kindPing
)

type segment struct {
	kind byte
	data []byte
	sent time.Duration
}

func (g *segment) inHandshake() bool { return g.kind == kindDial || g.kind == kindAnswer }

// due is when to send it again.
func (g *segment) due() time.Duration {
	if g.inHandshake() {
		return g.sent + firstResendAfter
	}
	return g.sent + resendAfter
}

var errEnded = errors.New("the simulated connection has ended")

// streams stands in for one machine's libp2p. It is a driver.Streams.
type streams struct {
	identity wire.Identity
	handler  wire.ConnHandler
	now      func() time.Duration
	send     func(s *stream, segment []byte)
	entropy  *rand.ChaCha8
	// handshakeTwice is set for a peer and not for a node, as in package stream.
	handshakeTwice bool

	buf [wire.MaxPayload]byte
	all []*stream
	due time.Duration // of the next tick
}

// stream stands in for one libp2p connection. It is a wire.Conn.
type stream struct {
	owner  *streams
	id     uint32
	remote wire.ID   // wire.Node at both ends of a connection to the node
	addr   wire.Addr // at the node, where the peer was last heard
	pings  bool
	urgent int // segments that are still to be sent twice
	heard  time.Duration

	closing bool // it goes once the queue is empty, or at closeBy
	closeBy time.Duration
	aborted bool // it has been reset, and goes at the next tick

	queue    []segment // unacknowledged, from number acked on
	acked    uint32
	flying   int // how many of the queue have been sent
	progress time.Duration

	next    uint32 // the number that we wait for
	early   map[uint32]segment
	message []byte
}

func (t *streams) Dial(to wire.ID, _ wire.Identity) wire.Conn {
	s := t.add(to, uint32(t.entropy.Uint64()))
	s.pings = to == wire.Node
	s.introduce(kindDial)
	return s
}

func (t *streams) Deliver(from wire.ID, piece []byte) { t.receive(from, wire.Addr{}, piece) }

func (t *streams) add(remote wire.ID, id uint32) *stream {
	s := &stream{owner: t, remote: remote, id: id, heard: t.now(), early: map[uint32]segment{}}
	t.all = append(t.all, s)
	return s
}

func (t *streams) drop(s *stream) {
	s.closing, s.aborted = true, true
	t.all = slices.DeleteFunc(t.all, func(x *stream) bool { return x == s })
	t.handler.Closed(t.now(), s, errEnded)
}

func (t *streams) wakeBy(deadline time.Duration) { t.due = min(t.due, deadline) }

func (s *stream) Remote() wire.ID { return s.remote }

func (s *stream) Post(message []byte) {
	if s.closing {
		return
	}
	for ; len(message) > segmentData; message = message[segmentData:] {
		s.enqueue(kindPart, message[:segmentData])
	}
	s.enqueue(kindLast, message)
}

func (s *stream) Close() {
	if !s.closing {
		s.closing, s.closeBy = true, s.owner.now()+closeTimeout
	}
	s.owner.wakeBy(0)
}

func (s *stream) Abort() {
	if !s.aborted {
		s.aborted = true
		s.transmit(0, segment{kind: kindReset})
		s.Close()
	}
}

func (s *stream) introduce(kind byte) {
	identity := s.owner.identity[:]
	s.enqueue(kind, identity[:len(identity)/2])
	s.enqueue(kind, identity[len(identity)/2:])
}

func (s *stream) enqueue(kind byte, data []byte) {
	if len(s.queue) == 0 {
		s.progress = s.owner.now()
	}
	s.queue = append(s.queue, segment{kind: kind, data: data})
	s.flush()
}

func (s *stream) flush() {
	now := s.owner.now()
	for ; s.flying < min(len(s.queue), window); s.flying++ {
		s.queue[s.flying].sent = now
		s.transmit(s.acked+uint32(s.flying), s.queue[s.flying])
		s.owner.wakeBy(s.queue[s.flying].due())
	}
}

func (s *stream) transmit(number uint32, g segment) {
	b := s.owner.buf[:0]
	for _, field := range [...]uint32{s.id, s.next, number} {
		b = binary.BigEndian.AppendUint32(b, field)
	}
	b = append(append(b, g.kind), g.data...)
	for range s.copies(&g) {
		s.owner.send(s, b)
	}
}

func (s *stream) copies(g *segment) int {
	switch {
	case g.inHandshake() && s.owner.handshakeTwice:
		return 2
	case (g.kind == kindPart || g.kind == kindLast) && s.urgent > 0:
		s.urgent--
		return 2
	}
	return 1
}

// over reports whether a stream has nothing left to do, or has waited too long.
func (s *stream) over(now time.Duration) bool {
	if len(s.queue) > 0 {
		return s.aborted || s.closing && now >= s.closeBy || now-s.progress >= giveUpAfter
	}
	return s.closing || s.remote == wire.Node && now-s.heard >= idleTimeout
}

func (t *streams) tick(now time.Duration) {
	t.due = clock.Never
	for i := 0; i < len(t.all); i++ {
		s := t.all[i]
		if s.over(now) {
			s.Abort()
			t.drop(s)
			i--
			continue
		}
		if s.pings && len(s.queue) == 0 && now >= s.heard+pingEvery {
			s.enqueue(kindPing, nil)
		} else if s.pings && len(s.queue) == 0 {
			t.wakeBy(s.heard + pingEvery)
		}
		for j := range s.flying {
			g := &s.queue[j]
			if now >= g.due() {
				g.sent = now
				if j < maxResent {
					s.transmit(s.acked+uint32(j), *g)
				}
			}
			t.wakeBy(g.due())
		}
	}
}

func (t *streams) receive(from wire.ID, addr wire.Addr, b []byte) {
	if len(b) < segmentHeader {
		return
	}
	id, acked, number := binary.BigEndian.Uint32(b), binary.BigEndian.Uint32(b[4:]), binary.BigEndian.Uint32(b[8:])
	g := segment{kind: b[12], data: slices.Clone(b[segmentHeader:])}
	i := slices.IndexFunc(t.all, func(s *stream) bool { return s.id == id })
	switch {
	case i >= 0 && g.kind == kindReset:
		t.drop(t.all[i])
	case i >= 0:
		t.all[i].take(addr, acked, number, g)
	case g.kind == kindDial:
		t.add(from, id).take(addr, acked, number, g)
	case g.kind != kindReset:
		(&stream{owner: t, remote: from, addr: addr, id: id}).transmit(0, segment{kind: kindReset})
	}
}

func (s *stream) take(addr wire.Addr, acked, number uint32, g segment) {
	if s.aborted {
		return
	}
	s.addr, s.heard = addr, s.owner.now()
	if n := int(acked - s.acked); acked > s.acked && n <= s.flying {
		s.acked = acked
		s.flying -= n
		s.progress = s.heard
		if n == len(s.queue) {
			s.queue = s.queue[:0] // so that a ping allocates nothing
		} else {
			s.queue = s.queue[n:]
		}
		s.flush()
		if s.closing {
			s.owner.wakeBy(0)
		}
	}
	if g.kind == kindAck {
		return
	}
	if number >= s.next && number < s.next+window {
		s.early[number] = g
	}
	for g, ok := s.early[s.next]; ok; g, ok = s.early[s.next] {
		delete(s.early, s.next)
		s.next++
		s.deliver(g)
	}
	s.transmit(0, segment{kind: kindAck})
}

func (s *stream) deliver(g segment) {
	if s.closing || g.kind == kindPing {
		return
	}
	message := append(s.message, g.data...)
	s.message = nil
	switch t := s.owner; {
	case g.kind == kindLast:
		t.handler.Received(s.heard, s, message)
	case g.kind == kindPart || len(message) < len(t.identity):
		s.message = message
	default:
		if g.kind == kindDial {
			s.introduce(kindAnswer)
		}
		s.urgent = urgentSegments
		t.handler.Opened(s.heard, s, wire.Identity(message))
	}
}
