package match

import (
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/lockstep"
)

// Stats is a snapshot of the room.
type Stats struct {
	lockstep.Stats
	Host    int
	Dropped path.Dropped
	Peers   []PeerStats
}

// PeerStats describes one other member.
type PeerStats struct {
	path.LinkStats
	Peer  int
	Seats lockstep.SeatSet
	Lead  float64
}

// Stats takes a snapshot.
func (m *Match) Stats(now time.Duration) Stats {
	stats := Stats{Host: m.roster[0].Peer}
	if m.session != nil {
		stats.Stats = m.session.Stats()
	}
	if m.net.Router != nil {
		stats.Dropped = m.net.Router.Dropped()
	}
	stats.Dropped.Malformed += m.malformed
	for _, o := range m.others {
		peer := PeerStats{LinkStats: m.net.Router.Link(now, o.ID), Peer: o.Peer, Seats: o.Seats}
		if m.session != nil {
			peer.Lead = m.session.Peer(o.Peer).Lead
		}
		stats.Peers = append(stats.Peers, peer)
	}
	return stats
}
