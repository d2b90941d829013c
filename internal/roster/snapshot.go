package roster

import (
	"encoding/json"
	"fmt"
	"io"
	"log"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/tandem/tandem/internal/wire"
)

// silent keeps Raft from logging. It still panics where it would.
var silent = quiet{&raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)}}

type quiet struct{ raft.Logger }

func (quiet) Infof(string, ...any)           {}
func (q quiet) Fatal(v ...any)               { q.Panic(v...) }
func (q quiet) Fatalf(f string, args ...any) { q.Panicf(f, args...) }

// snapshotter is a storage that takes a snapshot only when one is asked for.
type snapshotter struct {
	*raft.MemoryStorage
	log *Log
}

func (s snapshotter) Snapshot() (*pb.Snapshot, error) {
	l := s.log
	data, err := json.Marshal(l.roster)
	return &pb.Snapshot{
		Data:     data,
		Metadata: &pb.SnapshotMetadata{Index: new(l.applied), Term: new(l.appliedTerm), ConfState: proto.CloneOf(l.voters)},
	}, err
}

// Snapshot returns what Restore needs.
func (l *Log) Snapshot() ([]byte, error) {
	s, err := snapshotter{log: l}.Snapshot()
	if err != nil {
		return nil, err
	}
	return proto.MarshalOptions{Deterministic: true}.Marshal(s)
}

func readSnapshot(s *pb.Snapshot) (*Roster, error) {
	var r Roster
	if err := json.Unmarshal(s.GetData(), &r); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrImpossible, err)
	}
	if at := s.GetMetadata(); at.GetIndex() == 0 || at.GetIndex() >= 1<<62 || at.GetTerm() >= 1<<62 || len(at.GetConfState().GetVoters()) == 0 {
		return nil, ErrImpossible
	}
	return &r, r.validate()
}

// FinalSnapshot returns a message with which a leader that is about to leave brings a member
// up to date at one stroke, or nil if it is.
func (l *Log) FinalSnapshot(to wire.ID) []byte {
	if l.status.RaftState != raft.StateLeader || l.known[to] >= l.applied {
		return nil
	}
	s, err := snapshotter{log: l}.Snapshot()
	if err != nil {
		return nil
	}
	return l.encode(&pb.Message{
		Type: pb.MsgSnap.Enum(), From: new(uint64(l.config.Self)), To: new(uint64(to)), Term: new(l.Term()), Snapshot: s,
	})
}
