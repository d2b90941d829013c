package match

import (
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

// phase is where this member stands. Only the functions of this file change it.
//
//	joining → lobby → starting → running
//	            ↑________|__________|        and from any of them → ended
type phase uint8

const (
	joining  phase = iota // no host has welcomed us yet, so there is no roster
	lobby                 // the room is between matches, or its games are loading
	starting              // there is a session, which waits for the countdown or for a state
	running               // the game has to keep calling Advance
	ended                 // we are out of the room, or never got in
)

// becomeMember follows our first roster.
func (m *Match) becomeMember() {
	m.phase, m.joiner = lobby, nil
	m.view.ShowSeats(m.room.Self.Seats)
	if m.player.Delay > 0 {
		m.delayed = game.NewDelayLine(m.now, m.player.Delay, m.room.Roster, m.events.Take())
		m.nextPlay = m.now
	}
}

// becomeStarting joins the roster's match: from frame 0 if we saw it start, and otherwise from a state.
func (m *Match) becomeStarting(sawStart bool) {
	room := &m.room
	config := rollback.Config{
		Rules: room.Rules.Rules, Self: int(room.Self.ID), Seed: room.Seed, Settings: room.Settings, Predict: m.player.Predict, Merge: m.player.Merge,
		RunAhead: m.player.RunAhead,
		View:     room.View(room.Self.ID), TickOnly: room.Rules.NoRollback, Spectate: room.Self.Spectator,
	}
	config.InputDelay, config.AutoInputDelay = m.delayBounds()
	var session *rollback.Session
	config.Send = func(peer int, packet []byte) {
		if session == m.session { // a spectator may still be playing out an earlier one
			m.links.SendInputs(m.now, wire.ID(peer), packet)
		}
	}
	config.SendAll = func(peers []int, packet []byte) {
		if session == m.session {
			m.links.MulticastInputs(m.now, peers, packet)
		}
	}
	config.HasRoom = func(peer int) bool { return session == m.session && m.links.HasRoom(m.now, wire.ID(peer)) }
	config.SendPaced = func(peer int, packet []byte) { m.links.SendChunk(m.now, wire.ID(peer), packet) }
	session, err := rollback.New(config)
	if err != nil {
		m.log.Error("cannot start the match", "error", err)
		m.quit(roster.Why{Reason: event.Broken})
		return
	}
	m.phase, m.session = starting, session
	m.monitor.GameReady(m.now)
	if !room.Self.Present && !sawStart {
		m.repairer.Unload()
	}
}

// becomeRunning follows the session's first tick.
func (m *Match) becomeRunning() {
	m.phase = running
	m.monitor.GameStarted(m.now)
	m.events.Add(event.Event{Type: event.Started}.About(-1))
}

// becomeLobby follows the end of the match that old was in, or of its loading.
func (m *Match) becomeLobby(old *roster.Roster) {
	m.view.CloseMatch(old, &m.room, m.session)
	m.phase, m.session = lobby, nil
	m.uploads.Clear()
	m.repairer.Clear()
	m.leader.MatchEnded()
	for other := range m.room.Others() {
		if other.Present {
			m.monitor.Member(other.ID).Excuse(m.now)
		}
	}
}

// becomeEnded takes us out of the room.
func (m *Match) becomeEnded(why roster.Why) {
	if m.phase == ended {
		return
	}
	m.phase, m.why = ended, why.Clipped()
	m.uploads.Clear()
	m.repairer.Clear()
	m.mailbox.Close()
	m.entry.Revision++
	m.events.Add(event.Event{Type: event.Dismissed, Reason: m.why.Reason, Text: m.why.Text}.About(-1))
	m.log.Info("the match has ended for this peer", "reason", m.why.Reason)
}

// failJoin ends a join, unless err is nil.
func (m *Match) failJoin(err error) {
	if err != nil {
		m.phase, m.joinErr = ended, err
	}
}

// quit tells the others that we are going, and ends.
func (m *Match) quit(why roster.Why) {
	for other := range m.room.Others() {
		// A member that is behind may not know the others, and would think itself alone.
		if snapshot := m.room.Log.FinalSnapshot(other.ID); snapshot != nil && m.links.Connected(other.ID) {
			m.out.Streams.Post(other.ID, m.out.Wrap(control.Raft, snapshot))
			m.out.Post(other.ID, control.Message{Bye: true})
		} else {
			m.out.SendLast(m.now, other.ID, control.Message{Bye: true})
		}
	}
	m.becomeEnded(why)
}

// Leave tells the others that we are going, and passes on the lead if we have it.
func (m *Match) Leave(now time.Duration) {
	m.now = now
	why := roster.Why{Reason: roster.Quit}
	switch m.phase {
	case ended:
	case joining:
		for _, id := range m.joiner.Tried() {
			m.out.Post(id, control.Message{Bye: true})
		}
		m.becomeEnded(why)
	default:
		if m.room.Log.Leads() {
			m.leader.HandOver(now)
		}
		m.quit(why)
	}
}

// Seated reports whether we have been let in, or why we never will be.
func (m *Match) Seated() (bool, error) { return m.room.Roster != nil, m.joinErr }

// Ended returns why we are out of the room, or nil.
func (m *Match) Ended() *roster.Why {
	if m.phase != ended {
		return nil
	}
	return &m.why
}
