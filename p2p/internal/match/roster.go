package match

import (
	"cmp"
	"encoding/binary"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/admission"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/event"
)

func (m *Match) logConfig() roster.Config {
	send := func(to wire.ID, body []byte) {
		if m.room.Other(to) != nil {
			m.out.SendRaft(m.now, to, body)
		}
	}
	return roster.Config{Self: m.net.Self, Send: send, Changed: func(r *roster.Roster) { m.adopt(r, wire.Node) }}
}

// found begins a log of our own.
func (m *Match) found(r *roster.Roster) error {
	log, err := roster.Found(m.logConfig(), r)
	if err == nil {
		m.useLog(log, wire.Node)
	}
	return err
}

// refound goes on under a new log, with the members on our side, when the old one has no majority.
func (m *Match) refound() {
	m.log.Info("no majority is left; founding a new log")
	lineage := binary.BigEndian.Uint32(m.random(4)) | 1
	if err := m.found(m.room.Refound(m.election.Refounding(m.now, lineage))); err != nil {
		m.log.Error("cannot found a log", "error", err)
		m.quit(roster.Why{Reason: event.Broken})
		return
	}
	m.welcomer.SetFounder(true)
	for other := range m.room.Others() {
		m.monitor.Member(other.ID).Excuse(m.now)
	}
	m.lead()
}

// strand leaves a room in which nobody that we can reach will found a log.
func (m *Match) strand() {
	why := roster.Why{Reason: event.Stranded}
	if offence := m.offences.Shunned(m.room.Host); offence != nil {
		why = roster.Why{Reason: event.Broken, Text: offence.Text}
	}
	m.quit(why)
}

// followFounder joins the new log of a member on our side. If that is our own leader, the old log is over
// whether or not we feel hostless: its inputs still reach us, and name no lineage.
func (m *Match) followFounder(founder wire.ID, w control.Welcome) {
	if !m.monitor.Hostless(m.now) && founder != m.room.Log.Leader() {
		return
	}
	log, err := roster.Restore(m.logConfig(), w.Log)
	if err != nil {
		m.malformed++
		return
	}
	// A founder that is far behind may not know of all our seats. One that is ahead may know of more.
	r := log.Roster()
	if self := r.Member(m.net.Self); r.Host != founder || self == nil || m.room.Self.Seats&^self.Seats != 0 || m.room.Parted(r) {
		return
	}
	m.useLog(log, wire.Node)
	if m.session != nil && !m.room.Self.Present {
		m.repairer.Unload()
	}
}

// enter takes the welcome that ends a join.
func (m *Match) enter(host wire.ID, w control.Welcome) error {
	log, err := roster.Restore(m.logConfig(), w.Log)
	if err != nil {
		return err
	}
	r := log.Roster()
	self := r.Member(m.net.Self)
	lacksPepper := r.Rules.Open() && !m.player.Spectate && len(w.Pepper) != admission.PepperSize
	if r.Member(host) == nil || self == nil || self.Seats.Len() != len(m.player.Players) || lacksPepper {
		return roster.ErrImpossible
	}
	for _, id := range m.joiner.Tried() {
		if id != host {
			m.out.Streams.Hangup(id)
		}
		if r.Member(id) == nil {
			m.net.Router.Remove(id)
		}
	}
	m.entry.Pepper = w.Pepper
	m.acceptKeys(host, w.Keys, r)
	m.useLog(log, host)
	return nil
}

// useLog makes a log ours, in place of any other. via is the host whose stream has just brought it to a joiner.
func (m *Match) useLog(log *roster.Log, via wire.ID) {
	m.room.Log = log
	m.welcomer.SetFounder(false)
	m.leader.NewLog()
	m.own.NewLog()
	m.monitor.NewLog(m.now)
	m.gate.NewLog()
	m.resendToHost() // the same host may have had it all under the last lineage, and ignored it
	m.adopt(log.Roster(), via)
}

// adopt passes a new roster to the parts. It runs inside the log's calls, and must not make one.
func (m *Match) adopt(r *roster.Roster, via wire.ID) {
	room := &m.room
	old, self := room.Roster, r.Member(m.net.Self)
	switch {
	case m.phase == ended:
		return
	case self == nil:
		m.becomeEnded(r.WhyGone(m.net.Self))
		return
	case old != nil && (r.Rules != old.Rules || room.Self.Seats&^self.Seats != 0 || self.Spectator != room.Self.Spectator):
		m.quit(roster.Why{Reason: event.Broken})
		return
	}
	room.Adopt(r, self)
	m.out.Lineage = r.Lineage
	m.announcer.Announce(old, r)
	m.followMembers(old, via)
	if old == nil || old.Host != r.Host {
		m.resendToHost()
		if !room.Hosting() {
			m.uploads.DropJoiners()
		}
		if m.net.Router != nil {
			m.net.Router.SetHost(m.now, r.Host)
		}
	}
	if old != nil && (old.Host != r.Host || old.ServesEntities() != r.ServesEntities()) {
		m.meter.Restart()
	}
	m.mailbox.Follow()
	m.entry.Follow(m.now, old)
	m.own.Follow(m.now, old)
	m.removals.Review()
	switch {
	case old == nil:
		m.becomeMember()
	case old.Round != r.Round || old.Playing && (!r.Playing || old.Seed != r.Seed):
		m.becomeLobby(old)
	}
	if r.Playing && m.phase == lobby {
		m.becomeStarting(old != nil && !old.Playing && old.Round == r.Round)
	} else if r.Playing {
		m.followMatch(old)
	}
}

// followMatch gives the session a change of the roster.
func (m *Match) followMatch(old *roster.Roster) {
	room := &m.room
	view := room.View(room.Self.ID)
	// Our frames all stand only if we had a say in each barrier, or are short of it.
	wentAbsent := room.Self.Incarnation != old.Member(room.Self.ID).Incarnation
	overshot := old.Barrier != room.Barrier && !room.Self.Present && m.session.Settled() > room.BarrierFrame
	lostDonor := !m.session.Loaded() && old.Host != room.Host
	if (wentAbsent || overshot) && !m.repairer.Resume(m.now, old, view) || lostDonor {
		m.repairer.Unload()
	}
	if err := m.session.SetView(view); err != nil {
		m.quit(roster.Why{Reason: event.Broken})
	}
	if !m.leader.Barrier.Unanswered() {
		m.session.Thaw()
	}
	m.repairer.Follow(m.now, old)
}

// followMembers tells the parts who has left since old, and who has come.
func (m *Match) followMembers(old *roster.Roster, via wire.ID) {
	for _, was := range cmp.Or(old, m.room.Roster).Members {
		if member := m.room.Member(was.ID); was.ID != m.net.Self && (member == nil || member.Identity != was.Identity) {
			m.forget(was.ID)
		}
	}
	// A part may look at any member, so all are known before the first is met.
	var arrived []*roster.Member
	for other := range m.room.Others() {
		if m.monitor.Follow(m.now, other) {
			m.links.Add(m.now, other)
			m.mailbox.Add(other.ID)
			arrived = append(arrived, other)
		}
	}
	for _, member := range arrived {
		m.meet(member, via)
	}
}

// forget drops a member that has left the roster. The host tells it so, unless it has quit.
func (m *Match) forget(id wire.ID) {
	room := &m.room
	// The founder of a new log tells only the dead. The others may be playing on by themselves.
	if why := room.WhyGone(id); room.Hosting() && why.Reason != roster.Quit && (room.Ballot != roster.Ballot{} || m.monitor.Dead(id)) {
		m.out.SendLast(m.now, id, control.Message{Out: new(why)})
	}
	m.links.Remove(id)
	m.monitor.Forget(id)
	m.offences.Forget(id)
	m.grants.Forget(id)
	m.welcomer.Forget(id)
	m.leader.Topology.Forget(id)
	m.mailbox.Forget(id)
}

// meet connects to a new member, or takes over the stream that it has opened as a caller.
func (m *Match) meet(member *roster.Member, via wire.ID) {
	switch caller := m.gate.Take(member.ID); {
	case member.ID == via:
		m.mailbox.Confirm(member, member.Space)
		m.opened(member.ID)
	case caller == nil:
		if m.links.Needed(m.now, member) {
			m.links.Dial(m.now, member)
		}
	case caller.Identity != member.Identity:
		m.out.Streams.Hangup(member.ID)
	default:
		m.opened(member.ID)
		if caller.Keys != nil {
			m.acceptKeys(member.ID, caller.Keys, m.room.Roster)
		}
		m.welcomer.Owe(member.ID, caller.Hello != nil)
		if caller.Space != 0 {
			m.mailbox.Confirm(member, caller.Space)
		}
	}
}
