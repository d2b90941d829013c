package match

import (
	"encoding/binary"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

// inbound is the state that we are getting.
type inbound struct {
	number   uint32
	phase    inboundPhase
	from     wire.ID
	frame    int
	version  int // of the donor's roster
	size     int // as offered
	state    []byte
	progress time.Duration

	ownFrame  int // of our own state, for a report; -1 until the game is asked
	evidence  evidence
	reloads   int // after a desync, as a follower
	reloaded  time.Duration
	reloading bool
}

type inboundPhase uint8

const (
	idle inboundPhase = iota
	wanted
	receiving
	whole
	early     // whole, and ahead of our roster
	delivered // to the session
)

// unload gives up our frames. watchInbound then asks for a state.
func (m *Match) unload() {
	m.session.Unload()
	m.mend = nil
	m.restartInbound()
}

// restartInbound forgets a transfer, so that it is asked for anew if it is still needed.
func (m *Match) restartInbound() {
	if m.session.Loaded() {
		m.session.ExpectRepair(-1)
	} else {
		m.session.Unload()
	}
	if m.mend != nil {
		m.mend.own = nil
	}
	m.dropOutbound(m.net.Self)
	m.inbound.phase, m.inbound.state = idle, nil
}

func (m *Match) watchInbound() {
	in := &m.inbound
	switch underWay := in.phase == wanted || in.phase == receiving; {
	case underWay && (m.now-in.progress > transferPatience || m.other(in.from) == nil):
		m.restartInbound()
	case in.phase > wanted && m.session.Blank(): // it gives up by itself if it falls too far behind
		m.restartInbound()
	case in.phase == early:
		m.loadInbound()
	case in.phase > wanted && m.mend != nil && m.player.Reports && in.ownFrame < 0:
		m.wantOwn(in.frame)
	}
	if in.phase != idle || m.mend == nil && !m.session.Blank() || m.loading() {
		return
	}
	if donor := m.donor(); donor != nil && donor.connected {
		in.number++
		in.phase, in.from, in.progress, in.ownFrame = wanted, donor.ID, m.now, -1
		w := want{Transfer: in.number, Frame: -1}
		if m.mend != nil {
			w.Mend, w.Frame = true, m.mendFrame(donor)
		}
		if w.Mend && m.mend.tooOld && m.player.Reports {
			m.wantOwn(w.Frame)
		}
		m.post(donor.ID, message{Want: &w})
	}
}

// wantOwn asks our own game for a state, for a report.
func (m *Match) wantOwn(frame int) {
	m.inbound.ownFrame = frame
	m.outbound = append(m.outbound, &outbound{to: m.net.Self, want: want{Mend: true, Frame: frame}, progress: m.now})
}

func (m *Match) offered(o *other, offer stateOffer) {
	in := &m.inbound
	switch {
	case in.phase != wanted || o.ID != in.from || offer.Transfer != in.number:
	case offer.Size > MaxState && m.mend != nil:
		m.events.add(Event{Type: RepairFailed, Reason: StateTooLarge, Text: tooLarge(offer.Size)}.about(m.self.Peer).at(m.mend.frame))
		m.mend = nil
		m.restartInbound()
	case offer.Size > MaxState:
		m.quit(roster.Why{Reason: StateTooLarge, Text: tooLarge(offer.Size)})
	case m.mend != nil && m.mend.repair && !m.session.ExpectRepair(offer.Frame):
		m.mend.tooOld = true
		m.restartInbound()
	default:
		if m.mend == nil {
			m.session.Follow(m.now, offer.Frame)
		}
		in.phase, in.frame, in.version, in.size, in.state = receiving, offer.Frame, offer.Version, offer.Size, []byte{}
		m.received(o, offer.Size == 0)
	}
}

func (m *Match) takeChunk(o *other, body []byte) {
	in := &m.inbound
	if len(body) < 4 || oversized(body[4:]) {
		m.blame(o, badChunk)
		return
	}
	if in.phase != receiving || o.ID != in.from || binary.BigEndian.Uint32(body) != in.number {
		return
	}
	room := in.room()
	switch chunk, err := decoder().DecodeAll(body[4:], room); {
	case err != nil:
		m.blame(o, badChunk)
		m.restartInbound()
	case len(chunk) != cap(room): // a connection that is breaking may have lost one
		m.malformed++
		m.restartInbound()
	default:
		in.state = append(in.state, chunk...)
		m.received(o, true)
	}
}

const badChunk = "a piece of a state that is too large, or corrupt"

// room returns where the next chunk goes. An offer alone costs nothing: the state grows as it comes,
// eightfold, so that it never takes more than an eighth beyond its size.
func (in *inbound) room() []byte {
	have := len(in.state)
	need := min(have+chunkSize, in.size)
	if cap(in.state) < need {
		size := in.size
		for size/8 >= need {
			size /= 8
		}
		in.state = append(make([]byte, 0, size), in.state...)
	}
	return in.state[have:have:need]
}

func (m *Match) received(donor *other, acknowledge bool) {
	in := &m.inbound
	in.progress = m.now
	m.events.add(Event{Type: Transfer, Done: len(in.state), Total: in.size}.about(m.self.Peer))
	if acknowledge {
		m.post(donor.ID, message{Got: &got{Transfer: in.number, Bytes: len(in.state)}})
	}
	switch {
	case len(in.state) < in.size:
	case m.mend != nil:
		in.phase = whole
		m.mended()
	default:
		in.phase = early
		m.loadInbound()
	}
}

// loadInbound gives the session a whole state, once we know of every change of seats that led to it.
// We might otherwise found a match on a state that our roster contradicts.
func (m *Match) loadInbound() {
	if in := &m.inbound; m.roster.Version >= in.version {
		m.session.Load(in.state)
		in.phase, in.state = delivered, nil
	}
}
