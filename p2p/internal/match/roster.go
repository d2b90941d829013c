package match

import (
	"slices"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/lockstep"
)

func (m *Match) logConfig() authority.Config {
	return authority.Config{Self: m.net.Self, Send: m.sendRaft, Changed: m.adopt}
}

// found begins a log of our own.
func (m *Match) found(r *authority.Roster) error {
	book, err := authority.Found(m.logConfig(), r)
	if err == nil {
		m.open(book)
	}
	return err
}

// open makes a log ours, in place of any other.
func (m *Match) open(book *authority.Log) {
	m.book, m.office, m.promise = book, office{}, authority.Ballot{}
	m.vitals.led, m.vitals.governed = m.now, m.now
	for _, o := range m.others {
		o.pulsedAt, o.confirmed = longAgo, false
	}
	m.adopt(book.Roster())
}

// adopt follows the roster. It runs inside the log's calls, and must not make one.
func (m *Match) adopt(r *authority.Roster) {
	old := m.roster
	self := r.Member(m.net.Self)
	switch {
	case m.ended != nil:
		return
	case self == nil:
		m.end(r.WhyGone(m.net.Self))
		return
	case old != nil && (r.Rules != old.Rules || self.Seats != m.self.Seats || old.Playing && !r.Playing):
		m.quit(authority.Why{Reason: Broken})
		return
	}
	was := m.self
	m.roster, m.self = r, *self
	m.announce(old, r)
	m.updateOthers()
	if old == nil || old.Host != r.Host {
		if m.told = (links{}); !m.hosting() {
			m.outbound = nil
		}
		if m.net.Router != nil {
			m.net.Router.SetHost(m.now, r.Host)
		}
	}
	m.relist(old)
	if r.Playing {
		m.updateSession(old, was)
	}
}

func (m *Match) updateSession(old *authority.Roster, was authority.Member) {
	r := m.roster
	view := r.View(m.net.Self)
	if m.session == nil {
		m.startSession(view)
		return
	}
	// Our frames stand only if we had a say in each seal, or are short of it.
	sealed := old.Sealed != r.Sealed && !m.self.Present
	if m.self.Stint != was.Stint || sealed && m.session.Settled() > r.SealFrame || !m.session.Loaded() && old.Host != r.Host {
		m.unload()
	}
	if err := m.session.SetView(view); err != nil {
		m.quit(authority.Why{Reason: Broken})
	}
	if !r.Ballot.Before(m.promise) {
		m.session.Thaw()
	}
}

func (m *Match) startSession(view lockstep.View) {
	rules := m.roster.Rules
	config := lockstep.Config{
		Rules: rules.Rules, View: &view, Self: int(m.net.Self), Delay: rules.InputDelay,
		Predict: m.player.Predict, Merge: m.player.Merge, Send: m.sendInputs,
	}
	if config.Delay == authority.AutoDelay {
		config.Delay, config.AutoDelay = 2, true
	}
	session, err := lockstep.New(config)
	if err != nil {
		m.log.Error("cannot start the match", "error", err)
		m.quit(authority.Why{Reason: Broken})
		return
	}
	m.session, m.vitals.advanced, m.vitals.activeSince = session, m.now, m.now
	if !m.self.Present {
		m.unload()
	}
}

func (m *Match) sendInputs(peer int, packet []byte) {
	if o := m.other(wire.ID(peer)); o != nil {
		o.sentAt = m.now
		m.net.Router.Send(m.now, o.ID, inputChannel, packet)
	}
}

// announce tells the game how the roster has changed.
func (m *Match) announce(old, r *authority.Roster) {
	if old == nil {
		for _, member := range r.Members {
			m.events.member(Event{Type: Joined}, member)
		}
		return
	}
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
		case was.Present && !member.Present && (r.Lineage == old.Lineage || m.restarting(member.ID)):
			m.events.member(Event{Type: Absent}, member)
			m.events.absent = append(m.events.absent, member.Peer)
		case member.Present && at >= 0:
			m.events.member(Event{Type: Returned}, member)
			m.events.absent = slices.Delete(m.events.absent, at, at+1)
		}
	}
	if r.Lineage != old.Lineage && r.Split {
		m.events.add(Event{Type: Split}.about(-1))
	}
	if host := r.Member(r.Host).Peer; host != old.Member(old.Host).Peer {
		m.events.add(Event{Type: HostChanged}.about(host))
		m.log.Info("the host has changed", "peer", host)
	}
	if old.Playing && old.Served() != r.Served() {
		m.events.add(Event{Type: TopologyChanged, Topology: topologyName(r.Served())}.about(-1))
	}
}

func (m *Match) restarting(id wire.ID) bool {
	o := m.other(id)
	return o != nil && o.restarted
}
