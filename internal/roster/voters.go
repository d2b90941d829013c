package roster

import (
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/tandem/tandem/internal/wire"
)

// Votes reports whether a member has a vote.
func (l *Log) Votes(id wire.ID) bool {
	return slices.Contains(l.voters.GetVoters(), uint64(id)) || slices.Contains(l.voters.GetVotersOutgoing(), uint64(id))
}

// Majority reports whether the members for which in is true could commit an entry.
func (l *Log) Majority(in func(wire.ID) bool) bool {
	for _, voters := range [...][]uint64{l.voters.GetVoters(), l.voters.GetVotersOutgoing()} {
		count := 0
		for _, id := range voters {
			if in(wire.ID(id)) {
				count++
			}
		}
		if len(voters) > 0 && 2*count <= len(voters) {
			return false
		}
	}
	return true
}

// reconcile gives a vote to each present member once it has caught up with the log,
// makes learners of the other members, and drops the rest.
func (l *Log) reconcile() {
	if !l.Leads() || l.applied < l.votersProposed || len(l.voters.GetVotersOutgoing()) > 0 {
		return
	}
	var changes []*pb.ConfChangeSingle
	change := func(kind pb.ConfChangeType, id wire.ID) {
		changes = append(changes, &pb.ConfChangeSingle{Type: kind.Enum(), NodeId: new(uint64(id))})
	}
	for _, m := range l.roster.Members {
		votes, learns := l.Votes(m.ID), slices.Contains(l.voters.GetLearners(), uint64(m.ID))
		switch {
		case m.ID == l.config.Self:
		case m.Present && learns && l.known[m.ID] > 0:
			change(pb.ConfChangeAddNode, m.ID)
		case !learns && (!votes || !m.Present):
			change(pb.ConfChangeAddLearnerNode, m.ID)
		}
	}
	for _, ids := range [...][]uint64{l.voters.GetVoters(), l.voters.GetLearners()} {
		for _, id := range ids {
			if l.roster.Member(wire.ID(id)) == nil && wire.ID(id) != l.config.Self {
				change(pb.ConfChangeRemoveNode, wire.ID(id))
			}
		}
	}
	if changes != nil {
		l.votersProposed = l.lastIndex() + 1
		_ = l.drive(func() error { return l.node.ProposeConfChange(&pb.ConfChangeV2{Changes: changes}) })
	}
}

func (l *Log) applyVoters(data []byte) {
	// Raft panics on a change that it cannot make, before it has changed anything.
	// Every member then skips that entry alike.
	defer func() { _ = recover() }()
	var change pb.ConfChangeV2
	if proto.Unmarshal(data, &change) == nil && len(l.voters.GetVoters())+len(l.voters.GetLearners())+len(change.GetChanges()) <= 4*MaxMembers {
		l.voters = l.node.ApplyConfChange(&change)
	}
}
