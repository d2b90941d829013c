// Package leader is what the leader of the roster's log does. It asks the other parts what is due, in the
// order of urgency, and proposes one command at a time: each may take effect at a frame that it has to reserve.
//
// A new leader first closes a [Barrier], which makes it the host.
package leader

import (
	"crypto/ed25519"
	"encoding/binary"
	"log/slog"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match/admission"
	"github.com/tandem/tandem/p2p/internal/match/conduct"
	"github.com/tandem/tandem/p2p/internal/match/game"
	"github.com/tandem/tandem/p2p/internal/match/liveness"
	"github.com/tandem/tandem/p2p/internal/match/repair"
	"github.com/tandem/tandem/p2p/internal/match/requests"
)

// Leader does nothing on a member that does not lead.
type Leader struct {
	Room     *roster.Copy
	Monitor  *liveness.Monitor
	Game     func() game.Status
	Log      *slog.Logger
	Random   func(n int) []byte
	Barrier  *Barrier
	Topology *Topology
	Gate     *admission.Gate
	Entry    *admission.Entry
	Offences *conduct.Offences
	Removals *conduct.Removals
	Own      *requests.Own
	Grants   *requests.Grants
	Judge    *repair.Judge
	Repairer *repair.Repairer
	// SendHeartbeats tells the others at once whom we are passing the lead to.
	SendHeartbeats func()

	term     uint64
	since    time.Duration // we have led a majority without a break from here on
	pending  uint64        // the index of the command that must be applied before the next
	nominee  nominee
	lineDue  time.Duration // when to look at our own line again
	starting bool          // we have proposed to leave the lobby
}

// NewLog forgets all that concerned the last one.
func (l *Leader) NewLog() {
	l.term, l.pending = 0, 0
	l.Barrier.NewLog()
	l.MatchEnded()
}

// MatchEnded forgets what was under way in a match.
func (l *Leader) MatchEnded() {
	l.starting = false
	l.Judge.Reset()
}

// Starting reports whether we have proposed to leave the lobby.
func (l *Leader) Starting() bool { return l.starting }

// Leads reports whether we can propose, and have a majority in reach.
func (l *Leader) Leads(now time.Duration) bool { return l.Room.Log.Leads() && l.Monitor.Leading(now) }

// Run does all that is due. Call it after anything that may have made something so.
func (l *Leader) Run(now time.Duration) {
	room := l.Room
	if term := room.Log.Term(); term != l.term {
		l.term, l.since, l.pending, l.nominee = term, now, 0, nominee{}
		l.MatchEnded()
		l.Barrier.NewTerm()
		l.Topology.NewTerm()
		l.Own.NewTerm()
		l.Grants.NewTerm()
	}
	if !l.Leads(now) {
		l.since = now
	}
	if room.Log.Leads() && room.Hosting() {
		l.Grants.ProposeUpdates(now)
		l.reviewNominee(now)
		l.reviewLine(now)
	}
	for more := true; more; {
		more = l.Leads(now) && !l.Game().Ended && l.act(now)
	}
	if session := l.Game().Session; session != nil && room.Hosting() {
		session.Hold(l.mustHold(now))
	}
}

// act takes the most pressing step, and reports whether there may be another.
func (l *Leader) act(now time.Duration) bool {
	if !l.Room.Log.Applied(l.pending) {
		return false
	}
	if l.pending != 0 {
		l.pending = 0
		l.release()
	}
	switch {
	case !l.Monitor.Fit(now):
		l.Barrier.Cancel()
		return !l.HandOver(now) && l.Gate.Admit()
	case l.Barrier.IsOpen():
		return l.propose(l.Barrier.Collect(now, l.toDrop(now)))
	case l.Barrier.Unanswered() || l.Room.Ballot.Term != l.term:
		return l.Barrier.Open(now, nil, nil)
	case !l.Monitor.Active(now):
		return l.Gate.Admit()
	}
	return l.dropSilent(now) ||
		l.propose(l.Removals.Ban()) ||
		l.Gate.Admit() ||
		l.propose(l.Judge.Verdict(now)) ||
		l.propose(l.seatReady(now)) ||
		l.grantFinish(now) ||
		l.grantSeat() ||
		l.advanceRound(now) ||
		l.switchTopology(now) ||
		l.propose(l.Topology.RankSuccessors(now)) ||
		l.Entry.NeedsKey(now) && l.propose(&roster.Command{Rekey: new(l.NewKey())}) ||
		l.grantHold(now)
}

// propose reports whether there was a command, and the log has taken it.
func (l *Leader) propose(c *roster.Command) bool {
	if c == nil {
		return false
	}
	index, err := l.Room.Log.Propose(*c)
	if err != nil {
		l.Log.Debug("a proposal was refused", "error", err)
		l.release()
		return false
	}
	l.pending = index
	return true
}

// reserve returns the frame at which the next command can take effect, or 0 between matches.
func (l *Leader) reserve() int {
	if session := l.Game().Session; session != nil {
		return session.Reserve()
	}
	return 0
}

func (l *Leader) release() {
	if session := l.Game().Session; session != nil {
		session.Release()
	}
}

// NewKey returns one that would give the room another code.
func (l *Leader) NewKey() roster.Key { return l.Entry.NewKey(l.Room.Rules, l.Random(ed25519.SeedSize)) }

func (l *Leader) grantFinish(now time.Duration) bool {
	frame := l.Grants.Finish()
	return frame != nil && l.Barrier.Open(now, nil, frame)
}

func (l *Leader) grantSeat() bool {
	add := l.Grants.AddSeat()
	if add == nil {
		return false
	}
	add.Frame = l.reserve()
	return l.propose(&roster.Command{AddSeat: add})
}

func (l *Leader) grantHold(now time.Duration) bool {
	switch hold := l.Grants.Hold(now); {
	case hold == nil:
		return false
	case hold.Hold && l.Room.Pause == 0:
		return l.Barrier.Open(now, hold, nil)
	default:
		return l.propose(&roster.Command{Hold: hold})
	}
}

func (l *Leader) switchTopology(now time.Duration) bool {
	return l.Topology.Switches(now) && l.propose(&roster.Command{Serve: &roster.Serve{Frame: l.reserve(), Served: l.Room.Topology() == roster.Mesh}})
}

// advanceRound moves the room on from its lobby to loading, to playing, and back.
func (l *Leader) advanceRound(now time.Duration) bool {
	room := l.Room
	seed := func() uint64 { return binary.BigEndian.Uint64(l.Random(8)) }
	switch {
	case room.Playing:
		sums, done := l.Repairer.LastChecksums(now)
		return l.propose(l.Judge.Ending(now, sums, done))
	case !room.HasEnoughPlayers():
		return room.Loading && l.propose(&roster.Command{End: &roster.End{}})
	case room.Rules.Ready && !room.Loading:
		l.starting = room.AllReady() && !l.Grants.AnyUnready() && l.Own.ProposeOrders() && l.propose(&roster.Command{Load: new(seed())})
	case !room.AllLoaded():
		return false
	default:
		l.starting = l.Own.ProposeOrders() && l.propose(&roster.Command{Start: &roster.Start{Served: room.MustServe() || l.Topology.ServesForLines(), Seed: seed()}})
	}
	return l.starting
}
