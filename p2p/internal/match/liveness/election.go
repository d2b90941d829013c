package liveness

import (
	"cmp"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// minTurn lets a candidate's packets be lost twice on a short link.
	minTurn = 200 * time.Millisecond
	// listenFor is how long hostless members exchange heartbeats before one of them founds a log, so that
	// it knows who is on its side.
	listenFor = 400 * time.Millisecond
	// electionTime is allowed beyond a short timeout where an election may yet succeed.
	electionTime = 3 * time.Second
	// widenAfter is how long the voters have to elect a leader among themselves, before they and the other players
	// seek each other out. Most elections are over by then.
	widenAfter = time.Second
	// founderTurn is how long each lower peer on our side is given to found the log.
	founderTurn = time.Second
	// rescueTime is how long a member waits for another to found a log. It then does so itself, or leaves if it cannot.
	rescueTime = 5 * time.Second
)

// Election seeks a new leader when the old is gone, and a new log if there can be none.
type Election struct {
	Monitor *Monitor
	// RTT gives the round trip to another member.
	RTT func(now time.Duration, id wire.ID) time.Duration

	hostlessSince time.Duration // 0 while there is a host
}

// Advice is what a member is to do about its log.
type Advice uint8

// The kinds of advice.
const (
	Stay   Advice = iota
	Found         // begin a new log, as Refounding describes
	GiveUp        // leave: we cannot found one, and nobody in reach has
)

// Tick campaigns if it is our turn. Call it every control.Interval.
func (e *Election) Tick(now time.Duration) Advice {
	m := e.Monitor
	if m.Leading(now) {
		m.led = now
		if m.Fit(now) {
			m.hosted = max(m.hosted, now-m.ElectAfter()) // the majority that we count may be that old
		}
	}
	m.noteProgress(now)
	if !m.Hostless(now) {
		e.hostlessSince = 0
		return Stay
	}
	e.hostlessSince = cmp.Or(e.hostlessSince, now)
	if m.DoubtsLeader(now) && !m.needsLeader() {
		m.room.Log.Campaign(now, e.hostlessSince, e.turn(now), m.Dead)
	}
	return e.advise(now)
}

// Seeks reports whether we need to hear from another player, to elect a leader or found a log with it. Two that do
// not vote turn to each other only if no voter is on their side.
func (e *Election) Seeks(now time.Duration, other *roster.Member) bool {
	m, room := e.Monitor, e.Monitor.room
	if e.hostlessSince == 0 || room.Self.Spectator || other.Spectator {
		return false
	}
	we := room.MayVote(&room.Self)
	they := room.MayVote(other)
	hostless := now - e.hostlessSince
	switch {
	case we && they:
		return true
	case we || they:
		return hostless >= widenAfter
	}
	return m.members[other.ID].Says(now).Hostless || hostless >= 2*widenAfter && !m.betterFounder(now)
}

// betterFounder reports whether a member on our side could found a log, and should rather than we. A voter has links
// to everyone. One in a later round knows that our match is over, and a present one has frames that an absent one may be
// far short of.
func (m *Monitor) betterFounder(now time.Duration) bool {
	room := m.room
	for other := range room.Others() {
		member := m.members[other.ID]
		ahead := member.latest.Round > room.Round || member.latest.Round == room.Round && other.Present && !room.Self.Present
		if room.MayVote(other) && (ahead || !room.MayVote(&room.Self)) && member.latest.CanFound && member.onOurSide(now) {
			return true
		}
	}
	return false
}

// turn is how long each candidate has. The members should roughly agree on it.
func (e *Election) turn(now time.Duration) time.Duration {
	turn := minTurn
	for other := range e.Monitor.room.Others() {
		if other.Present && e.Monitor.room.MayVote(other) {
			turn = max(turn, 3*e.RTT(now, other.ID))
		}
	}
	return min(turn, electionTime/2)
}

func (e *Election) advise(now time.Duration) Advice {
	m := e.Monitor
	alone, lower := true, 0
	for other := range m.room.Others() {
		member := m.members[other.ID]
		alone = alone && (member.Dead() || other.Spectator)
		if member.onOurSide(now) && member.latest.CanFound && other.Peer < m.room.Self.Peer {
			lower++
		}
	}
	hostless, overdue := now-e.hostlessSince, m.waitedForHost(now)-m.Timeout()
	switch {
	case m.majorityDead() && alone:
		overdue = hostless
	case m.majorityDead():
		overdue = hostless - m.ElectAfter() - listenFor
	case m.room.Log.Majority(func(id wire.ID) bool { return m.reachable(now, id) }):
		overdue = min(overdue, hostless-electionTime)
	default:
		overdue = min(overdue, hostless-listenFor, now-m.lastTurn(now)-m.Timeout())
	}
	if !m.room.AllMayVote { // those who do not vote have yet to find out who is on their side
		overdue = min(overdue, hostless-electionTime-listenFor)
	}
	switch {
	case m.canFound(now) && overdue >= time.Duration(lower)*founderTurn, m.hasState(now) && overdue >= rescueTime:
		return Found
	case m.Active(now) && overdue >= rescueTime:
		return GiveUp
	}
	return Stay
}

// needsLeader reports whether we follow a leader without whose vote nobody can be elected, as in a duel. To
// stand against it would only add an election to an outage. If it has stepped down, it stands again itself.
func (m *Monitor) needsLeader() bool {
	leader := m.room.Log.Leader()
	return m.members[leader] != nil && !m.room.Log.Majority(func(id wire.ID) bool { return id != leader })
}

// lastTurn is when an outage last changed direction: a member that had not heard us for a while fell silent
// itself. It may well be hearing us again, so that is another outage, with a timeout of its own.
func (m *Monitor) lastTurn(now time.Duration) time.Duration {
	turn := clock.LongAgo
	for other := range m.room.Others() {
		member := m.members[other.ID]
		gaveUp := member.packet-member.heard >= m.Timeout()-m.ElectAfter()
		if other.Present && !member.Dead() && member.latest.Deaf && !gaveUp && member.Quiet(now) >= HeartbeatLife {
			turn = max(turn, member.packet)
		}
	}
	return turn
}

// onOurSide reports whether a member is in reach and, like us, without a host.
func (m *Member) onOurSide(now time.Duration) bool {
	return !m.Dead() && m.HeardWithin(now, time.Second) && now-m.latestAt < time.Second && m.latest.Hostless
}

// Refounding describes a new log that goes on from our own frames, with those on our side.
func (e *Election) Refounding(now time.Duration, lineage uint32) roster.Refounding {
	m := e.Monitor
	f := roster.Refounding{Lineage: lineage, Founder: m.room.Self.ID}
	if session := m.game().Session; session != nil {
		f.Frame = session.Settled()
	}
	for other := range m.room.Others() {
		switch member := m.members[other.ID]; {
		case member.Gone != nil:
			f.Left = append(f.Left, roster.Leaver{ID: other.ID, Why: *member.Gone})
		case member.Restarted || other.Spectator:
		case member.onOurSide(now) && (other.Peer > m.room.Self.Peer || !member.latest.CanFound):
			f.Version = max(f.Version, member.latest.Version)
		default:
			f.Left = append(f.Left, roster.Leaver{ID: other.ID, Why: roster.Why{Reason: roster.TimedOut}})
		}
	}
	return f
}
