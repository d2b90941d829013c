package match

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/wire"
)

// maxOutbound bounds the states that we hold for players, and apart from those, for
// spectators, so that slow ones keep no player waiting. The rest queue.
const maxOutbound = 4

// outbound is a state that we are giving, or taking from our game for a report.
type outbound struct {
	to          wire.ID
	spectator   bool
	want        want
	phase       outboundPhase
	offer       stateOffer
	state       []byte
	sent, acked int
	progress    time.Duration
}

type outboundPhase uint8

const (
	queued   outboundPhase = iota
	asked                  // of the game
	unstable               // some present member may lack its frame
	sending
	over // it needs no sending
)

func (m *Match) watchOutbound() {
	m.outbound = slices.DeleteFunc(m.outbound, func(out *outbound) bool {
		return out.to != m.net.Self && (m.other(out.to) == nil || m.now-out.progress > transferPatience)
	})
	m.pump()
}

func (m *Match) dropOutbound(to wire.ID) {
	m.outbound = slices.DeleteFunc(m.outbound, func(out *outbound) bool { return out.to == to })
}

func (m *Match) wanted(o *other, w want) {
	// It may have heard before us that we are the host, so the wish is kept either way.
	m.dropOutbound(o.ID)
	m.outbound = append(m.outbound, &outbound{to: o.ID, spectator: o.Spectator, want: w, progress: m.now})
	m.pump()
}

// pump moves the transfers at the head of the queue along.
func (m *Match) pump() {
	if m.session == nil || !m.session.Loaded() || m.leaving {
		return
	}
	var busy [2]int // players, spectators
	for _, out := range slices.Clone(m.outbound) {
		wrong := m.mend != nil && m.mend.repair
		if out.to != m.net.Self && (!out.want.Mend && !m.hosting() || wrong && out.phase == queued) {
			continue
		}
		class := &busy[0]
		if out.spectator {
			class = &busy[1]
		}
		if *class++; *class <= maxOutbound {
			m.advanceOutbound(out)
		}
	}
}

func (m *Match) advanceOutbound(out *outbound) {
	if state, kept := m.inbound.evidence.of(out.want.Frame); kept && out.phase == queued {
		m.fill(out, out.want.Frame, state)
	}
	switch tick := &m.shown.tick; {
	case out.phase == queued && out.want.Frame > tick.Confirmed && (!tick.Stopped || tick.Confirmed < tick.Frame):
		// The game has yet to confirm that frame.
	// The game is asked for one frame at a time.
	case out.phase == queued && len(m.shares) == 0 && !slices.ContainsFunc(m.outbound, func(x *outbound) bool {
		return x.phase == asked && x.want.Frame != out.want.Frame
	}):
		out.phase = asked
		m.session.Share(out.want.Frame)
	case out.phase == unstable && (out.want.Mend || m.session.Stable() >= out.offer.Frame):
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

// Shared takes the state that a DoShare asked for, and keeps it.
func (m *Match) Shared(now time.Duration, frame int, state []byte) error {
	m.now = now
	if len(m.shares) == 0 || m.shares[0] != frame {
		return fmt.Errorf("%w: got a state of frame %d, which was not asked for", rollback.ErrUsage, frame)
	}
	m.shares = m.shares[1:]
	if m.shown.session != m.session {
		return nil // it is of a match that has ended
	}
	if slices.ContainsFunc(m.shown.tick.Desyncs, func(d rollback.Desync) bool { return d.Frame == frame }) {
		m.inbound.evidence.keep(now, m.roster.Audited, frame, state)
	}
	for _, out := range slices.Clone(m.outbound) {
		if out.phase == asked {
			m.fill(out, frame, state)
		}
	}
	m.pump()
	return nil
}

// fill gives a transfer its state.
func (m *Match) fill(out *outbound, frame int, state []byte) {
	offer := stateOffer{out.want.Transfer, frame, len(state), m.roster.Version}
	out.phase = over
	switch o := m.other(out.to); {
	case out.to == m.net.Self:
		m.ownShared(frame, state)
	case len(state) <= MaxState:
		out.phase, out.offer, out.state = unstable, offer, state
	case o != nil:
		m.dropOutbound(o.ID)
		m.post(o.ID, message{Offer: &offer})
		m.events.add(Event{Type: TransferFailed, Reason: StateTooLarge, Text: tooLarge(len(state))}.about(o.Peer))
		m.log.Error("cannot send the state", "error", tooLarge(len(state)))
	}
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
