package roster

import (
	"encoding/json"
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/tandem/tandem/internal/vector"
)

func TestMemberVectors(t *testing.T) {
	vector.Members[Command](t, "commands: every member, with values that mean nothing")
	vector.Members[Roster](t, "roster: every member, with values that mean nothing")
}

// Each member applies the log by itself, so what a command does is part of the protocol.
func TestHistoryVector(t *testing.T) {
	const description = "history: a roster, and then each command with the roster that it leaves"
	history, r := vector.Read(t, description), new(Roster)
	if err := json.Unmarshal(history[0], r); err != nil {
		t.Fatal(err)
	}
	for i := 1; i < len(history); i += 2 {
		var c Command
		if err := json.Unmarshal(history[i], &c); err != nil {
			t.Fatal(err)
		}
		r = after(t, r, c)
		history[i+1], _ = json.Marshal(r)
	}
	vector.PinAll(t, description, history)
}

func TestRaftVectors(t *testing.T) {
	c := newCluster(t)
	leader, follower := c.logs[1], c.logs[2]
	if _, err := leader.Propose(Command{Settings: new([]byte("map"))}); err != nil {
		t.Fatal(err)
	}
	c.flight = nil
	last := leader.lastIndex()
	entry := &pb.Entry{Term: new(leader.Term()), Index: new(last), Data: []byte(`{"Settings":"bWFw"}`)}
	message := vector.Pin(t, "Raft: member 1 appends and commits the settings map at member 2", leader.encode(&pb.Message{
		Type: pb.MsgApp.Enum(), From: proto.Uint64(1), To: proto.Uint64(2), Term: entry.Term, LogTerm: entry.Term, Index: new(last - 1), Commit: new(last), Entries: []*pb.Entry{entry},
	}))
	if err := follower.Receive(c.now, 1, message, false); err != nil || string(follower.Roster().Settings) != "map" || len(c.flight) != 1 {
		t.Fatalf("the settings are %q, with %d answers: %v", follower.Roster().Settings, len(c.flight), err)
	}
	if err := leader.Receive(c.now, 2, vector.Pin(t, "Raft: its answer", c.flight[0].message), false); err != nil || !leader.Applied(last) {
		t.Errorf("the leader has not applied it: %v", err)
	}
}
