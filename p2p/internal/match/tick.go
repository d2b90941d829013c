package match

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/liveness"
)

// Deadline is when Tick next has work to do.
func (m *Match) Deadline() time.Duration {
	if m.phase == ended || m.net.Router == nil {
		return clock.Never
	}
	return min(m.nextWatch, m.links.RepeatAt(), m.nextPlay, m.meter.Deadline(), m.uploads.Deadline(), m.repairer.Download.Deadline())
}

// Tick does what has fallen due.
func (m *Match) Tick(now time.Duration) {
	if now < m.Deadline() {
		return
	}
	m.now = now
	if now >= m.links.RepeatAt() {
		m.links.RepeatInputs(now, m.session)
	}
	if now >= m.uploads.Deadline() {
		m.uploads.Send(now)
	}
	if d := m.repairer.Download; now >= d.Deadline() {
		m.reject(d.Donor, m.repairer.Unpack(now))
	}
	if now >= m.meter.Deadline() {
		m.meter.Pad(now)
	}
	if now >= m.nextPlay {
		m.playUnattended()
	}
	if now >= m.nextWatch {
		m.nextWatch = now + control.Interval
		m.watch()
	}
}

// watch gives every part its turn.
func (m *Match) watch() {
	now, room := m.now, &m.room
	if m.phase == joining {
		m.failJoin(m.joiner.Tick(now))
		return
	}
	m.gate.Tick(now)
	m.own.Tick(now)
	// Nobody else judges the host, so it holds itself to its guests' limit for loading.
	if room.Hosting() && m.own.Loading() && m.own.LoadsTooLong(now, &room.Self, 0) {
		m.leader.HandOver(now)
		m.quit(roster.Why{Reason: roster.TimedOut})
		return
	}
	switch m.election.Tick(now) {
	case liveness.Found:
		m.refound()
	case liveness.GiveUp:
		m.strand()
	case liveness.Stay:
	}
	if m.phase == ended {
		return
	}
	for other := range room.Others() {
		m.links.Tick(now, other, m.uploads.Serves(other.ID) || m.repairer.Needs(now, other.ID) || m.mailbox.Doubts(other.ID))
	}
	m.sendHeartbeats()
	m.watchUplink()
	m.links.Report(now, m.meter.Uplink)
	m.own.Send()
	if m.entry.Tick(now) {
		m.events.Add(event.Event{Type: event.CodeChanged}.About(-1))
	}
	if m.session != nil {
		m.repairer.Tick(now)
		m.uploads.Tick(now)
	}
	m.lead()
	room.Log.Tick(now)
}

// watchUplink has less sent while our line is overloaded.
func (m *Match) watchUplink() {
	m.meter.Tick(m.now, m.uploads.Deadline() != clock.Never)
	m.links.Overloaded = m.meter.Overloaded(m.now)
	m.net.Router.SetOverloaded(m.links.Overloaded)
	spacing := m.meter.Spacing(m.now)
	m.out.ThinRepeats(m.now, spacing > 0)
	if m.session != nil {
		m.session.SetSpacing(spacing)
		for other := range m.room.Others() {
			m.session.SetFlooded(int(other.ID), m.links.Flooded(m.now, other.ID))
		}
	}
}

// lead does the work of the log's leader and of the host, as far as we are either.
func (m *Match) lead() {
	if m.phase == joining || m.phase == ended {
		return
	}
	m.offences.Review()
	m.leader.Run(m.now)
	if !m.room.Hosting() {
		return
	}
	if err := m.welcomer.Send(m.now); err != nil {
		m.log.Error("cannot take a snapshot of the log", "error", err)
	}
}
