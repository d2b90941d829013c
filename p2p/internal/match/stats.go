package match

import (
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
)

// Stats is a snapshot of the room.
type Stats struct {
	rollback.Stats
	Host       int
	Topology   string
	Spectators int
	Dropped    path.Dropped
	Peers      []PeerStats
}

// PeerStats describes one other member.
type PeerStats struct {
	path.LinkStats
	Peer    int
	Seats   rollback.SeatSet
	Present bool
	Lead    float64
}

// Stats takes a snapshot.
func (m *Match) Stats(now time.Duration) Stats {
	shown := m.Roster()
	stats := Stats{Host: shown.Member(shown.Host).Peer, Topology: topologyName(m.mustServe())}
	if m.session != nil {
		stats.Stats, stats.Topology = m.session.Stats(), topologyName(m.session.Served())
	}
	if rules := m.roster.Rules; rules.Free {
		stats.Topology = topologyName(rules.Topology == roster.Served)
	}
	if m.net.Router != nil {
		stats.Dropped = m.net.Router.Dropped()
	}
	stats.Dropped.Malformed += m.malformed
	stats.Spectators = shown.Spectators()
	for _, o := range m.others {
		if o.Spectator {
			continue
		}
		peer := PeerStats{LinkStats: m.net.Router.Link(now, o.ID), Peer: o.Peer, Seats: o.Seats, Present: o.Present}
		if m.session != nil {
			peer.Lead = m.session.Peer(int(o.ID)).Lead
		}
		stats.Peers = append(stats.Peers, peer)
	}
	return stats
}

// Roster is the newest that the game may see. It is never changed in place.
func (m *Match) Roster() *roster.Roster {
	if m.delayed != nil {
		return m.delayed.shown.roster
	}
	return m.roster
}

// LiveRoster is the newest that we have, whatever a spectator's delay.
func (m *Match) LiveRoster() *roster.Roster { return m.roster }
