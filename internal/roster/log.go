package roster

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// tickEvery is how often a leader repeats itself while some member lags.
	tickEvery = 50 * time.Millisecond
	// quorumTicks is how long a ticking leader goes without a majority before it steps
	// down, and how long it gives a hand-over.
	quorumTicks = 30
	// keepEntries is how far behind a member can be and do without a snapshot.
	keepEntries = 256
	// maxAppend keeps a message within one datagram, unless a single entry is larger.
	maxAppend = 900
)

// Config joins a Log to its surroundings. Neither function may call the Log.
type Config struct {
	Self wire.ID
	// Send passes a message to Log.Receive on another member. It may lose it.
	Send func(to wire.ID, message []byte)
	// Changed is called with each new roster.
	Changed func(*Roster)
}

// Log is one member's copy of the roster's log.
type Log struct {
	config  Config
	node    *raft.RawNode
	storage *raft.MemoryStorage

	roster      *Roster
	voters      *pb.ConfState
	applied     uint64
	appliedTerm uint64

	electorate electorate

	known    map[wire.ID]uint64 // on the leader: how far each member has applied
	nextTick time.Duration
	ticks    int
	election
	leaderGuard
	status raft.BasicStatus
}

// Found begins a log whose only voter, and leader, is this member.
func Found(c Config, r *Roster) (*Log, error) {
	l, err := open(c, r, &pb.SnapshotMetadata{
		Index: new(uint64(1)), Term: new(uint64(1)), ConfState: &pb.ConfState{Voters: []uint64{uint64(c.Self)}},
	})
	if err != nil {
		return nil, err
	}
	return l, l.drive(l.node.Campaign)
}

// Restore joins a log from its leader's Snapshot.
func Restore(c Config, snapshot []byte) (*Log, error) {
	var s pb.Snapshot
	if err := proto.Unmarshal(snapshot, &s); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrImpossible, err)
	}
	r, err := readSnapshot(&s)
	if err != nil {
		return nil, err
	}
	return open(c, r, s.GetMetadata())
}

func open(c Config, r *Roster, at *pb.SnapshotMetadata) (*Log, error) {
	l := &Log{
		config: c, storage: raft.NewMemoryStorage(), known: map[wire.ID]uint64{},
		leaderGuard: leaderGuard{lastLeader: r.Host},
		roster:      r, voters: at.GetConfState(), applied: at.GetIndex(), appliedTerm: at.GetTerm(),
	}
	return l, l.drive(func() (err error) {
		if err := errors.Join(
			l.storage.ApplySnapshot(&pb.Snapshot{Metadata: at}),
			l.storage.SetHardState(&pb.HardState{Term: new(l.appliedTerm), Commit: new(l.applied)}),
		); err != nil {
			return err
		}
		l.node, err = raft.NewRawNode(&raft.Config{
			ID: uint64(c.Self), Storage: snapshotter{l.storage, l}, Applied: l.applied, Logger: silent,
			HeartbeatTick: 1, ElectionTick: quorumTicks, MaxSizePerMsg: maxAppend, MaxInflightMsgs: 32,
			MaxUncommittedEntriesSize: 1 << 20, PreVote: true, CheckQuorum: true, DisableProposalForwarding: true,
			StepDownOnRemoval: true,
		})
		return err
	})
}

// Roster is the newest that this member has applied.
func (l *Log) Roster() *Roster { return l.roster }

// Leader is who leads as far as this member knows, or wire.Node.
func (l *Log) Leader() wire.ID { return wire.ID(l.status.Lead) }

// Term is the highest that this member has heard of.
func (l *Log) Term() uint64 { return l.status.GetTerm() }

// Leads reports whether this member leads, and has applied all that its forerunners did.
func (l *Log) Leads() bool {
	return l.status.RaftState == raft.StateLeader && l.appliedTerm == l.Term() && l.status.LeadTransferee == raft.None
}

// Applied reports whether the entry that Propose gave this index has been applied.
func (l *Log) Applied(index uint64) bool { return l.applied >= index }

// Index is that of the last entry that has been applied.
func (l *Log) Index() uint64 { return l.applied }

// Outlives reports whether the entry of an index would survive this member. Having been committed is
// not enough, since a member that is left without a majority goes on from what it has applied.
func (l *Log) Outlives(index uint64) bool {
	switch {
	case index == 0:
		return true
	case !l.Applied(index):
		return false
	case l.status.RaftState != raft.StateLeader:
		return l.appliedTerm == l.Term() && l.Leader() != wire.Node
	}
	alone, few := true, len(l.voters.GetVoters()) < MaxVoters
	for _, m := range l.roster.Members {
		if m.ID != l.config.Self && m.Present && (few || l.Votes(m.ID)) {
			if l.known[m.ID] >= index {
				return true
			}
			alone = false
		}
	}
	return alone
}

// Propose appends a command to the leader's log. It is lost only if the leader is.
func (l *Log) Propose(c Command) (index uint64, err error) {
	data, err := json.Marshal(c)
	if err != nil {
		return 0, err
	}
	index = l.lastIndex() + 1
	return index, l.drive(func() error { return l.node.Propose(data) })
}

// HandOver asks a voter to take over the lead from this member.
func (l *Log) HandOver(to wire.ID) {
	if l.status.RaftState != raft.StateLeader {
		return // Raft would pass the request on
	}
	_ = l.drive(func() error {
		l.node.TransferLeader(uint64(to))
		return nil
	})
}

func (l *Log) lastIndex() uint64 {
	last, _ := l.storage.LastIndex() // it never fails
	return last
}

// Tick lets a leader repeat what has not arrived, and bring the voters into line
// with the roster, and a candidate ask again for its votes. Call it every 50 ms.
func (l *Log) Tick(now time.Duration) {
	l.outbid(now)
	l.repeatVoteRequests()
	if l.status.RaftState != raft.StateLeader || now < l.nextTick {
		return
	}
	l.nextTick = now + tickEvery*9/10
	if successor := l.status.LeadTransferee; successor != raft.None && l.known[wire.ID(successor)] >= l.lastIndex() {
		// Raft says this only once, and would wait out the whole hand-over if it were lost.
		l.send(&pb.Message{Type: pb.MsgTimeoutNow.Enum(), From: new(uint64(l.config.Self)), To: new(successor), Term: new(l.Term())})
	}
	l.reconcile()
	if l.lagging() {
		l.ticks++
		_ = l.drive(func() error {
			l.node.Tick()
			return nil
		})
	}
}

func (l *Log) lagging() bool {
	last := l.lastIndex()
	for _, m := range l.roster.Members {
		if m.ID != l.config.Self && l.known[m.ID] < last {
			return true
		}
	}
	return l.applied < last || l.status.LeadTransferee != raft.None
}

// drive calls Raft and does all that follows. Raft panics on what it holds to be
// impossible, and a member can send just that.
func (l *Log) drive(call func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w: raft: %v", ErrImpossible, p)
		}
	}()
	err = call()
	if l.node == nil {
		return err
	}
	for l.node.HasReady() {
		ready := l.node.Ready()
		l.status = l.node.BasicStatus()
		l.reviewGuard()
		err = errors.Join(err, l.store(ready))
		for _, entry := range ready.CommittedEntries {
			l.apply(entry)
		}
		l.node.Advance(ready)
		for _, m := range ready.Messages {
			l.send(m)
		}
	}
	l.status = l.node.BasicStatus()
	if first, _ := l.storage.FirstIndex(); l.applied > first+2*keepEntries {
		err = errors.Join(err, l.storage.Compact(l.applied-keepEntries))
	}
	return err
}

func (l *Log) store(ready raft.Ready) error {
	if ready.SoftState != nil {
		clear(l.known)
		l.electorate = electorate{}
	}
	if !raft.IsEmptySnap(ready.Snapshot) {
		r, err := readSnapshot(ready.Snapshot)
		err = errors.Join(err, l.storage.ApplySnapshot(ready.Snapshot))
		if err != nil {
			return err
		}
		at := ready.Snapshot.GetMetadata()
		l.voters = at.GetConfState()
		l.applied = at.GetIndex()
		l.appliedTerm = at.GetTerm()
		l.adopt(r)
	}
	return l.storage.Append(ready.Entries)
}

func (l *Log) apply(entry *pb.Entry) {
	l.applied, l.appliedTerm = entry.GetIndex(), entry.GetTerm()
	if entry.GetType() == pb.EntryConfChangeV2 {
		l.applyVoters(entry.GetData())
		return
	}
	var c Command
	if json.Unmarshal(entry.GetData(), &c) != nil {
		return // as with a new leader's empty entry
	}
	if next, err := l.roster.Apply(c); err == nil {
		l.adopt(next)
	}
}

func (l *Log) adopt(r *Roster) {
	l.roster = r
	for id := range l.known {
		if r.Member(id) == nil {
			delete(l.known, id)
		}
	}
	l.config.Changed(r)
}

// encode writes: [uvarint: how far the sender has applied][a Raft message]
func (l *Log) encode(m *pb.Message) []byte {
	b, _ := proto.MarshalOptions{Deterministic: true}.MarshalAppend(binary.AppendUvarint(nil, l.applied), m) // no field is required
	return b
}

func (l *Log) send(m *pb.Message) {
	// While one member lags, those that do not are spared all but enough heartbeats to
	// keep the majority in evidence.
	to := wire.ID(m.GetTo())
	if m.GetType() == pb.MsgHeartbeat && l.known[to] >= l.lastIndex() && (!l.Votes(to) || l.ticks%(quorumTicks/6) != 0) {
		return
	}
	b := l.encode(m)
	switch m.GetType() {
	case pb.MsgPreVote, pb.MsgVote:
		l.keepVoteRequest(m, b)
	case pb.MsgSnap:
		l.node.ReportSnapshot(m.GetTo(), raft.SnapshotFinish) // if not, the next append finds out
	}
	l.config.Send(to, b)
}
