package match

import (
	"time"

	"github.com/tandem/tandem/lockstep"
)

// Tick is the outcome of one Advance. Its slices are valid until the next.
type Tick struct {
	lockstep.Tick
	Ended  bool
	Events []Event
}

func (m *Match) start() {
	seats := make([]int, m.rules.Players)
	for _, e := range m.roster {
		for seat := range e.Seats.All() {
			seats[seat] = e.Peer
		}
	}
	for _, o := range m.others {
		o.since = m.now
	}
	session, err := lockstep.New(lockstep.Config{
		Rules: m.rules.lockstep(), Seats: seats, Self: m.self.Peer, Delay: m.rules.delay(), Predict: m.player.Predict,
		Send: func(peer int, packet []byte) { m.net.Router.Send(m.now, m.byPeer(peer).ID, inputChannel, packet) },
	})
	if err != nil {
		m.log.Error("cannot start the match", "error", err)
		m.end(gone{Peer: m.self.Peer})
		return
	}
	m.session = session
}

// Advance is the game's call, once a tick.
func (m *Match) Advance(now time.Duration, inputs [][]byte) (Tick, error) {
	m.now = now
	if m.session == nil || m.ended {
		if err := lockstep.CheckInputs(inputs, m.self.Seats.Len()); err != nil {
			return Tick{}, err
		}
		idle := m.last
		idle.Requests, idle.InputFrame, idle.Next = nil, -1, m.rules.Period()
		return Tick{Tick: idle, Ended: m.ended, Events: m.events.take()}, nil
	}
	tick, err := m.session.Advance(now, inputs...)
	if err != nil {
		return Tick{}, err
	}
	if tick.Started && !m.last.Started {
		m.events.add(Event{Type: Started, Peer: -1, Seat: -1})
	}
	for _, d := range tick.Desyncs {
		m.events.add(Event{Type: Desync, Peer: d.Peer, Seat: -1, Frame: d.Frame})
		m.log.Warn("desync", "peer", d.Peer, "frame", d.Frame)
	}
	m.last = tick
	return Tick{Tick: tick, Events: m.events.take()}, nil
}

// Saved is lockstep.Session.Saved.
func (m *Match) Saved(frame int, checksum uint64) error {
	if m.session == nil {
		return lockstep.ErrUsage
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
