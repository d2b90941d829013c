package match

import (
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

// maxAwait is how long the match waits for a living member to load a state.
const maxAwait = 2 * time.Minute

// office is what a leader has in hand, for one term.
type office struct {
	term    uint64
	founder bool
	since   time.Duration // we have led a majority without a break from here on
	pending uint64        // the index of the command that must be applied before the next
	attempt int
	seal    *sealing
	poll    *polling
	life    life
	grants  grants // to ourselves
	topology
}

// govern does a leader's work, one command at a time. It is harmless on the others.
func (m *Match) govern() {
	if m.roster == nil || m.ended != nil {
		return
	}
	m.reviewOffenders()
	if term := m.book.Term(); term != m.office.term {
		m.office = office{term: term, founder: m.office.founder, since: m.now, grants: noGrants}
		for _, o := range m.others {
			o.grants = noGrants
		}
	}
	if !m.book.Leads() || !m.leading() {
		m.office.since = m.now
	}
	if m.book.Leads() && m.hosting() {
		m.grantUpdates()
	}
	for more := true; more; {
		more = m.book.Leads() && m.leading() && m.ended == nil && m.act()
	}
	if m.session != nil && m.hosting() {
		m.session.Hold(m.mustHold())
	}
	if m.hosting() {
		m.sendWelcomes()
	}
}

// act takes the most pressing step, and reports whether there may be another.
func (m *Match) act() bool {
	o := &m.office
	if !m.book.Applied(o.pending) {
		return false
	}
	if o.pending != 0 && m.session != nil {
		m.session.Release()
	}
	o.pending = 0
	switch {
	case !m.fit():
		o.seal = nil
		return !m.handOver() && m.admit()
	case o.seal != nil:
		return m.collect()
	case m.roster.Ballot.Before(m.promise) || m.roster.Ballot.Term != o.term:
		m.openSeal()
		return true
	case !m.active():
		return m.admit()
	}
	return m.dropSilent() || m.proposeBan() || m.admit() || m.judge() || m.seatReady() || m.grantFinish() || m.grantSeat() ||
		m.progress() || m.chooseTopology() || m.rank() || m.replaceKey() || m.grantHold()
}

func (m *Match) propose(c roster.Command) bool {
	index, err := m.book.Propose(c)
	if err != nil {
		m.log.Debug("a proposal was refused", "error", err)
		if m.session != nil {
			m.session.Release()
		}
		return false
	}
	m.office.pending = index
	return true
}

// mustHold reports whether the host has to stop the match.
func (m *Match) mustHold() bool {
	if !m.book.Leads() || !m.leading() || m.roster.Ballot.Term != m.office.term {
		return true
	}
	wait := m.roster.Rules.Wait
	for _, o := range m.others {
		switch {
		case o.Present && wait && m.silence(o) >= m.electAfter():
			return true
		case o.Awaited && m.now-o.absentAt < maxAwait && (wait || o.restarted || m.now-max(o.heard, o.since) < 3*m.electAfter()):
			return true
		}
	}
	return false
}

// verdict returns the members that the match has to go on without.
func (m *Match) verdict() (d roster.Drop) {
	for _, o := range m.others {
		switch silence := m.silence(o); {
		case m.removal(o.Identity) != nil:
			d.Left = append(d.Left, roster.Leaver{ID: o.ID, Why: m.removal(o.Identity).why()})
		case o.gone != nil:
			d.Left = append(d.Left, roster.Leaver{ID: o.ID, Why: *o.gone})
		case m.convicted(o):
			d.Left = append(d.Left, roster.Leaver{ID: o.ID, Why: roster.Why{Reason: roster.Misbehaved, Text: "most of the other players have reported it"}})
		case silence >= m.timeout() || m.overdue(&o.Member, o.met):
			d.Left = append(d.Left, roster.Leaver{ID: o.ID, Why: roster.Why{Reason: roster.TimedOut}})
		case o.Present && m.roster.Playing && (o.restarted || m.lapsed(o) || m.session.lost(o)):
			d.Absent = append(d.Absent, o.ID)
		}
	}
	return d
}

// lapsed reports whether a present member has been silent for too long, by no fault of ours.
func (m *Match) lapsed(o *other) bool {
	if m.silence(o) < m.patience() {
		return false
	}
	// The others send their inputs to the host, so a new leader knows only of its silence.
	if o.ID != m.roster.Host && m.now-m.office.since < m.patience() {
		return false
	}
	// If we are going deaf, one member's silence merely ripens first.
	return m.book.Majority(func(id wire.ID) bool {
		voter := m.other(id)
		return id == m.net.Self || voter != nil && m.now-voter.heard < m.electAfter()/2
	})
}

func (m *Match) dropSilent() bool {
	d := m.verdict()
	if d.Absent == nil && d.Left == nil {
		return false
	}
	players := false
	for _, o := range m.others {
		if m.roster.Playing && names(d, o.ID) && !o.Spectator {
			if players = true; o.Present && !m.servesAll() {
				m.openSeal()
				return true
			}
		}
	}
	if players {
		d.Frame = m.session.Reserve()
	}
	return m.propose(roster.Command{Drop: new(d)})
}

// servesAll reports whether the host rules on every frame that it has yet to settle.
func (m *Match) servesAll() bool {
	eras := m.roster.Eras
	for i, era := range eras {
		if !era.Served && (i == len(eras)-1 || eras[i+1].From > m.session.Settled()) {
			return false
		}
	}
	return true
}

// seatReady makes a member present that has caught up or, between matches, is in reach.
func (m *Match) seatReady() bool {
	if !m.self.Present && !m.roster.Playing {
		return m.propose(roster.Command{Seat: &roster.Seat{ID: m.self.ID, Incarnation: m.self.Incarnation}})
	}
	for _, o := range m.others {
		switch p := m.says(o); {
		case o.Present || o.Spectator || o.dead():
		case !m.roster.Playing && !m.roster.Loading && m.now-o.heard < pulseLife:
			return m.propose(roster.Command{Seat: &roster.Seat{ID: o.ID, Incarnation: o.Incarnation}})
		case m.roster.Playing && p.Ready && p.Active && !p.Deaf && p.Incarnation == o.Incarnation && p.Barrier == m.roster.Barrier:
			return m.propose(roster.Command{Seat: &roster.Seat{ID: o.ID, Incarnation: o.Incarnation, Frame: m.session.Reserve()}})
		}
	}
	return false
}

func (m *Match) replaceKey() bool { return m.listing.lost(m.now) && m.propose(m.rekey()) }

func (m *Match) rekey() roster.Command { return roster.Command{Rekey: new(m.newKey(m.roster.Rules))} }
