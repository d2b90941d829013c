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
	tick.Stable, tick.Paused, tick.Ended = 0, false, m.phase == ended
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

// Depart keeps our place in the match while the game's last words are delivered, so that nobody stalls or
// takes us for absent. Our players hold their last inputs. Leave ends it.
func (m *Match) Depart(now time.Duration) {
	m.now, m.leaving = now, true
	m.uploads.Close()
	m.view.KeepInputs()
	if m.phase != ended {
		m.playUnattended()
	}
}

// playUnattended takes the game's turn, on the driver's timer: while we leave, and for a spectator with a delay.
func (m *Match) playUnattended() {
	m.nextPlay = m.now + m.room.Period
	records := m.delayed != nil && !m.leaving
	if records && !m.delayed.Attended(m.now, m.monitor.Timeout()) {
		return // to the others, we are as silent as our game
	}
	m.answerForGame()
	if err := m.advance(); err != nil {
		m.log.Error("cannot play on without the game", "error", err)
		return
	}
	m.answerForGame()
	m.nextPlay = m.now + max(m.view.Tick.Next, time.Millisecond)
	if records {
		m.record()
	}
}

// answerForGame stands in for a game that steps and saves nothing. Our checksums are muted, and nobody is given a state.
func (m *Match) answerForGame() {
	m.uploads.Forgive()
	if m.session != nil {
		m.session.Mute(true)
	}
	m.view.SkipSaves()
}

// record keeps the last tick for the game of a spectator with a delay.
func (m *Match) record() {
	if m.own.Loading() && m.view.AskedToLoad {
		_ = m.loaded(m.now) // the game is asked when its time comes
	}
	var digest rollback.Digest
	if m.session != nil && m.view.Session == m.session {
		digest = m.session.HostDigest()
	}
	m.delayed.Record(m.now, &m.view, m.room.Roster, digest)
}

// advanceDelayed is Advance for that game.
func (m *Match) advanceDelayed() game.Tick {
	d := m.delayed
	if m.phase == ended && !d.Ended() {
		m.answerForGame()
		_ = m.advance() // it cannot fail once the match has ended
		m.record()
		if m.why.Reason == roster.Removed || m.why.Reason == roster.Misbehaved {
			d.Cut(m.why)
		}
	}
	if frame, differs := d.Audit.Check(); differs {
		d.Events.Add(event.Event{Type: event.Desync}.About(m.room.Self.Peer).At(frame))
		if shown, _ := d.Shown(); m.phase != ended && m.session != nil && m.room.Round == shown.Round {
			m.repairer.Reload(m.now, frame, &d.Events)
		}
	}
	return d.Advance(m.now, &m.room)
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
