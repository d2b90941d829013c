package leader

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// A new voter has linkTime to make its links to the others, before it takes the lead. A nomination lapses
// after nomineePatience.
const linkTime, nomineePatience = time.Second, 5 * time.Second

// lineEvery is how often a host considers giving way to a better line.
const lineEvery = 250 * time.Millisecond

// nominee is a member that is to take the lead once it has a vote.
type nominee struct {
	id              wire.ID
	named, voteless time.Duration // when it was, and when it last had no vote
}

// HandOver passes the lead to the best-connected voter that can take it, and reports whether one can. An
// unfit leader that never became the host gives the lead back.
func (l *Leader) HandOver(now time.Duration) bool {
	return slices.ContainsFunc(append(l.Room.AppendSuccessors(nil), l.Room.Host), func(id wire.ID) bool {
		return l.Room.Log.Votes(id) && l.HandOverTo(now, id)
	})
}

// HandOverTo passes the lead to a member, if it can take it. One that has no vote is given one first. Our last
// orders go in the log before that, since Raft brings the next leader up to date.
func (l *Leader) HandOverTo(now time.Duration, id wire.ID) bool {
	log := l.Room.Log
	switch {
	case !l.Monitor.CanHost(now, id):
		return false
	case !log.Votes(id):
		l.nominate(now, id)
		return true
	}
	l.nominee = nominee{}
	l.Own.ProposeOrders()
	log.HandOver(id)
	l.SendHeartbeats()
	return true
}

func (l *Leader) nominate(now time.Duration, id wire.ID) {
	l.nominee = nominee{id, now, now}
	l.Room.Log.Nominate(id)
}

func (l *Leader) reviewNominee(now time.Duration) {
	switch n := &l.nominee; {
	case n.id == wire.Node:
	case now-n.named > nomineePatience:
		l.nominate(now, wire.Node)
	case !l.Room.Log.Votes(n.id):
		n.voteless = now
	case now-n.voteless >= linkTime:
		l.HandOverTo(now, n.id) // failing that, it is tried again
	}
}

// reviewLine passes the lead on if our own line is full, and another is known to be better.
func (l *Leader) reviewLine(now time.Duration) {
	if now < l.lineDue || l.nominee.id != wire.Node {
		return
	}
	l.lineDue = now + lineEvery
	if id := l.Topology.BetterHost(now); id != wire.Node && l.HandOverTo(now, id) {
		l.Log.Info("our uplink is full; handing over", "peer", l.Room.Member(id).Peer)
	}
}
