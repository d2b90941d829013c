package match

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

// Advance is the game's call, once a tick. It fills in the tick.
func (m *Match) Advance(now time.Duration, inputs [][]byte, tick *game.Tick) error {
	m.now = now
	seats := len(m.view.Seats)
	if m.room.Rules.NoRollback && len(inputs) == 0 {
		seats = 0 // a match without rollback can go without inputs
	}
	if err := rollback.CheckInputs(inputs, seats); err != nil {
		return err
	}
	if owed := m.Owed(); len(owed) > 0 {
		return rollback.MissingChecksum(owed[0])
	}
	if owed := m.uploads.Owed(); len(owed) > 0 {
		return rollback.MissingState(owed[0])
	}
	if m.delayed != nil {
		*tick = m.advanceDelayed()
		return nil
	}
	m.view.Give(inputs)
	if err := m.advance(); err != nil {
		return err
	}
	*tick = m.view.Tick
	return nil
}

// advance runs the live match, and leaves the outcome in the view.
func (m *Match) advance() (err error) {
	m.monitor.GameAdvanced(m.now)
	if m.net.Router == nil {
		m.lead() // with no network there is no Tick
	}
	room, view, tick := &m.room, &m.view, &m.view.Tick
	tick.Requests, tick.InputFrame, tick.Next = nil, -1, room.Period
	tick.Stable = 0
	tick.Paused = false
	tick.Ended = m.phase == ended
	switch {
	case tick.Ended:
	case view.Behind():
		err = view.CatchUp(m.now, room, &m.events)
	case m.own.Loading():
		if !view.AskedToLoad {
			view.AskedToLoad = true
			m.events.Add(event.Event{Type: event.Loading}.About(-1))
		}
	case m.session != nil:
		err = m.play()
	}
	if err != nil {
		return err
	}
	if view.Session != nil && view.Session.Loaded() {
		tick.Stable = min(view.Session.Stable(), tick.Confirmed)
	}
	tick.MostStates = room.Rules.Window + 2
	if room.Retains() {
		tick.MostStates += rollback.MaxRetained
	} else if len(room.Members) > 2 {
		tick.MostStates += room.Rules.MaxSpare()
	}
	view.ShowSeats(room.Self.Seats)
	tick.Events, tick.Report = m.events.Take(), m.repairer.TakeReport()
	return nil
}

// play advances the session, and tells the parts what that has asked of the game and found.
func (m *Match) play() error {
	room, tick := &m.room, &m.view.Tick
	if err := m.view.Play(m.now, m.session, room.Self.Seats); err != nil {
		return err
	}
	tick.Paused = tick.Stopped && (room.End == 0 || tick.Frame < room.End)
	if tick.Started && m.phase == starting {
		m.becomeRunning()
	}
	if n := len(tick.Requests); n > 0 {
		if first := &tick.Requests[0]; first.State != nil {
			m.repairer.Loaded(first.Frame)
		}
		if last := &tick.Requests[n-1]; last.Do == rollback.DoShare {
			m.uploads.Asked(last.Frame)
		}
	}
	for _, d := range tick.Desyncs {
		switch other := room.Other(wire.ID(d.Peer)); {
		case other == nil:
		case !room.Self.Present:
			m.events.Add(event.Event{Type: event.Desync}.About(room.Self.Peer).At(d.Frame))
			m.repairer.Reload(m.now, d.Frame, &m.events)
		case room.Hosting() && other.Present:
			m.judge.Differs(m.now, d.Frame)
		}
	}
	return nil
}

// Saved takes the checksum of a state that the last tick asked the game to save.
func (m *Match) Saved(frame int, checksum uint64) error {
	if m.delayed != nil {
		return m.delayed.Audit.Saved(frame, checksum)
	}
	return m.view.Saved(frame, checksum)
}

// Owed lists the frames that Saved has yet to be given.
func (m *Match) Owed() []int {
	if m.delayed != nil {
		return m.delayed.Audit.Owed()
	}
	return m.view.Owed()
}

// Shared takes the state that the last tick asked the game to share, and keeps it.
func (m *Match) Shared(now time.Duration, frame int, state []byte) error {
	m.now = now
	current := m.view.Session == m.session
	if err := m.uploads.Shared(now, frame, state, current); err != nil {
		return err
	}
	if current && m.session != nil {
		m.session.Shared(frame, state)
	}
	if m.repairer.Download.Shared(state) {
		m.nextWatch = now
	}
	return nil
}

func (m *Match) delayBounds() (least, most int) {
	rules := m.room.Rules
	delay := *cmp.Or(m.inputDelay, &rules.InputDelay)
	if delay == roster.AutoDelay {
		return rules.MinDelay, rules.MaxDelay
	}
	return delay, delay
}

// SetDelay sets our input delay, or with roster.AutoDelay lets the session choose.
func (m *Match) SetDelay(frames int) error {
	if frames < roster.AutoDelay || frames > rollback.MaxInputDelay {
		return fmt.Errorf("%w input delay %d: choose from 0 to %d", rollback.ErrInvalid, frames, rollback.MaxInputDelay)
	}
	m.inputDelay = &frames
	if m.session == nil {
		return nil
	}
	return m.session.SetAutoInputDelay(m.delayBounds())
}
