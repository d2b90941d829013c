package leader_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/admission"
	"github.com/tandem/tandem/p2p/internal/match/conduct"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/leader"
	"github.com/tandem/tandem/p2p/internal/match/parttest"
	"github.com/tandem/tandem/p2p/internal/match/repair"
	"github.com/tandem/tandem/p2p/internal/match/requests"
	"github.com/tandem/tandem/p2p/internal/match/uplink"
)

func newBarrier(f *parttest.Fixture) *leader.Barrier {
	return &leader.Barrier{Room: &f.Room, Monitor: f.Monitor, Out: &f.Out, Game: f.Game}
}

func newTopology(f *parttest.Fixture) *leader.Topology {
	return leader.NewTopology(&f.Room, uplink.NewMeter(&f.Room, nil), &f.Out)
}

func TestABarrierWaitsForAllWhoStay(t *testing.T) {
	host, guest := parttest.New(t, 1, 4), parttest.New(t, 2, 4)
	host.Start()
	guest.Start()
	b, theirs := newBarrier(host), newBarrier(guest)
	drop := roster.Drop{Absent: []wire.ID{4}}
	b.Open(0, nil, nil)
	early := b.Collect(0, drop)
	sent := host.Take()
	if early != nil || len(sent) != 2 {
		t.Fatalf("it has asked %+v", sent)
	}
	theirs.Freeze(0, 3, *sent[0].Freeze) // 3 does not lead
	theirs.Freeze(0, 1, *sent[0].Freeze)
	answers := guest.Take()
	if len(answers) != 1 || !theirs.Unanswered() {
		t.Fatalf("the guest has answered %+v", answers)
	}
	b.Frozen(0, 2, *answers[0].Frozen)
	b.Frozen(0, 3, control.Frozen{Ballot: answers[0].Frozen.Ballot, Settled: 5})
	if b.Collect(time.Second, drop) != nil {
		t.Fatal("it has closed without the frames that a member has settled")
	}
	if c := b.Collect(3*time.Second, drop); c == nil || !slices.Equal(c.Barrier.Absent, []wire.ID{4, 3}) || b.IsOpen() {
		t.Errorf("when those never came, it gave %+v", c)
	}
}

func TestTheTopologyFollowsTheGuestsLinksSlowly(t *testing.T) {
	f := parttest.New(t, 1, 3)
	f.Start()
	topology := newTopology(f)
	topology.Take(2, control.Links{Guests: 1, Failed: 1, RTT: 2})
	topology.Take(3, control.Links{Guests: 1, RTT: 9})
	if topology.Switches(time.Second) || !topology.Switches(2*time.Second) {
		t.Error("want the host to serve a second after half the links have failed")
	}
	if c := topology.RankSuccessors(3 * time.Second); c == nil || !slices.Equal(c.Successors, []wire.ID{3, 2}) {
		t.Errorf("want the guest without a failed link first, got %+v", c)
	}
}

func TestALeaderStartsTheMatchAndThenDropsASilentMember(t *testing.T) {
	f := parttest.New(t, 1, 3)
	own := &requests.Own{Room: &f.Room}
	l := leader.Leader{
		Room: &f.Room, Monitor: f.Monitor, Game: f.Game, Random: func(n int) []byte { return make([]byte, n) },
		Barrier: newBarrier(f), Topology: newTopology(f), Gate: &admission.Gate{}, Entry: &admission.Entry{},
		Offences: &conduct.Offences{}, Removals: &conduct.Removals{}, Own: own, Grants: requests.NewGrants(own),
		Judge: &repair.Judge{}, Repairer: &repair.Repairer{Room: &f.Room, Game: f.Game},
	}
	l.Run(0)
	f.Settle()
	if !f.Room.Playing || !l.Starting() {
		t.Fatal("the match has not started")
	}
	f.Start()
	for now := time.Duration(0); now < time.Second; now += control.Interval {
		f.Monitor.GameAdvanced(now)
		f.Monitor.Heard(now, 2, true)
		l.Run(now)
		for _, s := range f.Take() {
			l.Barrier.Frozen(now, s.To, control.Frozen{Ballot: s.Freeze.Ballot})
		}
		f.Settle()
	}
	if !f.Room.Member(2).Present || f.Room.Member(3).Present {
		t.Errorf("the members are %+v", f.Room.Members)
	}
}
