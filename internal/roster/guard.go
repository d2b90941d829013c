package roster

import (
	"errors"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/tandem/tandem/internal/wire"
)

// Raft follows whoever names a higher term, so one altered member could take the lead at will. A member
// that has faith in its leader therefore lets only that, or the successor that it names, begin a term or lead one.
//
// An honest member can be left in a higher term by an election that came to nothing, and a term never
// falls. So a leader that keeps its majority beside such a member stands again, in a later term.

const (
	// backFor is how long a candidate that we have backed has to win.
	backFor = 2 * time.Second
	// outbidAfter gives a true successor time to show its majority. An election holds the match up,
	// so no member can cause more than one in each outbidEvery.
	outbidAfter, outbidEvery = 500 * time.Millisecond, 5 * time.Second
)

// ErrContested means that another member than the LastLeader has claimed the lead, and has been ignored.
var ErrContested = errors.New("another member claims the lead")

// leaderGuard decides which members may change our term or our leader.
type leaderGuard struct {
	lastLeader wire.ID // the last leader that we knew of, or the host that we began with
	successor  wire.ID // to whom that is handing over, which may be itself

	backed   wire.ID // the last candidate that we heard out
	backedAt time.Duration

	// These are a leader's.
	ahead      map[wire.ID]uint64 // the members that have shown a higher term than ours, and that term
	aheadSince time.Duration
	mayOutbid  time.Duration
}

// LastLeader is the last leader that this member has known.
func (l *Log) LastLeader() wire.ID { return l.lastLeader }

// Successor is the member to which this one is passing the lead, or wire.Node. It has to tell the others.
func (l *Log) Successor() wire.ID {
	if l.lastLeader != l.config.Self {
		return wire.Node
	}
	return l.successor
}

// ExpectSuccessor takes another member's word on its Successor.
func (l *Log) ExpectSuccessor(from, successor wire.ID) {
	if from == l.lastLeader {
		l.successor = successor
	}
}

// InLaterTerm reports whether a member has gone on to a higher term than this one leads.
func (l *Log) InLaterTerm(id wire.ID) bool { return l.ahead[id] != 0 }

// reviewGuard follows a change of Raft's state.
func (l *Log) reviewGuard() {
	leader := l.Leader()
	if leader != wire.Node && leader != l.lastLeader {
		l.lastLeader, l.successor = leader, wire.Node
	}
	if l.status.RaftState == raft.StateLeader {
		l.successor = wire.ID(l.status.LeadTransferee)
	} else {
		clear(l.ahead)
	}
}

// allows reports whether a member may change our term or our leader.
func (l *Log) allows(now time.Duration, from wire.ID) bool {
	return from == l.lastLeader || from == l.successor || from == l.backed && now-l.backedAt < backFor || l.Majority(l.InLaterTerm)
}

// contests reports whether a message would change our term or our leader, or asks for a vote to.
func (l *Log) contests(from wire.ID, m *pb.Message) bool {
	switch m.GetType() {
	case pb.MsgPreVote, pb.MsgVote:
		return true
	case pb.MsgPreVoteResp: // a campaign has to learn the others' terms
		return m.GetReject() && m.GetTerm() > l.Term() && l.status.RaftState != raft.StatePreCandidate
	case pb.MsgApp, pb.MsgHeartbeat, pb.MsgSnap, pb.MsgTimeoutNow:
		return m.GetTerm() > l.Term() || m.GetTerm() == l.Term() && from != l.Leader()
	}
	return m.GetTerm() > l.Term()
}

// noteLaterTerm, on a leader, takes a message of a higher term that has been refused.
func (l *Log) noteLaterTerm(now time.Duration, from wire.ID, m *pb.Message) {
	if l.status.RaftState != raft.StateLeader || m.GetType() == pb.MsgPreVote || m.GetTerm() <= l.Term() {
		return
	}
	if len(l.ahead) == 0 {
		l.ahead, l.aheadSince = map[wire.ID]uint64{}, now
		clear(l.known) // so we speak to all, and each answer shows a term
	}
	l.ahead[from] = m.GetTerm()
}

// outbid, on a leader, stands for a term beyond those of a minority that is in later ones.
func (l *Log) outbid(now time.Duration) {
	if len(l.ahead) == 0 || now-l.aheadSince < outbidAfter || now < l.mayOutbid {
		return
	}
	term := l.Term()
	for _, theirs := range l.ahead {
		term = max(term, theirs)
	}
	l.mayOutbid, l.turn = now+outbidEvery, now
	self := uint64(l.config.Self)
	// Raft's own way to skip the pre-vote, which a member in a higher term would refuse.
	_ = l.drive(func() error {
		return l.node.Step(&pb.Message{Type: pb.MsgTimeoutNow.Enum(), From: &self, To: &self, Term: &term})
	})
}
