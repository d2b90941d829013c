package roster

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/tandem/tandem/internal/wire"
)

// election takes the place of Raft's random timeouts. The candidates take turns, in
// the order of the succession, so that the best-connected usually wins unopposed.
type election struct {
	elected  time.Duration // when the term last rose
	turn     time.Duration // when ours last began
	requests []request     // of our campaign, to repeat
	// tied is the last term in which a member with a lower ID stood against us. Two whose doubts began a
	// turn apart would split the vote for ever, so we then leave one turn out.
	tied uint64
}

type request struct {
	to      wire.ID
	kind    pb.MessageType
	message []byte
}

func (e *election) keepVoteRequest(m *pb.Message, encoded []byte) {
	e.requests = slices.DeleteFunc(e.requests, func(r request) bool { return r.kind != m.GetType() || r.to == wire.ID(m.GetTo()) })
	e.requests = append(e.requests, request{wire.ID(m.GetTo()), m.GetType(), encoded})
}

// repeatVoteRequests repeats the requests of a campaign, whether that comes of doubt or of a hand-over.
func (l *Log) repeatVoteRequests() {
	if state := l.status.RaftState; state == raft.StatePreCandidate || state == raft.StateCandidate {
		for _, r := range l.requests {
			l.config.Send(r.to, r.message)
		}
	}
}

// Campaign seeks a new leader. Call it every 50 ms or so for as long as the old one is
// in doubt, which it has been since the given time. A turn should be three round
// trips. Those for whom dead is true are passed over.
func (l *Log) Campaign(now, since, turn time.Duration, dead func(wire.ID) bool) {
	if l.status.RaftState == raft.StateLeader {
		return
	}
	// Members that are not present stand last, but must stand: one of them may have
	// the only log that is long enough. So may the old host.
	order := l.roster.AppendSuccessors(nil)
	for _, m := range l.roster.Members {
		if !slices.Contains(order, m.ID) {
			order = append(order, m.ID)
		}
	}
	order = slices.DeleteFunc(order, func(id wire.ID) bool { return dead(id) || !l.Votes(id) })
	if len(order) == 0 || order[int((now-since)/turn)%len(order)] != l.config.Self {
		return
	}
	// Neither our own campaign nor one that we have just voted in is cut short.
	if now-l.turn < turn || now-l.elected < turn {
		return
	}
	l.turn = now
	if l.tied == l.Term() {
		l.tied = 0
		return
	}
	_ = l.drive(l.node.Campaign)
}
