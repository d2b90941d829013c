package requests_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/parttest"
	"github.com/tandem/tandem/p2p/internal/match/requests"
)

func newOwn(f *parttest.Fixture) *requests.Own {
	own := &requests.Own{Room: &f.Room, Out: &f.Out, Events: &f.Events, Connected: func(id wire.ID) bool { return id != f.Room.Self.ID }}
	own.Profiles = make([]roster.Profile, 1)
	own.Follow(0, nil)
	return own
}

func TestRequestsAreSentWholeUntilTheRosterHasThem(t *testing.T) {
	f := parttest.New(t, 2, 2)
	f.Start()
	own := newOwn(f)
	own.SetFinish(90)
	own.SetFinish(120)
	own.Send()
	own.Send()
	own.Resend()
	own.Send()
	if sent := f.Take(); len(sent) != 2 || *sent[1].Requests.Finish != 90 || own.Granted() {
		t.Fatalf("it has sent %+v", sent)
	}
	f.Commit(roster.Command{Barrier: &roster.Barrier{Ballot: roster.Ballot{Term: 99}, Host: 1, Finish: new(90)}})
	if !own.Granted() {
		t.Error("it still waits")
	}
}

func TestMembersTakeTurnsToPause(t *testing.T) {
	f := parttest.New(t, 1, 3)
	f.Start()
	grants := requests.NewGrants(newOwn(f))
	var order []wire.ID
	for turn := range 4 {
		for id := wire.ID(2); id <= 3; id++ {
			grants.Take(id, &control.Requests{Update: roster.Update{ID: id}, Hold: new(true), Holds: 1 + turn})
		}
		order = append(order, grants.Hold(time.Duration(turn)*time.Second).ID)
	}
	if !slices.Equal(order, []wire.ID{2, 3, 2, 3}) {
		t.Errorf("the turns went to %v", order)
	}
}

func TestABusyMemberHasOneUpdateUnderWay(t *testing.T) {
	f := parttest.New(t, 1, 2)
	grants := requests.NewGrants(newOwn(f))
	for i, name := range []string{"first", "second"} {
		grants.Take(2, &control.Requests{Update: roster.Update{ID: 2, Profiles: []roster.Profile{{Name: name}}}})
		grants.ProposeUpdates(time.Duration(i) * time.Second)
	}
	f.Settle()
	first := f.Room.Profiles[1].Name
	grants.ProposeUpdates(2 * time.Second)
	f.Settle()
	if second := f.Room.Profiles[1].Name; first != "first" || second != "second" {
		t.Errorf("its name was %q, and then %q", first, second)
	}
}
