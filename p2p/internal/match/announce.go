package match

import (
	"bytes"
	"slices"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

// announce tells the game how the roster has changed. old is nil for the first.
func (m *Match) announce(old, r *roster.Roster) {
	if old == nil {
		for _, member := range r.Members {
			m.events.member(Event{Type: Joined}, member)
			// A member with another's number has taken over its seats.
			if r.Playing && !member.Present && !member.Spectator && (member.Incarnation > 0 || member.Peer != member.Order) {
				m.events.member(Event{Type: Absent}, member)
				m.events.absent = append(m.events.absent, member.Peer)
			}
		}
		return
	}
	m.announceMembers(old, r)
	if r.Lineage != old.Lineage && r.Split {
		m.events.add(Event{Type: Split}.about(-1))
	}
	if host := r.Member(r.Host).Peer; host != old.Member(old.Host).Peer {
		m.events.add(Event{Type: HostChanged}.about(host))
		m.log.Info("the host has changed", "peer", host)
	}
	if !slices.EqualFunc(old.Profiles, r.Profiles, roster.Profile.Equal) && r.Free() == old.Free() && r.Round == old.Round ||
		!bytes.Equal(old.Settings, r.Settings) || r.Loading && countLoaded(r) != countLoaded(old) {
		m.events.add(Event{Type: LobbyChanged}.about(-1))
	}
	if !old.Playing || !r.Playing {
		return
	}
	if old.Served() != r.Served() {
		m.events.add(Event{Type: TopologyChanged, Topology: topologyName(r.Served())}.about(-1))
	}
	switch {
	case old.Pause == 0 && r.Pause > 0:
		m.events.add(Event{Type: Held}.about(r.PausedBy).at(r.Pause))
	case old.Pause > 0 && r.Pause == 0:
		m.events.add(Event{Type: Resumed}.about(-1).at(old.Pause))
	}
}

func countLoaded(r *roster.Roster) (n int) {
	for i := range r.Members {
		if r.HasLoaded(&r.Members[i]) {
			n++
		}
	}
	return n
}

func (m *Match) announceMembers(old, r *roster.Roster) {
	for _, was := range old.Members {
		if r.ByPeer(was.Peer) == nil {
			why := r.WhyGone(was.ID)
			m.events.member(Event{Type: Left, Reason: why.Reason, Text: why.Text}, was)
			m.events.absent = slices.DeleteFunc(m.events.absent, func(peer int) bool { return peer == was.Peer })
			m.log.Info("a peer has left", "peer", was.Peer, "reason", why.Reason)
		}
	}
	for _, member := range r.Members {
		switch was, at := old.ByPeer(member.Peer), slices.Index(m.events.absent, member.Peer); {
		case was == nil:
			m.events.member(Event{Type: Joined}, member)
			m.log.Info("a peer has joined", "peer", member.Peer)
		case member.Seats != was.Seats:
			member.Seats &^= was.Seats
			m.events.member(Event{Type: Joined}, member)
		case was.Present && !member.Present && (r.Lineage == old.Lineage || m.restarting(member.ID)):
			m.events.member(Event{Type: Absent}, member)
			m.events.absent = append(m.events.absent, member.Peer)
		case member.Present && at >= 0:
			m.events.member(Event{Type: Returned}, member)
			m.events.absent = slices.Delete(m.events.absent, at, at+1)
		}
	}
}

func (m *Match) restarting(id wire.ID) bool {
	o := m.other(id)
	return o != nil && o.restarted
}
