package match

import (
	"encoding/binary"
	"time"

	"github.com/tandem/tandem/internal/roster"
)

const maxFinish = 1 << 29

// life is the host's memory for moving the room through its round.
type life struct {
	starting bool          // it has proposed to leave the lobby
	done     time.Duration // since when all present members have been at the end; 0 if not
}

// loading reports whether our game has yet to say that it has loaded the match.
func (m *Match) loading() bool {
	r := m.roster
	return r.Rules.Ready && (r.Loading || r.Playing) && !m.wish.Loaded
}

// overdue reports whether a member, met at the given time, has been loading for too long.
func (m *Match) overdue(member *roster.Member, met time.Duration) bool {
	r := m.roster
	return (r.Loading || r.Playing) && !member.Spectator && !r.HasLoaded(member) && m.now-max(met, m.wish.since) >= r.Rules.LoadTimeout
}

// watchLoading holds the host, whom nobody else judges, to the same limit as its guests.
func (m *Match) watchLoading() {
	if r := m.roster; !r.Loading && !r.Playing {
		m.wish.since = m.now
	} else if m.hosting() && m.loading() && m.overdue(&m.self, 0) {
		m.handOver()
		m.quit(roster.Why{Reason: roster.TimedOut})
	}
}

// progress moves the room on from lobby to loading to playing, and back.
func (m *Match) progress() bool {
	switch r := m.roster; {
	case r.Playing:
		return m.finish()
	case r.Loading && !r.HasEnoughPlayers():
		return m.propose(roster.Command{End: &roster.End{}})
	case !r.HasEnoughPlayers():
		return false
	case r.Rules.Ready && !r.Loading:
		m.office.life.starting = allReady(r) && !m.anyUnready() && m.proposeSettings() && m.propose(roster.Command{Load: new(m.seed())})
		return m.office.life.starting
	}
	for i, member := range m.roster.Members {
		if member.Present && !m.roster.HasLoaded(&m.roster.Members[i]) {
			return false
		}
	}
	m.office.life.starting = m.proposeSettings() && m.propose(roster.Command{Start: &roster.Start{Served: m.mustServe(), Seed: m.seed()}})
	return m.office.life.starting
}

func allReady(r *roster.Roster) bool {
	free := r.Free()
	for seat, p := range r.Profiles {
		if !p.Ready && !free.Has(seat) {
			return false
		}
	}
	return true
}

func (m *Match) seed() uint64 {
	var b [8]byte
	m.random(b[:])
	return binary.BigEndian.Uint64(b[:])
}
