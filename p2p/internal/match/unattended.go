package match

import (
	"bytes"
	"time"
)

// The match can run without its game, on the driver's timer. Nothing is then stepped or saved, so our
// checksums are muted, and nobody is given a state.

// Depart keeps our place in the match while the game's last words are delivered, so that nobody
// stalls or takes us for absent. Our players hold their last inputs. Leave ends it.
func (m *Match) Depart(now time.Duration) {
	m.now, m.leaving, m.outbound = now, true, nil
	for i, input := range m.shown.given {
		m.shown.given[i] = bytes.Clone(input)
	}
	if m.ended == nil {
		m.playOn()
	}
}

// Abdicate passes the host's role on, if we have it and another member can take it just now.
func (m *Match) Abdicate(now time.Duration) {
	m.now = now
	if m.ended == nil && m.book.Leads() && m.handOver() {
		m.govern()
	}
}

// playOn takes the game's turn.
func (m *Match) playOn() {
	m.nextPlay = m.now + m.period
	if m.delayed != nil && !m.leaving && !m.delayed.attended(m.now, m.timeout()) {
		return // to the others, we are as silent as our game
	}
	for len(m.shown.given) < len(m.shown.seats) {
		m.shown.given = append(m.shown.given, nil)
	}
	m.answerBlindly()
	tick, err := m.advance(m.shown.given)
	if err != nil {
		m.log.Error("cannot play on without the game", "error", err)
		return
	}
	m.answerBlindly()
	m.nextPlay = m.now + max(tick.Next, time.Millisecond)
	if m.delayed != nil && !m.leaving {
		m.record(tick)
	}
}

func (m *Match) answerBlindly() {
	m.shares = nil
	if m.session != nil {
		m.session.Mute(true)
	}
	if s := m.shown.session; s != nil {
		for len(s.Owed()) > 0 {
			_ = s.Saved(s.Owed()[0], 0) // that is the frame which it expects
		}
	}
}
