package match

import (
	"encoding/binary"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// minTurn lets a candidate's packets be lost twice on a short link.
	minTurn = 200 * time.Millisecond
	// listenFor is how long lost members pulse to each other before one of them founds
	// a match, so that it knows its side.
	listenFor = 400 * time.Millisecond
	// electionTime is allowed beyond a short timeout where an election may yet succeed.
	electionTime = 3 * time.Second
	// founderTurn is how long each lower peer on our side is given to found the match.
	founderTurn = time.Second
	// rescueTime is how long a member with no state waits for a founder.
	rescueTime = 5 * time.Second
)

// watchLeader seeks a new leader when the old is gone, and a new log if there can be none.
func (m *Match) watchLeader() {
	v := &m.vitals
	if m.leading() {
		// The majority that makes us so may be as old as electAfter.
		if v.led = m.now; m.fit() {
			v.governed = max(v.governed, m.now-m.electAfter())
		}
	}
	if !m.lost() {
		v.doubted = 0
		return
	}
	if v.doubted == 0 {
		v.doubted = m.now
	}
	if m.doubts() {
		m.book.Campaign(m.now, v.doubted, m.turn(), m.dead)
	}
	m.considerFounding()
}

func (m *Match) dead(id wire.ID) bool {
	o := m.other(id)
	return o != nil && o.dead() || o == nil && id != m.net.Self
}

// turn is how long each candidate has. The members should roughly agree on it.
func (m *Match) turn() time.Duration {
	turn := minTurn
	for _, o := range m.others {
		if o.Present {
			turn = max(turn, 3*m.net.Router.Link(m.now, o.ID).RTT)
		}
	}
	return min(turn, electionTime/2)
}

// hopeless reports whether so many voters are dead for certain that the log is too.
func (m *Match) hopeless() bool {
	return !m.book.Majority(func(id wire.ID) bool { return !m.dead(id) })
}

// able reports whether we could found a match.
func (m *Match) able() bool {
	return !m.self.Spectator && m.active() && (m.session == nil || m.session.Loaded())
}

// onOurSide reports whether o is in reach and, like us, without a host.
func (m *Match) onOurSide(o *other) bool {
	return !o.dead() && m.now-o.heard < time.Second && m.now-o.pulsedAt < time.Second && o.latest.Lost
}

func (m *Match) considerFounding() {
	alone, lower := true, 0
	for _, o := range m.others {
		alone = alone && (o.dead() || o.Spectator)
		if m.onOurSide(o) && o.latest.Able && o.Peer < m.self.Peer {
			lower++
		}
	}
	lostFor, overdue := m.now-m.vitals.doubted, m.ungoverned()-m.timeout()
	switch {
	case m.hopeless() && alone:
		overdue = lostFor
	case m.hopeless():
		overdue = lostFor - m.electAfter() - listenFor
	case m.book.Majority(m.reachable):
		overdue = min(overdue, lostFor-electionTime)
	default:
		overdue = min(overdue, lostFor-listenFor)
	}
	switch {
	case m.able() && overdue >= time.Duration(lower)*founderTurn:
		m.refound()
	case m.active() && overdue >= rescueTime:
		why := roster.Why{Reason: Stranded}
		if host := m.other(m.roster.Host); host != nil && host.shunned() {
			why = roster.Why{Reason: Broken, Text: host.offence.Text}
		}
		m.quit(why)
	}
}

// refound goes on, with those on our side, as a new match from our own frames.
func (m *Match) refound() {
	var lineage [4]byte
	m.random(lineage[:])
	f := roster.Refounding{Lineage: binary.BigEndian.Uint32(lineage[:]) | 1, Founder: m.net.Self}
	if m.session != nil {
		f.Frame = m.session.Settled()
	}
	for _, o := range m.others {
		switch {
		case o.gone != nil:
			f.Left = append(f.Left, roster.Leaver{ID: o.ID, Why: *o.gone})
		case o.restarted || o.Spectator:
		case m.onOurSide(o) && (o.Peer > m.self.Peer || !o.latest.Able):
			f.Version = max(f.Version, o.latest.Version)
		default:
			f.Left = append(f.Left, roster.Leaver{ID: o.ID, Why: roster.Why{Reason: roster.TimedOut}})
		}
	}
	m.log.Info("no majority is left; founding a new log")
	if err := m.found(m.roster.Refound(f)); err != nil {
		m.log.Error("cannot found a log", "error", err)
		m.quit(roster.Why{Reason: Broken})
		return
	}
	m.office.founder = true
	for _, o := range m.others {
		o.since = m.now
	}
	m.govern()
}

// followFounder joins the new log of a member on our side. If that is our own leader, the old log is
// over whether or not we feel lost: its inputs still reach us, and name no lineage.
func (m *Match) followFounder(o *other, w welcome) {
	if !m.lost() && o.ID != m.book.Leader() {
		return
	}
	book, err := roster.Restore(m.logConfig(), w.Log)
	if err != nil {
		m.malformed++
		return
	}
	// A founder that is far behind may not know of all our seats.
	if r := book.Roster(); r.Host == o.ID && r.Member(m.net.Self) != nil && r.Member(m.net.Self).Seats == m.self.Seats && !m.roster.Parted(r) {
		if m.open(book); m.session != nil && !m.self.Present {
			m.unload()
		}
	}
}
