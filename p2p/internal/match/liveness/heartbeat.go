package liveness

import (
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

// The first few heartbeats at a match's end have all its last checksums, and then one in sumsEvery. The rest have
// only the final one.
const firstWithSums, sumsEvery = 4, 20

// TakeHeartbeat notes one that has come from another member.
func (m *Monitor) TakeHeartbeat(now time.Duration, from *roster.Member, h control.Heartbeat) {
	member := m.members[from.ID]
	if len(h.Sums) == 1 && sameEnding(&h, &member.latest) {
		h.Sums = member.latest.Sums
	}
	member.latest, member.latestAt = h, now
	m.room.Log.ExpectSuccessor(from.ID, h.Successor)
	m.Heard(now, from.ID, false)
	// A present member that has a host owes inputs, so its word alone does not count as playing.
	if h.Active && !h.Deaf && (!from.Present || h.Hostless) {
		member.playing = now
	}
}

// Heartbeat completes ours for another member, and reports whether it is due. Guests send each other none
// while they have a host, and expect none.
func (m *Monitor) Heartbeat(now time.Duration, to wire.ID, h *control.Heartbeat) (due bool) {
	room, member := m.room, m.members[to]
	inCharge := room.InCharge(room.Self.ID) || member.Says(now).Contested
	h.Hostless = m.Hostless(now)
	if !inCharge && !room.InCharge(to) && !h.Hostless {
		member.Excuse(now)
		return false
	}
	h.Deaf, h.Active = member.Quiet(now) >= m.ElectAfter()/2, m.Active(now)
	h.Deposed, h.Unfit = inCharge && !m.Leading(now), inCharge && !m.Fit(now)
	h.Contested = to == room.Log.Leader() && now < m.contested
	h.Successor = room.Log.Successor()
	if h.Hostless && m.canFound(now) {
		h.CanFound, h.Round = true, room.Round
	}
	h.Incarnation, h.Barrier, h.Version = room.Self.Incarnation, room.Barrier, room.Version

	every := lobbyHeartbeat
	if room.Playing {
		every = max(2*control.Interval, room.Period*5/2)
	}
	// One more is due after the last with news, to say that it no longer holds.
	due = hasNews(h) || hasNews(&member.sent) || now-member.sentAt >= every
	if due {
		member.trimSums(h, room.InCharge(to))
		member.sent, member.sentAt = *h, now
	}
	return due
}

// trimSums leaves a heartbeat no more checksums than the member needs. Only the one in charge judges them, and
// all of them in every heartbeat would fill a thin line for as long as a match waits for its slowest player.
func (m *Member) trimSums(h *control.Heartbeat, inCharge bool) {
	m.endings++
	if !sameEnding(h, &m.sent) {
		m.endings = 0
	}
	if !inCharge {
		h.Sums = nil
	} else if m.endings >= firstWithSums && m.endings%sumsEvery != 0 {
		h.Sums = h.Sums[:1]
	}
}

// sameEnding reports whether two heartbeats give the same final checksum under the same roster.
func sameEnding(a, b *control.Heartbeat) bool {
	return len(a.Sums) > 0 && len(b.Sums) > 0 && a.Sums[0] == b.Sums[0] && a.Version == b.Version
}

func hasNews(h *control.Heartbeat) bool {
	return h.Deaf || h.Contested || h.Successor != wire.Node || h.Leaving || h.Deposed || h.Unfit || h.Hostless || h.Ready || h.Done
}
