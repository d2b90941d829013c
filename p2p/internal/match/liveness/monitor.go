package liveness

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

const (
	// A lobby can afford patience, and must cost next to nothing.
	lobbyHeartbeat, lobbyElectAfter, lobbyTimeout = 250 * time.Millisecond, 2 * time.Second, 5 * time.Second
	// shareTime lets the largest state cross a side-car's pipe. A new host would only start over.
	shareTime = 2 * time.Second
)

// Monitor keeps the signs of life of the other members, of the leader and of our own game.
type Monitor struct {
	room    *roster.Copy
	game    func() game.Status
	members map[wire.ID]*Member

	advanced    time.Duration // our game's last call
	activeSince time.Duration // its first after a long gap
	led         time.Duration // the last sign of a leader with a majority
	hosted      time.Duration // the last of one that was also fit to host
	contested   time.Duration // until when we ask the leader whether it still is
	settled     int           // our session's, when we last looked
}

// NewMonitor returns one that knows no members.
func NewMonitor(room *roster.Copy, status func() game.Status) *Monitor {
	return &Monitor{room: room, game: status, members: map[wire.ID]*Member{}}
}

// Member returns another member's record, or nil.
func (m *Monitor) Member(id wire.ID) *Member { return m.members[id] }

// Follow takes another member's entry in a new roster, and reports whether that member is new.
func (m *Monitor) Follow(now time.Duration, entry *roster.Member) (isNew bool) {
	member := m.members[entry.ID]
	isNew = member == nil
	if isNew {
		member = &Member{
			Met: now, expected: now,
			packet: clock.LongAgo, heard: clock.LongAgo, playing: clock.LongAgo, founded: clock.LongAgo, latestAt: clock.LongAgo, sentAt: clock.LongAgo,
		}
		m.members[entry.ID] = member
	}
	if isNew || member.incarnation != entry.Incarnation {
		member.incarnation, member.AbsentSince = entry.Incarnation, now
	}
	return isNew
}

// Forget drops a member that has left the roster.
func (m *Monitor) Forget(id wire.ID) { delete(m.members, id) }

// NewLog gives a new log's leader a fresh start, and voids what the members have said under the last.
func (m *Monitor) NewLog(now time.Duration) {
	m.led, m.hosted = now, now
	for _, member := range m.members {
		member.latestAt, member.founded = clock.LongAgo, clock.LongAgo
	}
}

// Founded notes a member's welcome to a log of its own. It repeats that for as long as it counts on us.
func (m *Monitor) Founded(now time.Duration, id wire.ID) { m.members[id].founded = now }

// Elsewhere reports whether a member has founded a log that we have not followed. Its inputs are then of another match.
func (m *Monitor) Elsewhere(now time.Duration, id wire.ID) bool {
	return now-m.members[id].founded < m.Timeout()
}

// Heard notes a packet. Only one of inputs shows that its sender's game runs.
func (m *Monitor) Heard(now time.Duration, from wire.ID, inputs bool) {
	member := m.members[from]
	if member == nil {
		return // the packet itself has taken it out of the roster
	}
	member.packet = now
	says := member.Says(now)
	if says.Deaf {
		return
	}
	if now-member.heard >= m.ElectAfter() {
		// The inputs that an outage has held up may be just behind this packet.
		member.playing = max(member.playing, now-m.Timeout()+HeartbeatLife)
	}
	member.heard = now
	if inputs {
		member.playing = now
	}
	if from == m.room.Log.Leader() && !says.Deposed {
		m.led = now
		if !says.Unfit {
			m.hosted = now
		}
	}
}

// noteProgress takes a newly settled frame as proof of a host with a majority, whatever the heartbeats say:
// only such a host moves the horizon. Since that lies some way ahead, the proof may be a little old.
func (m *Monitor) noteProgress(now time.Duration) {
	session := m.game().Session
	if session == nil || !m.room.Self.Present || m.room.Rules.NoRollback {
		return
	}
	if session.Settled() > m.settled {
		m.hosted = max(m.hosted, now-m.ElectAfter())
	}
	m.settled = session.Settled()
}

// Contested notes that another member has claimed the lead, so that the leader is asked about it.
func (m *Monitor) Contested(now time.Duration) { m.contested = now + HeartbeatLife }

// GameAdvanced notes a call of our game's.
func (m *Monitor) GameAdvanced(now time.Duration) {
	if !m.Active(now) {
		m.activeSince = now
	}
	m.advanced = now
}

// GameReady notes that our game has only now had a reason to call.
func (m *Monitor) GameReady(now time.Duration) { m.advanced, m.activeSince = now, now }

// GameStarted notes our first frame, from which the shorter timeouts count.
func (m *Monitor) GameStarted(now time.Duration) {
	m.activeSince = now
	m.led = max(m.led, now)
}

// ElectAfter is the silence after which a member counts as out of reach.
func (m *Monitor) ElectAfter() time.Duration {
	if m.game().Running {
		return max(m.room.Rules.AbsentAfter, 8*m.room.Period)
	}
	return lobbyElectAfter
}

// Timeout is the silence after which a member has left.
func (m *Monitor) Timeout() time.Duration {
	if m.game().Running {
		return max(m.room.Rules.Timeout, m.ElectAfter())
	}
	return max(m.room.Rules.Timeout, lobbyTimeout)
}

// Patience is the silence after which the match goes on without a member.
func (m *Monitor) Patience() time.Duration {
	if m.room.Rules.Wait || !m.game().Running {
		return m.Timeout()
	}
	return m.ElectAfter()
}

// Silence is how long a member has kept us waiting: in a match, for a sign that its game runs.
func (m *Monitor) Silence(now time.Duration, id wire.ID) time.Duration {
	member := m.members[id]
	if !m.room.Playing {
		return member.Unheard(now)
	}
	return now - max(member.playing, member.expected, m.activeSince)
}

// Dead reports whether a voter, which may be ourselves or may have left, will never vote again.
func (m *Monitor) Dead(id wire.ID) bool {
	member := m.members[id]
	return id != m.room.Self.ID && (member == nil || member.Dead())
}

// Restarted reports whether another member's identity has come back as another process.
func (m *Monitor) Restarted(id wire.ID) bool { return m.members[id] != nil && m.members[id].Restarted }

func (m *Monitor) reachable(now time.Duration, id wire.ID) bool {
	return id == m.room.Self.ID || !m.Dead(id) && m.members[id].Unheard(now) < m.ElectAfter()
}

// HearsMajority reports whether a majority has been heard so lately that we cannot be the one going deaf.
func (m *Monitor) HearsMajority(now time.Duration) bool {
	return m.room.Log.Majority(func(id wire.ID) bool {
		voter := m.members[id]
		return id == m.room.Self.ID || voter != nil && voter.HeardWithin(now, m.ElectAfter()/2)
	})
}

// CanHost reports whether another member could take the lead from us just now, given a vote.
func (m *Monitor) CanHost(now time.Duration, id wire.ID) bool {
	entry := m.room.Other(id)
	if entry == nil || !entry.Present || !m.reachable(now, id) {
		return false
	}
	member := m.members[id]
	says := member.Says(now)
	return !says.Leaving && (!m.room.Playing || says.Active || now-member.playing < m.ElectAfter()/2)
}

// Active reports whether our game calls as often as it has to.
func (m *Monitor) Active(now time.Duration) bool {
	return !m.room.Playing || m.game().Loading || now-m.advanced < m.ElectAfter()
}

// Fit reports whether we can do a host's work. A host whose game stops gives way in time for its
// successor to act on that.
func (m *Monitor) Fit(now time.Duration) bool {
	if !m.room.Playing {
		return true
	}
	status := m.game()
	patience := min(m.Patience(), max(m.ElectAfter(), m.Timeout()*3/4))
	if status.Sharing {
		patience = max(patience, min(shareTime, m.Timeout()*3/4))
	}
	return m.room.Self.Present && status.Session.CanHost() && now-m.advanced < patience
}

// Leading reports whether we lead the log, with a majority in reach.
func (m *Monitor) Leading(now time.Duration) bool {
	log := m.room.Log
	return log.Leader() == m.room.Self.ID && log.Majority(func(id wire.ID) bool { return m.reachable(now, id) && !log.InLaterTerm(id) })
}

// DoubtsLeader reports whether the leader is dead, or has not shown a majority for too long.
func (m *Monitor) DoubtsLeader(now time.Duration) bool {
	if leader := m.members[m.room.Log.Leader()]; leader != nil && leader.Dead() {
		return true
	}
	return now-m.led >= m.ElectAfter()
}

// WantsNewLeader reports whether we would follow another leader than ours, or than its successor.
func (m *Monitor) WantsNewLeader(now time.Duration) bool {
	log, self := m.room.Log, m.room.Self.ID
	if last := m.members[log.LastLeader()]; last != nil {
		says := last.Says(now)
		return m.DoubtsLeader(now) || says.Deposed && says.Successor == wire.Node && log.Leader() == log.LastLeader()
	}
	// If the others are no majority, nobody can have been elected without us. We then stay the host.
	indispensable := log.LastLeader() == self && m.room.Hosting() && m.Fit(now) && !log.Majority(func(id wire.ID) bool { return id != self })
	return m.DoubtsLeader(now) && !indispensable
}

// Hostless reports whether the room has no working host, as far as we can tell.
func (m *Monitor) Hostless(now time.Duration) bool {
	return m.DoubtsLeader(now) || m.waitedForHost(now) > m.ElectAfter()+HeartbeatLife || m.majorityDead()
}

// waitedForHost is how long our game has been running without a host that is fit.
func (m *Monitor) waitedForHost(now time.Duration) time.Duration {
	if !m.Active(now) {
		return 0
	}
	return now - max(m.hosted, m.activeSince)
}

// majorityDead reports whether so many voters are dead for certain that the log can never commit again.
func (m *Monitor) majorityDead() bool {
	return !m.room.Log.Majority(func(id wire.ID) bool { return !m.Dead(id) })
}

// hasState reports whether we could begin a new log, and give the others a state.
func (m *Monitor) hasState(now time.Duration) bool {
	session := m.game().Session
	return !m.room.Self.Spectator && m.Active(now) && (session == nil || session.Loaded())
}

// canFound reports whether we could, and have no better founder to leave that to.
func (m *Monitor) canFound(now time.Duration) bool { return m.hasState(now) && !m.betterFounder(now) }
