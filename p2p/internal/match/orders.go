package match

import (
	"fmt"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/wire"
)

// handOver passes the lead to the best-connected member that can take it.
func (m *Match) handOver() bool {
	for _, id := range m.roster.AppendSuccessors(nil) {
		if m.mayHost(id) {
			m.passLead(id)
			return true
		}
	}
	// An unfit leader that never became the host gives the lead back.
	if m.mayHost(m.roster.Host) {
		m.passLead(m.roster.Host)
		return true
	}
	return false
}

// passLead puts our last settings in the log first, since Raft brings the next leader up to date.
func (m *Match) passLead(to wire.ID) {
	m.proposeSettings()
	m.book.HandOver(to)
	for _, o := range m.others {
		m.pulse(o) // so that they know the successor before it asks for their votes
	}
}

var errRolePassing = fmt.Errorf("%w, and its role is just passing to another", ErrNotHost)

func (m *Match) mayHost(id wire.ID) bool {
	o := m.other(id)
	if o == nil || !o.Present || !m.book.Votes(id) || !m.reachable(id) || m.says(o).Leaving {
		return false
	}
	return !m.roster.Playing || m.says(o).Active || m.now-o.playing < m.electAfter()/2
}

// order checks that we may give a host's order about a peer, unless that is -1.
func (m *Match) order(now time.Duration, peer int) (*other, error) {
	m.now = now
	if m.ended != nil || !m.hosting() || m.net.Router == nil {
		return nil, fmt.Errorf("%w, and this peer does not host others", ErrNotHost)
	}
	if peer == -1 {
		return nil, nil
	}
	if member := m.roster.ByPeer(peer); member != nil && member.ID != m.net.Self {
		return m.other(member.ID), nil
	}
	return nil, fmt.Errorf("%w peer %d: name another member of the room", rollback.ErrInvalid, peer)
}

// HandOver makes a peer the host, or with -1 the best-connected.
func (m *Match) HandOver(now time.Duration, peer int) error {
	switch o, err := m.order(now, peer); {
	case err != nil:
		return err
	case o == nil && m.handOver():
	case o != nil && m.mayHost(o.ID):
		m.passLead(o.ID)
	default:
		return fmt.Errorf("%w: no such peer is present and in reach just now; try again in a moment", rollback.ErrUsage)
	}
	m.govern()
	return nil
}

// NewCode gives the room a new key.
func (m *Match) NewCode(now time.Duration) error {
	if _, err := m.order(now, -1); err != nil {
		return err
	}
	if m.proposeOrder(m.rekey()) != nil {
		return errRolePassing
	}
	return nil
}
