package roster

import (
	"cmp"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// MaxVoters is the most members that vote. The log outlives any three of them, and only they need a link to
	// everyone, for the day that one takes over.
	MaxVoters = 7
	// So many successors always get a vote. The other voters keep theirs, since a new voter has links to make.
	favourites = 2
)

// electorate is a leader's state for choosing the voters.
type electorate struct {
	proposed uint64  // the index of its last change of them
	wanted   uint64  // the index that it had applied when it began to want another voter, or 0
	nominee  wire.ID // is to vote, whatever its rank
}

// Nominate gives a present member a vote, so that the lead can be passed to it. wire.Node withdraws that.
func (l *Log) Nominate(id wire.ID) { l.electorate.nominee = id }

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

// chooseVoters appends to an empty list the members that are to vote: the leader, the first successors, those that
// vote already, and then the next successors. A member is chosen only once it has answered, since a dead voter
// would count against the majority.
func (l *Log) chooseVoters(chosen []wire.ID) []wire.ID {
	var space [MaxMembers]wire.ID
	order, e := l.roster.AppendSuccessors(space[:0]), &l.electorate
	if l.roster.Member(l.roster.Host).Present {
		order = append(order, l.roster.Host)
	}
	answered, waits := uint64(1), false
	if len(order) > MaxVoters {
		answered = cmp.Or(e.wanted, l.applied)
	}
	chosen = append(chosen, l.config.Self)
	choose := func(among []wire.ID, due func(wire.ID) bool) {
		for _, id := range among {
			switch {
			case len(chosen) == MaxVoters || slices.Contains(chosen, id) || !due(id):
			case l.Votes(id) || l.known[id] >= answered && slices.Contains(l.voters.GetLearners(), uint64(id)):
				chosen = append(chosen, id)
			default:
				waits = true
			}
		}
	}
	anyone := func(wire.ID) bool { return true }
	choose(order, func(id wire.ID) bool { return id == e.nominee })
	choose(order[:min(len(order), favourites)], anyone)
	choose(order, l.Votes)
	choose(order, anyone)
	e.wanted = 0
	if waits {
		e.wanted = answered
	}
	return chosen
}

// reconcile gives a vote to the members that are to have one, makes learners of the others, and drops the rest.
func (l *Log) reconcile() {
	if !l.Leads() || l.applied < l.electorate.proposed || len(l.voters.GetVotersOutgoing()) > 0 {
		return
	}
	var changes []*pb.ConfChangeSingle
	change := func(kind pb.ConfChangeType, id wire.ID) {
		changes = append(changes, &pb.ConfChangeSingle{Type: kind.Enum(), NodeId: new(uint64(id))})
	}
	var space [MaxVoters]wire.ID
	chosen := l.chooseVoters(space[:0])
	for _, m := range l.roster.Members {
		switch votes, learns := slices.Contains(chosen, m.ID), slices.Contains(l.voters.GetLearners(), uint64(m.ID)); {
		case votes && learns:
			change(pb.ConfChangeAddNode, m.ID)
		case !votes && !learns:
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
		l.electorate.proposed = l.lastIndex() + 1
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
