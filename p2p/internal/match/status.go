package match

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/admission"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/mail"
)

// Stats is a snapshot of the room.
type Stats struct {
	rollback.Stats
	Host       int
	Topology   roster.Topology
	Spectators int
	Dropped    path.Dropped
	Uplink     path.UplinkStats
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
	room, shown := &m.room, m.Roster()
	stats := Stats{Host: shown.Member(shown.Host).Peer, Spectators: shown.Spectators()}
	served := room.MustServe()
	if m.session != nil {
		stats.Stats, served = m.session.Stats(), m.session.Served()
	}
	if room.Rules.NoRollback {
		served = room.ServesEntities()
	}
	stats.Topology = roster.TopologyOf(served)
	if m.net.Router != nil {
		stats.Dropped = m.net.Router.Dropped()
		stats.Uplink = m.net.Router.Uplink(now)
	}
	stats.Dropped.Malformed += m.malformed + m.grants.Impossible
	for other := range room.Others() {
		if other.Spectator {
			continue
		}
		peer := PeerStats{LinkStats: m.net.Router.Link(now, other.ID), Peer: other.Peer, Seats: other.Seats, Present: other.Present}
		if m.session != nil {
			peer.Lead = m.session.Peer(int(other.ID)).Lead
		}
		stats.Peers = append(stats.Peers, peer)
	}
	return stats
}

// Roster is the newest that the game may see. It is never changed in place.
func (m *Match) Roster() *roster.Roster {
	if m.delayed == nil {
		return m.room.Roster
	}
	shown, _ := m.delayed.Shown()
	return shown
}

// LiveRoster is the newest that we have, whatever a spectator's delay.
func (m *Match) LiveRoster() *roster.Roster { return m.room.Roster }

// Rules are the room's, once seated.
func (m *Match) Rules() roster.Rules { return m.room.Rules }

// Self returns our peer number, and our seats in the order of Advance's inputs.
func (m *Match) Self() (peer int, seats []int) { return m.room.Self.Peer, slices.Clone(m.view.Seats) }

// Leader is the member whose log we follow, or wire.Node.
func (m *Match) Leader() wire.ID { return m.room.Log.Leader() }

// Epoch names the time between two barriers of one log. Members in the same epoch must agree on every frame
// that they confirm.
func (m *Match) Epoch() uint64 {
	if m.delayed == nil {
		return m.view.Epoch(m.room.Roster)
	}
	_, epoch := m.delayed.Shown()
	return epoch
}

// Mailbox carries the packets of the room's World.
func (m *Match) Mailbox() *mail.Box { return &m.mailbox }

// Invitation is the room's, once seated. It names no node.
func (m *Match) Invitation() code.Invitation { return m.entry.Invitation() }

// ListingRevision changes whenever Listing does. It is 0 until we are seated.
func (m *Match) ListingRevision() int { return m.entry.Revision }

// Listing returns our entry for the node, or false once we are out of the room.
func (m *Match) Listing() (admission.Listing, bool) { return m.entry.Listing(), m.phase != ended }

// Listed takes the node's answer to a revision: whether a match of another lineage holds the code. While it
// does, the driver asks again every second.
func (m *Match) Listed(now time.Duration, revision int, held bool) {
	m.entry.Listed(now, revision, held)
}

// Notify passes an event of the driver's own on to the game.
func (m *Match) Notify(kind event.Type, reason, text string) {
	m.events.Add(event.Event{Type: kind, Reason: reason, Text: text}.About(-1))
}
