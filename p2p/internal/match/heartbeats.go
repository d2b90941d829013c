package match

import (
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

// sendHeartbeats sends those that are due. The host has the same to say to every spectator that it hears, and
// between matches says it to all of them whenever one is due.
func (m *Match) sendHeartbeats() {
	var shared *control.Heartbeat
	m.audience = m.audience[:0]
	for other := range m.room.Others() {
		h, due := m.heartbeat(other)
		switch alike := other.Spectator && m.room.InCharge(m.net.Self) && !h.Deaf; {
		case alike && due:
			m.audience = append(m.audience, other.ID)
			shared = new(h)
		case alike && !m.room.Playing:
			m.audience = append(m.audience, other.ID)
		case due:
			m.out.Send(m.now, other.ID, control.Message{Heartbeat: new(h)})
		}
	}
	if shared == nil {
		return
	}
	for _, id := range m.audience {
		m.monitor.Member(id).SentInputs(m.now)
	}
	m.net.Router.Multicast(m.now, m.audience, control.Channel, m.out.Encode(control.Message{Heartbeat: shared}))
}

// heartbeat returns the one for a member, if that is due.
func (m *Match) heartbeat(to *roster.Member) (h control.Heartbeat, due bool) {
	if !m.links.Needed(m.now, to) {
		m.monitor.Member(to.ID).Excuse(m.now)
		return h, false
	}
	self := &m.room.Self
	h = control.Heartbeat{Leaving: m.leaving, Ready: m.phase == running && !self.Present && !self.Spectator && m.session.CaughtUp()}
	if self.Present {
		h.Sums, h.Done = m.repairer.LastChecksums(m.now)
	}
	due = m.monitor.Heartbeat(m.now, to.ID, &h)
	return h, due
}
