package match

import (
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

// Depart keeps our place in the match while what the game has sent is delivered, so that nobody stalls or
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
