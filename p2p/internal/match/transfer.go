package match

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/lockstep"
)

// A member without a state tells the host that it wants one. The host offers one, once
// every present member has its frame, and sends it in chunks. Each is compressed and
// checksummed by itself, so that no single call holds up anyone's inputs.
const (
	// MaxState is the size of the largest state that can be sent.
	MaxState  = 64 << 20
	chunkSize = 128 << 10
	// inFlight, in bytes before compression, fills 10 MB/s at a round trip of 50 ms.
	inFlight = 4 * chunkSize
	// maxOutbound bounds the states that the host holds for others. The rest wait.
	maxOutbound = 4
	// transferPatience is how long a transfer may make no progress: one chunk at 10 kB/s.
	transferPatience = 15 * time.Second
)

type want struct{ Transfer uint32 }

type stateOffer struct {
	Transfer    uint32
	Frame, Size int
}

type got struct {
	Transfer uint32
	Bytes    int
}

// inbound is the state that we are getting.
type inbound struct {
	number           uint32
	active, complete bool
	state            []byte // nil until the offer; its capacity is the size
	progress         time.Duration
}

// outbound is a state that the host is giving.
type outbound struct {
	to          wire.ID
	offer       stateOffer
	phase       outboundPhase
	state       []byte
	sent, acked int
	progress    time.Duration
}

type outboundPhase uint8

const (
	queued   outboundPhase = iota
	asked                  // of the game
	unstable               // some present member lacks its frame
	sending
)

// The codecs are large, and safe to share.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(chunkSize), zstd.WithEncoderCRC(true), zstd.WithEncoderConcurrency(1))
		return e // the options are valid
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(2*chunkSize), zstd.WithDecoderConcurrency(1))
		return d
	})
)

// unload gives up our frames. watchTransfers then asks for a state.
func (m *Match) unload() {
	m.session.Unload()
	m.inbound = inbound{number: m.inbound.number}
}

func (m *Match) watchTransfers() {
	if m.session == nil {
		return
	}
	in := &m.inbound
	// The session gives up by itself if it falls too far behind.
	if in.active && (m.session.Blank() && in.state != nil || !in.complete && m.now-in.progress > transferPatience) {
		m.unload()
	}
	if host := m.other(m.roster.Host); m.session.Blank() && !in.active && host != nil && host.connected {
		*in = inbound{number: in.number + 1, active: true, progress: m.now}
		m.post(host.ID, message{Want: &want{Transfer: in.number}})
	}
	m.outbound = slices.DeleteFunc(m.outbound, func(out *outbound) bool {
		return m.other(out.to) == nil || m.now-out.progress > transferPatience
	})
	m.pump()
}

func (m *Match) dropOutbound(to wire.ID) {
	m.outbound = slices.DeleteFunc(m.outbound, func(out *outbound) bool { return out.to == to })
}

func (m *Match) wanted(o *other, w want) {
	// It may have heard before us that we are the host, so the wish is kept either way.
	m.dropOutbound(o.ID)
	m.outbound = append(m.outbound, &outbound{to: o.ID, offer: stateOffer{Transfer: w.Transfer}, progress: m.now})
	m.pump()
}

// pump moves the transfers at the head of the queue along.
func (m *Match) pump() {
	if m.session == nil || !m.hosting() || !m.session.Loaded() {
		return
	}
	for _, out := range m.outbound[:min(len(m.outbound), maxOutbound)] {
		switch {
		case out.phase == queued:
			out.phase = asked
			m.session.Share()
		case out.phase == unstable && m.session.Stable() >= out.offer.Frame:
			out.phase = sending
			m.post(out.to, message{Offer: &out.offer})
		}
		for out.phase == sending && out.sent < len(out.state) && out.sent-out.acked < inFlight {
			chunk := out.state[out.sent:min(out.sent+chunkSize, len(out.state))]
			out.sent += len(chunk)
			b := binary.BigEndian.AppendUint32(m.envelope(formChunk, nil), out.offer.Transfer)
			m.net.Streams.Post(out.to, encoder().EncodeAll(chunk, b))
		}
	}
}

// Shared takes the state that a DoShare asked for, and keeps it.
func (m *Match) Shared(now time.Duration, frame int, state []byte) error {
	m.now = now
	if len(m.shares) == 0 || m.shares[0] != frame {
		return fmt.Errorf("%w: got a state of frame %d, which was not asked for", lockstep.ErrUsage, frame)
	}
	m.shares = m.shares[1:]
	for _, out := range m.outbound {
		if out.phase != asked {
			continue
		}
		out.phase, out.offer.Frame, out.offer.Size = unstable, frame, len(state)
		if len(state) <= MaxState {
			out.state = state
		} else if o := m.other(out.to); o != nil {
			m.events.add(Event{Type: TransferFailed, Reason: StateTooLarge, Text: tooLarge(len(state))}.about(o.Peer))
			m.log.Error("cannot send the state", "error", tooLarge(len(state)))
		}
	}
	m.pump()
	return nil
}

func tooLarge(size int) string {
	return fmt.Sprintf("the game's state has %d bytes, and at most %d MiB can be sent", size, MaxState>>20)
}

func (m *Match) acknowledged(o *other, g got) {
	for _, out := range m.outbound {
		if out.to == o.ID && out.offer.Transfer == g.Transfer && out.phase == sending && g.Bytes >= out.acked && g.Bytes <= out.sent {
			out.acked, out.progress = g.Bytes, m.now
			m.events.add(Event{Type: Transfer, Done: g.Bytes, Total: len(out.state)}.about(o.Peer))
			if g.Bytes == len(out.state) {
				m.dropOutbound(o.ID)
			}
			break
		}
	}
	m.pump()
}

func (m *Match) offered(o *other, offer stateOffer) {
	in := &m.inbound
	switch {
	case o.ID != m.roster.Host || !in.active || offer.Transfer != in.number || in.state != nil:
	case offer.Size < 0 || offer.Frame < 0 || offer.Frame >= 1<<30:
		m.malformed++
	case offer.Size > MaxState:
		m.quit(authority.Why{Reason: StateTooLarge, Text: tooLarge(offer.Size)})
	default:
		in.state = make([]byte, 0, offer.Size)
		m.session.Follow(m.now, offer.Frame)
		m.received(o, offer.Size == 0)
	}
}

func (m *Match) takeChunk(o *other, body []byte) {
	in := &m.inbound
	if o.ID != m.roster.Host || in.state == nil || in.complete || len(body) < 4 || binary.BigEndian.Uint32(body) != in.number {
		return
	}
	have := len(in.state)
	room := in.state[have:have:min(have+chunkSize, cap(in.state))]
	chunk, err := decoder().DecodeAll(body[4:], room)
	if err != nil || len(chunk) != cap(room) {
		m.malformed++
		m.unload()
		return
	}
	in.state = append(in.state, chunk...)
	m.received(o, true)
}

func (m *Match) received(host *other, acknowledge bool) {
	in := &m.inbound
	in.progress = m.now
	m.events.add(Event{Type: Transfer, Done: len(in.state), Total: cap(in.state)}.about(m.self.Peer))
	if acknowledge {
		m.post(host.ID, message{Got: &got{Transfer: in.number, Bytes: len(in.state)}})
	}
	if len(in.state) == cap(in.state) {
		m.session.Load(in.state)
		in.state, in.complete = []byte{}, true
	}
}
