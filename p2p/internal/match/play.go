package match

import (
	"fmt"
	"time"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/lockstep"
)

// Tick is the outcome of one Advance. Its slices are valid until the next.
type Tick struct {
	lockstep.Tick
	Ended  bool
	Events []Event
}

// Advance is the game's call, once a tick.
func (m *Match) Advance(now time.Duration, inputs [][]byte) (Tick, error) {
	m.now = now
	if m.session == nil || m.ended != nil {
		if err := lockstep.CheckInputs(inputs, m.self.Seats.Len()); err != nil {
			return Tick{}, err
		}
		idle := m.last
		idle.Requests, idle.InputFrame, idle.Next = nil, -1, m.roster.Rules.Period()
		return Tick{Tick: idle, Ended: m.ended != nil, Events: m.events.take()}, nil
	}
	if len(m.shares) > 0 {
		return Tick{}, fmt.Errorf("%w: give the state of frame %d, which the last call asked to share", lockstep.ErrUsage, m.shares[0])
	}
	tick, err := m.session.Advance(now, inputs...)
	if err != nil {
		return Tick{}, err
	}
	if !m.active() {
		m.vitals.activeSince = now
	}
	m.vitals.advanced = now
	if tick.Started && !m.last.Started {
		m.vitals.activeSince, m.vitals.led = now, max(m.vitals.led, now)
		m.events.add(Event{Type: Started}.about(-1))
	}
	if n := len(tick.Requests); n > 0 && tick.Requests[n-1].Do == lockstep.DoShare {
		m.shares = append(m.shares, tick.Requests[n-1].Frame)
	}
	for _, d := range tick.Desyncs {
		if o := m.other(wire.ID(d.Peer)); o != nil {
			e := Event{Type: Desync}.about(o.Peer)
			e.Frame = d.Frame
			m.events.add(e)
			m.log.Warn("desync", "peer", o.Peer, "frame", d.Frame)
		}
	}
	m.last = tick
	return Tick{Tick: tick, Events: m.events.take()}, nil
}

// Saved is lockstep.Session.Saved.
func (m *Match) Saved(frame int, checksum uint64) error {
	if m.session == nil {
		return fmt.Errorf("%w: got a checksum, and the match has not started", lockstep.ErrUsage)
	}
	return m.session.Saved(frame, checksum)
}

// Owed is lockstep.Session.Owed.
func (m *Match) Owed() []int {
	if m.session == nil {
		return nil
	}
	return m.session.Owed()
}

// Epoch names the time between two seals of one log. Members in the same epoch must
// agree on every frame that they confirm.
func (m *Match) Epoch() uint64 { return uint64(m.roster.Lineage)<<32 | uint64(m.roster.Sealed) }
