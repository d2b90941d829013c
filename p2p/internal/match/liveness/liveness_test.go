package liveness_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/liveness"
	"github.com/tandem/tandem/p2p/internal/match/parttest"
)

const ms = time.Millisecond

func TestAGuestDoubtsItsLeaderOnlyWhileThatShowsNoMajority(t *testing.T) {
	f := parttest.New(t, 2, 3)
	f.Start()
	host := f.Room.Member(1)
	for _, step := range []struct {
		at     time.Duration
		says   *control.Heartbeat
		doubts bool
	}{
		{400 * ms, &control.Heartbeat{}, false},
		{800 * ms, &control.Heartbeat{Deposed: true}, false},
		{900 * ms, &control.Heartbeat{Deaf: true}, true},
		{950 * ms, &control.Heartbeat{}, false},
		{1400 * ms, nil, false},
		{1450 * ms, nil, true},
	} {
		if step.says != nil {
			f.Monitor.TakeHeartbeat(step.at, host, *step.says)
		}
		if got := f.Monitor.DoubtsLeader(step.at); got != step.doubts {
			t.Errorf("at %v, after %+v, it doubts: %v", step.at, step.says, got)
		}
	}
}

func TestTimeThatOurOwnGameLostIsNobodysSilence(t *testing.T) {
	f := parttest.New(t, 1, 2)
	f.Start()
	f.Monitor.GameAdvanced(300 * ms)
	if got := f.Monitor.Silence(300*ms, 2); got != 300*ms {
		t.Errorf("the silence is %v", got)
	}
	f.Monitor.GameAdvanced(3 * time.Second)
	if got := f.Monitor.Silence(3100*ms, 2); got != 100*ms {
		t.Errorf("after our game hung, the silence is %v", got)
	}
}

func TestHeartbeatsGoOnlyWhereTheyAreNeeded(t *testing.T) {
	f := parttest.New(t, 2, 3)
	due := func(at time.Duration, to wire.ID) bool { return f.Monitor.Heartbeat(at, to, &control.Heartbeat{}) }
	if !due(0, 1) || due(100*ms, 1) || !due(250*ms, 1) || due(250*ms, 3) {
		t.Error("in a lobby, want four a second to the host and none to a guest")
	}
	if !due(3*time.Second, 3) {
		t.Error("without a host, want one to a guest too")
	}
}

func TestWhoFoundsANewLog(t *testing.T) {
	for name, c := range map[string]struct {
		self, hears wire.ID
		want        liveness.Advice
		after       time.Duration
	}{
		"the lowest on its side": {3, 4, liveness.Found, 5 * time.Second},
		"the next, a turn later": {4, 3, liveness.Found, 6 * time.Second},
	} {
		f := parttest.New(t, c.self, 4)
		e := liveness.Election{Monitor: f.Monitor, RTT: func(time.Duration, wire.ID) time.Duration { return 0 }}
		now, advice := time.Duration(0), liveness.Stay
		for advice == liveness.Stay && now < time.Minute {
			now += control.Interval
			f.Monitor.TakeHeartbeat(now, f.Room.Member(c.hears), control.Heartbeat{Hostless: true, CanFound: true})
			advice = e.Tick(now)
		}
		if advice != c.want || now != c.after {
			t.Errorf("%s: advice %d at %v", name, advice, now)
		}
		// A lower peer that has let its turn pass is left behind.
		if left := e.Refounding(now, 1).Left; len(left) != int(c.self)-1 {
			t.Errorf("%s leaves %+v", name, left)
		}
	}
}

func TestFoundingIsLeftForAWhileToAMemberThatIsAhead(t *testing.T) {
	for name, c := range map[string]struct {
		absent []wire.ID
		round  int
	}{"it is present, and we are not": {absent: []wire.ID{2}}, "it is in the next round": {absent: []wire.ID{3}, round: 1}} {
		f := parttest.New(t, 2, 5)
		f.Start()
		f.Commit(roster.Command{Drop: &roster.Drop{Absent: c.absent, Frame: 1}})
		e := liveness.Election{Monitor: f.Monitor, RTT: func(time.Duration, wire.ID) time.Duration { return 0 }}
		now, advice := time.Duration(0), liveness.Stay
		for ; advice == liveness.Stay && now < time.Minute; now += control.Interval {
			f.Monitor.GameAdvanced(now)
			f.Monitor.TakeHeartbeat(now, f.Room.Member(3), control.Heartbeat{Hostless: true, CanFound: true, Round: c.round})
			advice = e.Tick(now)
		}
		if advice != liveness.Found || now < 10*time.Second {
			t.Errorf("%s: advice %d at %v", name, advice, now)
		}
	}
}

func TestOnlyTheHostIsSentTheLastChecksumsAndSeldomAll(t *testing.T) {
	host, guest := parttest.New(t, 1, 2), parttest.New(t, 2, 2)
	sums, sent := make([]uint32, 48), 0
	for i := range 100 {
		now := time.Duration(i) * control.Interval
		if i == 50 {
			sums = append([]uint32{7}, sums[1:]...) // it has been repaired
		}
		up, down := control.Heartbeat{Done: true, Sums: sums}, control.Heartbeat{Done: true, Sums: sums}
		guest.Monitor.Heartbeat(now, 1, &up)
		host.Monitor.Heartbeat(now, 2, &down)
		sent += len(up.Sums) + len(down.Sums)
		host.Monitor.TakeHeartbeat(now, host.Room.Member(2), up)
		if got := host.Monitor.Member(2).Says(now).Sums; !slices.Equal(got, sums) {
			t.Fatalf("at %v the host has %v", now, got)
		}
	}
	if sent > 15*len(sums) {
		t.Errorf("%d checksums were sent in 5 s", sent)
	}
}
