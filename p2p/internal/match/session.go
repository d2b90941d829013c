package match

import (
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

// maxRepeat is the largest packet of inputs that is worth sending twice. A larger one may be
// the cause of the loss.
const maxRepeat = 256

// session is one round's rollback.
type session struct {
	*rollback.Session
}

func (s *session) lost(o *other) bool {
	_, lost := s.Progress(int(o.ID))
	return lost
}

// startSession joins the match: from frame 0 if we saw it start, and otherwise from a state.
func (m *Match) startSession(view rollback.View, sawStart bool) {
	r, s := m.roster, new(session)
	config := rollback.Config{
		Rules: r.Rules.Rules, Self: int(m.net.Self), Seed: r.Seed, Settings: r.Settings, Predict: m.player.Predict,
	}
	config.InputDelay, config.AutoInputDelay = m.delayBounds()
	config.Send = func(peer int, packet []byte) {
		if o := m.other(wire.ID(peer)); o != nil && s == m.session {
			m.sendInputs(o, packet)
		}
	}
	config.View, config.TickOnly, config.Spectate, config.Merge = view, r.Rules.Free, m.self.Spectator, m.player.Merge
	opened, err := rollback.New(config)
	if err != nil {
		m.log.Error("cannot start the match", "error", err)
		m.quit(roster.Why{Reason: Broken})
		return
	}
	s.Session = opened
	m.session, m.vitals.advanced, m.vitals.activeSince = s, m.now, m.now
	if !m.self.Present && !sawStart {
		m.unload()
	}
}

// sendInputs sends a packet of the session's. Where many are lost, another follows half a tick
// later: a burst seldom takes both, and the gaps that stall a game become rare.
func (m *Match) sendInputs(o *other, packet []byte) {
	o.sentAt = m.now
	m.net.Router.Send(m.now, o.ID, inputChannel, packet)
	if o.repeat = o.lossy && len(packet) <= maxRepeat && !m.repeating; o.repeat {
		m.nextRepeat = min(m.nextRepeat, m.now+m.period/2)
	}
}

func (m *Match) repeatInputs() {
	m.nextRepeat, m.repeating = never, true
	for _, o := range m.others {
		if o.repeat && m.session != nil {
			m.session.Repeat(m.now, int(o.ID))
		}
		o.repeat = false
	}
	m.repeating = false
}
