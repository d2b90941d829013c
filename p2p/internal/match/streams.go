package match

import (
	"time"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/links"
)

// Accepts reports whether a connection may take the place of any that id has.
func (m *Match) Accepts(id wire.ID, identity wire.Identity) bool {
	switch member := m.room.Other(id); {
	case m.phase == ended:
		return false
	case m.phase == joining:
		return m.joiner.Expects(id, identity)
	case member != nil:
		return member.Identity == identity
	}
	return m.gate.HasRoom()
}

// Connected takes a connection that Accepts has allowed, whoever dialled.
func (m *Match) Connected(now time.Duration, id wire.ID, identity wire.Identity) {
	m.now = now
	switch {
	case m.phase == joining:
		m.joiner.Connected(now, id)
	case m.room.Other(id) != nil:
		m.opened(id)
	default:
		m.gate.Connected(now, id, identity)
	}
}

// Disconnected says that a dial failed or a connection broke. That alone loses nobody: the side that dialled
// dials again, and silence decides.
func (m *Match) Disconnected(now time.Duration, id wire.ID) {
	m.now = now
	if member := m.room.Other(id); member != nil {
		m.links.Closed(now, member, links.RedialAfter)
		m.streamReplaced(id)
	} else if m.phase == joining {
		m.joiner.Disconnected(now, id)
	}
	m.gate.Take(id)
}

func (m *Match) opened(id wire.ID) {
	m.links.Opened(m.now, id)
	m.streamReplaced(id)
}

// streamReplaced starts afresh whatever was under way on the stream to a member.
func (m *Match) streamReplaced(id wire.ID) {
	m.uploads.Drop(id)
	m.repairer.StreamReplaced(id)
	if id == m.room.Host {
		m.resendToHost()
	}
}

func (m *Match) resendToHost() {
	m.links.Resend()
	m.own.Resend()
	m.offences.Resend()
}
