package leader

import (
	"cmp"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/liveness"
	"github.com/tandem/tandem/p2p/internal/match/repair"
)

// toDrop returns the members that the match has to go on without.
func (l *Leader) toDrop(now time.Duration) (d roster.Drop) {
	for other := range l.Room.Others() {
		if why := l.whyGone(now, other); why != nil {
			d.Left = append(d.Left, roster.Leaver{ID: other.ID, Why: *why})
		} else if other.Present && l.Room.Playing && l.isAbsent(now, other.ID) {
			d.Absent = append(d.Absent, other.ID)
		}
	}
	return d
}

// whyGone returns nil for a member that stays in the room.
func (l *Leader) whyGone(now time.Duration, member *roster.Member) *roster.Why {
	signs := l.Monitor.Member(member.ID)
	switch why := cmp.Or(l.Removals.Why(member.Identity), signs.Gone); {
	case why != nil:
		return why
	case l.Offences.Convicted(member.ID):
		return &roster.Why{Reason: roster.Misbehaved, Text: "most of the other players have reported it"}
	case l.Monitor.Silence(now, member.ID) >= l.Monitor.Timeout() || l.Own.LoadsTooLong(now, member, signs.Met):
		return &roster.Why{Reason: roster.TimedOut}
	}
	return nil
}

// isAbsent reports whether a present member has restarted, has fallen too far behind, or has been silent for
// too long by no fault of ours.
func (l *Leader) isAbsent(now time.Duration, id wire.ID) bool {
	if _, behind := l.Game().Session.Progress(int(id)); behind || l.Monitor.Restarted(id) {
		return true
	}
	patience := l.Monitor.Patience()
	// The guests send their inputs to the host, so a new leader knows only of the host's silence.
	known := id == l.Room.Host || now-l.since >= patience
	return known && l.Monitor.Silence(now, id) >= patience && l.Monitor.HearsMajority(now)
}

// dropSilent takes those out. In a mesh nobody knows who has which of a present player's inputs, so that takes a barrier.
func (l *Leader) dropSilent(now time.Duration) bool {
	d := l.toDrop(now)
	if d.Absent == nil && d.Left == nil {
		return false
	}
	players := false
	for other := range l.Room.Others() {
		if l.Room.Playing && d.Names(other.ID) && !other.Spectator {
			if other.Present && !l.servesAll() {
				return l.Barrier.Open(now, nil, nil)
			}
			players = true
		}
	}
	if players {
		d.Frame = l.reserve()
	}
	return l.propose(&roster.Command{Drop: new(d)})
}

// servesAll reports whether we serve every frame that we have yet to settle.
func (l *Leader) servesAll() bool {
	eras := l.Room.Eras
	for i, era := range eras {
		if !era.Served && (i == len(eras)-1 || eras[i+1].From > l.Game().Session.Settled()) {
			return false
		}
	}
	return true
}

// seatReady returns the command that makes a member present which has caught up or, between matches, is in reach.
func (l *Leader) seatReady(now time.Duration) *roster.Command {
	room := l.Room
	seat := func(m *roster.Member) *roster.Command {
		return &roster.Command{Seat: &roster.Seat{ID: m.ID, Incarnation: m.Incarnation, Frame: l.reserve()}}
	}
	if !room.Self.Present && !room.Playing {
		return seat(&room.Self)
	}
	for other := range room.Others() {
		if other.Present || other.Spectator || l.Monitor.Dead(other.ID) {
			continue
		}
		signs := l.Monitor.Member(other.ID)
		says := signs.Says(now)
		caughtUp := says.Ready && says.Active && !says.Deaf && says.Incarnation == other.Incarnation && says.Barrier == room.Barrier
		if room.InLobby() && signs.HeardWithin(now, liveness.HeartbeatLife) || room.Playing && caughtUp {
			return seat(other)
		}
	}
	return nil
}

// mustHold reports whether the host has to stop the match: it has no majority, or the rules wait for someone.
func (l *Leader) mustHold(now time.Duration) bool {
	if !l.Leads(now) || l.Room.Ballot.Term != l.term {
		return true
	}
	wait, electAfter := l.Room.Rules.Wait, l.Monitor.ElectAfter()
	for other := range l.Room.Others() {
		switch signs := l.Monitor.Member(other.ID); {
		case other.Present && wait && l.Monitor.Silence(now, other.ID) >= electAfter:
			return true
		case other.Awaited && now-signs.AbsentSince < repair.MaxWait && (wait || signs.Restarted || signs.Unheard(now) < 3*electAfter):
			return true
		}
	}
	return false
}
