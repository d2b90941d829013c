package match

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/tandem/tandem/internal/roster"
)

const (
	// grantEvery keeps one member's changes of mind from filling the log.
	grantEvery = 50 * time.Millisecond
	maxFinish  = 1 << 29
)

// life is the host's memory for moving the room through its round.
type life struct {
	granted  time.Duration // the host's own last wish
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

// grant proposes the first wish of a member that the roster lacks.
func (m *Match) grant() bool {
	if settings := m.wish.settings; settings != nil && !bytes.Equal(*settings, m.roster.Settings) {
		return m.propose(roster.Command{Settings: settings})
	}
	if m.grantTo(&m.self, &m.wish.wishes, &m.office.life.granted) {
		return true
	}
	for _, o := range m.others {
		if m.now-o.granted >= grantEvery && m.grantTo(&o.Member, &o.wishes, &o.granted) {
			return true
		}
	}
	return false
}

func (m *Match) grantTo(member *roster.Member, w *wishes, granted *time.Duration) bool {
	r := m.roster
	w.ID = member.ID
	steers := r.Playing && !member.Spectator && w.Round == r.Round
	var c roster.Command
	switch {
	case steers && w.Finish != nil && *w.Finish >= 0 && *w.Finish < maxFinish && !r.Finishes(*w.Finish):
		m.openSeal().finish = w.Finish
		return true
	case steers && w.Hold != nil && w.Holds > member.Holds:
		c.Hold = &roster.Hold{ID: member.ID, Number: w.Holds, Hold: *w.Hold}
		if c.Hold.Hold && r.Pause == 0 {
			*granted = m.now
			m.openSeal().hold = c.Hold
			return true
		}
	case r.Changes(w.Update):
		c.Update = new(w.Update)
	case len(w.Add) > 0 && w.Have == member.Seats.Len() && r.Free() != 0 && !r.Loading:
		c.AddSeat = &roster.AddSeat{ID: member.ID, Have: w.Have, Profile: w.Add[0]}
	default:
		return false
	}
	if _, err := r.Apply(c); err != nil {
		m.malformed++
		*w = wishes{Update: roster.Update{Round: -1}}
		return false
	}
	if c.AddSeat != nil && m.session != nil {
		c.AddSeat.Frame = m.session.Reserve()
	}
	*granted = m.now
	return m.propose(c)
}

// progress moves the room on from lobby to loading to playing, and back.
func (m *Match) progress() bool {
	switch r := m.roster; {
	case r.Playing:
		return m.finish()
	case r.Loading && !r.Quorate():
		return m.propose(roster.Command{End: true})
	case !r.Quorate():
		return false
	case r.Rules.Ready && !r.Loading:
		m.office.life.starting = allReady(r) && m.propose(roster.Command{Load: new(m.seed())})
		return m.office.life.starting
	}
	for i, member := range m.roster.Members {
		if member.Present && !m.roster.HasLoaded(&m.roster.Members[i]) {
			return false
		}
	}
	m.office.life.starting = m.propose(roster.Command{Start: &roster.Start{Served: m.mustServe(), Seed: m.seed()}})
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
