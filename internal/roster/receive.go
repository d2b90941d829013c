package roster

import (
	"encoding/binary"
	"fmt"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/tandem/tandem/internal/wire"
)

// maxTermLeap is far more elections than a member can miss, and keeps a hostile one
// from running the terms out.
const maxTermLeap = 1 << 16

// These bound the memory that a leader can make us spend. The largest honest entry is a
// member's 64 profiles, 48 KiB as JSON, and a leader has pending at most one entry for each joiner and member.
const maxEntry, maxPending = 64 << 10, 512

// ErrForged means that a message is its sender's fault. Receive's other errors may be a third member's,
// or come of a later release.
var ErrForged = fmt.Errorf("%w: no member's Raft sends this", ErrImpossible)

// Receive takes a message from another member. doubt says whether this member has lost
// faith in the leader; until it has, it neither elects nor follows another.
func (l *Log) Receive(now time.Duration, from wire.ID, message []byte, doubt bool) error {
	applied, n := binary.Uvarint(message)
	var m pb.Message
	if n <= 0 || proto.Unmarshal(message[n:], &m) != nil || l.forged(from, &m) {
		return ErrForged
	}
	if !l.plausible(from, &m) {
		return ErrImpossible
	}
	voting := m.GetType() == pb.MsgPreVote || m.GetType() == pb.MsgVote
	switch {
	case l.roster.Member(from) == nil:
	case voting:
		delete(l.known, from) // it has lost sight of the leader, so a leader must speak
	case m.GetTerm() == l.Term():
		l.known[from] = applied
	}
	if l.contests(from, &m) && !doubt && !l.allows(now, from) {
		l.noteLaterTerm(now, from, &m)
		return ErrContested
	}
	if voting && doubt {
		l.backed, l.backedAt = from, now
	}
	term := l.Term()
	if m.GetType() == pb.MsgVote && m.GetTerm() == term && l.status.RaftState == raft.StateCandidate && from < l.config.Self {
		l.tied = term
	}
	err := l.drive(func() error {
		if voting {
			_ = l.node.ForgetLeader()
		}
		if err := l.node.Step(&m); err != raft.ErrStepPeerNotFound { //nolint:errorlint // never wrapped
			return err
		}
		return nil
	})
	if l.Term() != term {
		l.elected = now
	}
	return err
}

// forged reports whether a message is wrong in any state of the log. An entry takes more than a byte of maxAppend.
func (l *Log) forged(from wire.ID, m *pb.Message) bool {
	if m.GetType() == pb.MsgSnap {
		if _, err := readSnapshot(m.GetSnapshot()); err != nil {
			return true
		}
	}
	return m.GetFrom() != uint64(from) || m.GetTo() != uint64(l.config.Self) || len(m.GetEntries()) > maxAppend
}

// plausible lets through only what another member's Raft could have sent.
func (l *Log) plausible(from wire.ID, m *pb.Message) bool {
	if m.GetTerm() == 0 || m.GetTerm() > l.Term()+maxTermLeap {
		return false
	}
	current := m.GetTerm() >= l.Term()
	switch m.GetType() {
	case pb.MsgApp:
		if m.GetIndex()+uint64(len(m.GetEntries())) > max(l.applied, min(m.GetCommit(), m.GetIndex()))+maxPending && m.GetIndex() <= l.lastIndex() {
			return false
		}
		for i, e := range m.GetEntries() {
			if len(e.GetData()) > maxEntry || e.GetIndex() != m.GetIndex()+uint64(i)+1 || e.GetTerm() > m.GetTerm() || e.GetType() == pb.EntryConfChange {
				return false
			}
		}
		return true
	case pb.MsgAppResp:
		return m.GetTerm() != l.Term() || m.GetIndex() <= l.lastIndex()
	case pb.MsgHeartbeat:
		return !current || m.GetCommit() <= l.lastIndex()
	case pb.MsgTimeoutNow:
		return !current || from == l.Leader() || l.Leader() == wire.Node
	case pb.MsgHeartbeatResp:
		return len(m.GetContext()) == 0
	case pb.MsgSnap, pb.MsgPreVote, pb.MsgPreVoteResp, pb.MsgVote, pb.MsgVoteResp:
		return true
	}
	return false
}
