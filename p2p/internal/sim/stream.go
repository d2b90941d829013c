package sim

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/wire"
)

// A segment is: connection (4 bytes), acknowledged (4), number (4), kind (1), data.
// Each side's segment 0 holds its identity, so a connection takes one round trip.
const (
	segmentHeader = 13
	segmentData   = wire.MaxPayload - segmentHeader
	window        = 128 // segments in flight
	resendAfter   = 250 * time.Millisecond
	giveUpAfter   = 10 * time.Second
)

const (
	kindAck byte = iota
	kindDial
	kindAnswer
	kindPart // of a message
	kindLast
	kindReset
)

type segment struct {
	kind byte
	data []byte
	sent time.Duration
}

// stream stands in for one libp2p connection.
type stream struct {
	remote  wire.ID
	id      uint32
	open    bool // the match has been told of it
	closing bool // the match has hung up; it goes once the queue is empty

	queue    []segment // unacknowledged, from number acked on
	acked    uint32
	flying   int // how many of the queue have been sent
	progress time.Duration

	next    uint32 // the number that we wait for
	early   map[uint32]segment
	message []byte
}

// connections is the machine as match.Streams.
type connections Machine

func (c *connections) Dial(to wire.ID, _ wire.Identity) {
	m := (*Machine)(c)
	c.Hangup(to)
	m.enqueue(m.newStream(to, uint32(m.world.entropy.Uint64())), kindDial, m.identity[:])
}

func (c *connections) Post(to wire.ID, message []byte) {
	m := (*Machine)(c)
	s := m.current(to)
	if s == nil || !s.open {
		return
	}
	for ; len(message) > segmentData; message = message[segmentData:] {
		m.enqueue(s, kindPart, message[:segmentData])
	}
	m.enqueue(s, kindLast, message)
}

func (c *connections) Hangup(id wire.ID) {
	if s := (*Machine)(c).current(id); s != nil {
		s.closing = true
		(*Machine)(c).wakeBy((*Machine)(c).Now() + resendAfter)
	}
}

// ResetStreams breaks every connection of this machine, losing what was under way.
func (m *Machine) ResetStreams() {
	for _, s := range slices.Clone(m.streams) {
		m.transmit(s, 0, segment{kind: kindReset})
		m.dropStream(s)
	}
	m.Unlock()
}

func (m *Machine) current(remote wire.ID) *stream {
	for _, s := range m.streams {
		if s.remote == remote && !s.closing {
			return s
		}
	}
	return nil
}

func (m *Machine) newStream(remote wire.ID, id uint32) *stream {
	s := &stream{remote: remote, id: id, early: map[uint32]segment{}}
	m.streams = append(m.streams, s)
	return s
}

func (m *Machine) dropStream(s *stream) {
	m.streams = slices.DeleteFunc(m.streams, func(x *stream) bool { return x == s })
	if !s.closing {
		s.closing = true
		m.match.Disconnected(m.Now(), s.remote)
	}
}

func (m *Machine) enqueue(s *stream, kind byte, data []byte) {
	if len(s.queue) == 0 {
		s.progress = m.Now()
	}
	s.queue = append(s.queue, segment{kind: kind, data: data})
	m.flush(s)
}

func (m *Machine) flush(s *stream) {
	now := m.Now()
	for ; s.flying < min(len(s.queue), window); s.flying++ {
		s.queue[s.flying].sent = now
		m.transmit(s, s.acked+uint32(s.flying), s.queue[s.flying])
		m.wakeBy(now + resendAfter)
	}
}

func (m *Machine) transmit(s *stream, number uint32, g segment) {
	b := make([]byte, 0, segmentHeader+len(g.data))
	for _, field := range [...]uint32{s.id, s.next, number} {
		b = binary.BigEndian.AppendUint32(b, field)
	}
	m.router.Send(m.Now(), s.remote, path.Stream, append(append(b, g.kind), g.data...))
}

func (m *Machine) tickStreams(now time.Duration) {
	for i := 0; i < len(m.streams); i++ {
		s := m.streams[i]
		if len(s.queue) == 0 && s.closing || len(s.queue) > 0 && now-s.progress >= giveUpAfter {
			m.transmit(s, 0, segment{kind: kindReset})
			m.dropStream(s)
			i--
			continue
		}
		for j := range s.flying {
			g := &s.queue[j]
			if now-g.sent >= resendAfter {
				g.sent = now
				m.transmit(s, s.acked+uint32(j), *g)
			}
			m.wakeBy(g.sent + resendAfter)
		}
	}
}

func (m *Machine) receiveSegment(now time.Duration, from wire.ID, b []byte) {
	if len(b) < segmentHeader {
		return
	}
	id, acked, number := binary.BigEndian.Uint32(b), binary.BigEndian.Uint32(b[4:]), binary.BigEndian.Uint32(b[8:])
	g := segment{kind: b[12], data: slices.Clone(b[segmentHeader:])}
	var s *stream
	if i := slices.IndexFunc(m.streams, func(s *stream) bool { return s.id == id }); i >= 0 {
		s = m.streams[i]
	}
	switch {
	case s == nil && g.kind == kindDial:
		s = m.newStream(from, id)
	case s == nil && g.kind != kindReset:
		m.transmit(&stream{remote: from, id: id}, 0, segment{kind: kindReset})
		return
	case s == nil:
		return
	case g.kind == kindReset:
		m.dropStream(s)
		return
	}
	if n := int(acked - s.acked); acked > s.acked && n <= s.flying {
		s.queue, s.acked, s.flying, s.progress = s.queue[n:], acked, s.flying-n, now
		m.flush(s)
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
		m.deliver(now, s, g)
	}
	m.transmit(s, 0, segment{kind: kindAck})
}

func (m *Machine) deliver(now time.Duration, s *stream, g segment) {
	switch {
	case s.closing:
	case g.kind == kindDial || g.kind == kindAnswer:
		identity := wire.Identity(g.data)
		s.closing = true
		if !m.match.Accepts(s.remote, identity) {
			return
		}
		(*connections)(m).Hangup(s.remote)
		s.open, s.closing = true, false
		if g.kind == kindDial {
			m.enqueue(s, kindAnswer, m.identity[:])
		}
		m.match.Connected(now, s.remote, identity)
	case g.kind == kindPart:
		s.message = append(s.message, g.data...)
	default:
		message := append(s.message, g.data...)
		s.message = nil
		m.match.Message(now, s.remote, message)
	}
}
