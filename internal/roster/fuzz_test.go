package roster

import (
	"encoding/json"
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/tandem/tandem/internal/wire"
)

// FuzzSnapshot goes straight to the roster inside, and then uses it as a member would.
func FuzzSnapshot(f *testing.F) {
	lobby := newCluster(f).logs[1].Roster()
	playing, _ := lobby.Apply(Command{Start: &Start{}})
	for _, r := range []*Roster{lobby, playing} {
		data, _ := json.Marshal(r)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		at := &pb.SnapshotMetadata{Index: new(uint64(1)), ConfState: &pb.ConfState{Voters: []uint64{1}}}
		r, err := readSnapshot(&pb.Snapshot{Data: data, Metadata: at})
		if err != nil {
			return
		}
		for _, m := range r.Members {
			if m.Seats>>len(r.Profiles) != 0 || m.Seats&r.Free() != 0 {
				t.Errorf("seats %b have %d profiles, and %b are free", m.Seats, len(r.Profiles), r.Free())
			}
			if view := r.View(m.ID); len(view.Present)+len(view.Followers) != len(r.Members) || view.Own >= 1<<r.Rules.Players {
				t.Errorf("member %d has the view %+v", m.ID, view)
			}
			_, _ = r.Apply(Command{Drop: &Drop{Absent: []wire.ID{m.ID}, Left: []Leaver{{ID: r.Host}}}})
			if next := r.Refound(Refounding{Lineage: 1, Founder: m.ID}); next.Host != m.ID {
				t.Errorf("%d has founded a log for %d", m.ID, next.Host)
			}
		}
	})
}
