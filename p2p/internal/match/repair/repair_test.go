package repair_test

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/parttest"
	"github.com/tandem/tandem/p2p/internal/match/repair"
	"github.com/tandem/tandem/p2p/internal/match/transfer"
)

func newJudge(t *testing.T) (*repair.Judge, *parttest.Fixture) {
	f := parttest.New(t, 1, 4)
	f.Start()
	return &repair.Judge{Room: &f.Room, Monitor: f.Monitor, Out: &f.Out, Game: f.Game}, f
}

func TestAPollWaitsAMomentForThoseWhoLag(t *testing.T) {
	j, f := newJudge(t)
	j.Differs(0, 40)
	j.Differs(0, 48)
	early := j.Verdict(0)
	poll := *f.Take()[0].Poll
	j.Vote(2, control.Vote{Poll: poll, Sum: 1})
	j.Vote(3, control.Vote{Poll: poll, Sum: 2})
	waiting := j.Verdict(900 * time.Millisecond)
	if sent := f.Take(); early != nil || waiting != nil || poll.Frame != 40 || len(sent) != 1 || sent[0].To != 4 {
		t.Fatalf("it has asked again: %+v", sent)
	}
	if v := j.Verdict(time.Second).Verdict; v.Frame != 40 || v.Donor != 2 || !slices.Equal(v.Losers, []wire.ID{3}) {
		t.Errorf("the verdict is %+v", v)
	}
}

func TestAMatchEndsOnlyOnceTheFinalStatesAgree(t *testing.T) {
	j, f := newJudge(t)
	f.Commit(roster.Command{Barrier: &roster.Barrier{Ballot: roster.Ballot{Term: 99}, Host: 1, Finish: new(100)}})
	right := []uint32{3, 2, 1}
	says := func(id wire.ID, sums ...uint32) *roster.Command {
		f.Monitor.TakeHeartbeat(1, f.Room.Member(id), control.Heartbeat{Done: true, Sums: sums, Barrier: f.Room.Barrier})
		return j.Ending(1, right, true)
	}
	if says(2, right...) != nil || says(3, right...) != nil {
		t.Fatal("it has not waited for the last member")
	}
	if v := says(4, 9, 8, 1).Verdict; v == nil || v.Frame != 99 || !slices.Equal(v.Losers, []wire.ID{4}) {
		t.Errorf("the verdict is %+v", v)
	}
	if end := says(4, right...).End; end == nil || *end.Final != 3 {
		t.Errorf("the end is %+v", end)
	}
}

// newLoser has just been outvoted, and has asked for the right state.
func newLoser(t *testing.T, frame int) (*repair.Repairer, *parttest.Fixture) {
	f := parttest.New(t, 2, 3)
	f.Start()
	r := &repair.Repairer{
		Room: &f.Room, Monitor: f.Monitor, Links: everyone{}, Events: &f.Events, Log: slog.New(slog.DiscardHandler), Game: f.Game,
		Download: &transfer.Download{Room: &f.Room, Out: &f.Out, Events: &f.Events}, Uploads: &transfer.Uploads{Room: &f.Room},
	}
	old := f.Room.Roster
	f.Commit(roster.Command{Verdict: &roster.Verdict{Frame: frame, Losers: []wire.ID{2}, Donor: 3}})
	r.Follow(0, old)
	r.Tick(0)
	return r, f
}

func TestARepairWaitsForTheRosterThatItsStateCameFrom(t *testing.T) {
	r, f := newLoser(t, 0)
	r.Header(0, 3, control.Header{Transfer: f.Take()[0].Want.Transfer, Version: f.Room.Version + 1})
	r.Tick(0)
	if r.Download.Phase != transfer.Complete {
		t.Errorf("the download is in phase %v", r.Download.Phase)
	}
}

func TestALoserAsksTheDonorAndAFollowerTheHost(t *testing.T) {
	r, f := newLoser(t, 40)
	if sent := f.Take(); !r.Wrong() || len(sent) != 1 || sent[0].To != 3 || !sent[0].Want.Repair || sent[0].Want.Frame != 40 {
		t.Errorf("as a loser it has sent %+v", sent)
	}
	r.Unload()
	r.Tick(0)
	want := f.Take()[0]
	why := r.Header(0, 1, control.Header{Transfer: want.Want.Transfer, Size: transfer.MaxState + 1})
	if want.To != 1 || want.Want.Repair || why == nil || why.Reason != event.StateTooLarge {
		t.Errorf("without a state it has sent %+v, and left with %+v", want, why)
	}
}

type everyone struct{}

func (everyone) Connected(wire.ID) bool                   { return true }
func (everyone) RTT(time.Duration, wire.ID) time.Duration { return 0 }
