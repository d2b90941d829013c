package match

import (
	"slices"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

func (m *Match) logConfig() roster.Config {
	return roster.Config{Self: m.net.Self, Send: m.sendRaft, Changed: m.adopt}
}

// found begins a log of our own.
func (m *Match) found(r *roster.Roster) error {
	book, err := roster.Found(m.logConfig(), r)
	if err == nil {
		m.open(book)
	}
	return err
}

// open makes a log ours, in place of any other.
func (m *Match) open(book *roster.Log) {
	m.book, m.office, m.promise = book, office{}, roster.Ballot{}
	m.wish.ordered = 0
	m.vitals.led, m.vitals.governed = m.now, m.now
	for _, o := range m.others {
		o.pulsedAt, o.confirmed = longAgo, false
	}
	for _, c := range m.callers {
		c.proposed = 0 // an index of the old log, which this one may never reach
	}
	m.adopt(book.Roster())
}

// adopt follows the roster. It runs inside the log's calls, and must not make one.
func (m *Match) adopt(r *roster.Roster) {
	old := m.roster
	self := r.Member(m.net.Self)
	switch {
	case m.ended != nil:
		return
	case self == nil:
		m.end(r.WhyGone(m.net.Self))
		return
	case old != nil && (r.Rules != old.Rules || m.self.Seats&^self.Seats != 0 || self.Spectator != m.self.Spectator):
		m.quit(roster.Why{Reason: Broken})
		return
	}
	was := m.self
	m.roster, m.self, m.period = r, *self, r.Rules.Period()
	m.announce(old, r)
	m.updateOthers()
	if old == nil || old.Host != r.Host {
		if m.told, m.wish.told = (links{}), false; !m.hosting() {
			m.outbound = slices.DeleteFunc(m.outbound, func(out *outbound) bool { return !out.want.Mend })
		}
		if m.forgetReports(); m.net.Router != nil {
			m.net.Router.SetHost(m.now, r.Host)
		}
	}
	m.relist(old)
	if old != nil && (old.Round != r.Round || old.Playing && (!r.Playing || old.Seed != r.Seed)) {
		m.closeRound(old)
	}
	if old == nil {
		m.showSeats()
	}
	m.reviewWish(old, was)
	m.reviewRemovals()
	if old == nil && m.player.Delay > 0 {
		m.delayed = newDelayLine(m.now, m.player.Delay, r, m.events.take())
		m.nextPlay = m.now
	}
	if r.Playing {
		m.updateSession(old, was)
	}
}

func (m *Match) updateSession(old *roster.Roster, was roster.Member) {
	r := m.roster
	view := r.View(m.net.Self)
	if m.session == nil {
		m.startSession(view, old != nil && !old.Playing && old.Round == r.Round)
		return
	}
	// Our frames stand only if we had a say in each barrier, or are short of it.
	sealed := old.Barrier != r.Barrier && !m.self.Present
	if m.self.Incarnation != was.Incarnation || sealed && m.session.Settled() > r.BarrierFrame || !m.session.Loaded() && old.Host != r.Host {
		m.unload()
	}
	if err := m.session.SetView(view); err != nil {
		m.quit(roster.Why{Reason: Broken})
	}
	if !r.Ballot.Before(m.promise) {
		m.session.Thaw()
	}
	m.followVerdict(old, was)
}

// Leader is the member whose log we follow, or wire.Node.
func (m *Match) Leader() wire.ID { return m.book.Leader() }
