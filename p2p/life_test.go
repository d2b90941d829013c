package p2p_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

func named(name string) p2p.Options {
	return p2p.Options{Game: options.Game, Players: []p2p.Player{{Name: name, Data: []byte(strings.ToUpper(name))}}}
}

func (tb *table) untilAllSaw(kind p2p.EventType, times int, players ...*player) {
	tb.t.Helper()
	for _, p := range players {
		tb.until("told "+string(kind), 5*time.Second, func() bool { return len(p.saw(kind)) == times })
	}
}

// arrivals lists who has joined in the confirmed steps.
func (p *player) arrivals() (list []string) {
	for _, c := range p.game.Changes {
		if c.Kind == p2p.SeatJoined {
			list = append(list, fmt.Sprintf("%d %s %s", c.Seat, c.Name, c.Data))
		}
	}
	return list
}

func TestFromLobbyToRematch(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		tb := &table{Network: p2ptest.New(1, lossy), t: t}
		a := tb.host(p2ptest.Machine{}, named("ann"), p2p.Rules{Players: 3, Start: p2p.WhenReady, Topology: topology})
		b, c := tb.join(p2ptest.Machine{}, named("bo")), tb.join(p2ptest.Machine{}, named("cy"))
		wantError(t, b.SetSettings(nil), p2p.ErrNotHost)
		wantError(t, b.SetPlayer(0, p2p.Player{}), p2p.ErrInvalid)
		wantError(t, b.SetPlayer(1, p2p.Player{Data: make([]byte, 257)}), p2p.ErrInvalid)
		wantError(t, b.Loaded(), p2p.ErrUsage)
		wantError(t, b.Hold(), p2p.ErrUsage)
		settings := strings.Repeat("m", 4096)
		wantError(t, a.SetSettings([]byte(settings)), nil)
		wantError(t, b.SetPlayer(1, p2p.Player{Name: "bo", Data: []byte("fox"), Ready: true}), nil)
		wantError(t, a.SetReady(true), nil)
		tb.Run(time.Minute)
		lobby := c.Lobby()
		if line := lobby.Players[1]; lobby.Phase != p2p.InLobby || string(line.Data) != "fox" || !line.Ready || line.Path != p2p.Direct || (line.RTT-100*ms).Abs() > 20*ms {
			t.Fatalf("%+v", line)
		}

		var seeds []uint64
		for match := 1; match <= 2; match++ {
			for _, p := range tb.players {
				wantError(t, p.SetReady(true), nil)
			}
			tb.untilAllSaw(p2p.Loading, match, a, b, c)
			wantError(t, a.SetSettings(nil), p2p.ErrUsage)
			slow := tb.players[match-1]
			slow.Freeze(8 * time.Second)
			for _, p := range tb.without(match - 1) {
				wantError(t, p.Loaded(), nil)
			}
			if tb.Run(8 * time.Second); c.tick.Status != p2p.Waiting {
				t.Fatalf("%v before all have loaded", c.tick.Status)
			}
			wantError(t, slow.Loaded(), nil)
			tb.untilPlaying(a, b, c)
			tb.advances(170, 3*time.Second, a, b, c)
			step := c.game.Last
			if seeds = append(seeds, step.Seed); string(step.Settings) != settings || step.Seed != b.Lobby().Seed || !slices.Equal(c.arrivals(), []string{"0 ann ANN", "1 bo fox", "2 cy CY"}) {
				t.Fatalf("seed %x, players %q", step.Seed, c.arrivals())
			}
			wantError(t, c.Finish(300), nil)
			tb.untilAllSaw(p2p.Finished, match, a, b, c)
			tb.Run(time.Second)
			if a.ends[match-1] != 300 || !slices.Equal(a.ends, b.ends) || b.Lobby().Players[0].Ready || b.tick.Frame != 0 {
				t.Fatalf("ends %v and %v; %+v", a.ends, b.ends, b.Lobby())
			}
		}
		if seeds[0] == seeds[1] || len(a.saw(p2p.Absent))+len(a.saw(p2p.HostChanged)) > 0 {
			t.Errorf("seeds %x, events %+v", seeds, a.events)
		}
	})
}

func TestLoadingHasALimit(t *testing.T) {
	for slow := range 2 {
		tb := &table{Network: p2ptest.New(1, clean), t: t}
		tb.host(p2ptest.Machine{}, options, p2p.Rules{Start: p2p.WhenReady, LoadTimeout: 10 * time.Second})
		tb.join(p2ptest.Machine{}, options)
		for _, p := range tb.players {
			wantError(t, p.SetReady(true), nil)
		}
		tb.untilAllSaw(p2p.Loading, 1, tb.players...)
		quick := tb.players[1-slow]
		wantError(t, quick.Loaded(), nil)
		tb.Run(11 * time.Second)
		if lobby := quick.Lobby(); lobby.Phase != p2p.InLobby || len(lobby.Players) != 1 || tb.players[slow].tick.Status != p2p.Ended {
			t.Errorf("%+v; the slow one is %v", lobby, tb.players[slow].tick.Status)
		}
	}
}

func TestLateJoinerMayLoadWithoutAdvancing(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	a := tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 3, MinPlayers: 2, Start: p2p.WhenReady})
	b := tb.join(p2ptest.Machine{}, options)
	wantError(t, errors.Join(a.SetReady(true), b.SetReady(true)), nil)
	tb.untilAllSaw(p2p.Loading, 1, a, b)
	wantError(t, errors.Join(a.Loaded(), b.Loaded()), nil)
	tb.untilPlaying(a, b)

	late := tb.join(p2ptest.Machine{}, options)
	tb.untilAllSaw(p2p.Loading, 1, late)
	late.Freeze(20 * time.Second)
	tb.advances(1190, 20*time.Second, a, b)
	if left := a.saw(p2p.Left); len(left) > 0 {
		t.Fatalf("dismissed while it loaded: %+v", left)
	}
	wantError(t, late.Loaded(), nil)
	tb.untilPlaying(late)
}

func TestFinishAtAFrameAlreadyPassed(t *testing.T) {
	tb := settledTable(t, 1, lossy, p2p.Rules{Players: 3}, nil)
	frame := tb.players[0].tick.Confirmed
	for _, p := range tb.players { // as games do that all see the same victory
		wantError(t, p.Finish(frame), nil)
	}
	tb.Run(5 * time.Second)
	for _, p := range tb.players {
		if done := p.saw(p2p.Finished); len(done) != 1 || done[0].Frame != frame || p.ends[0] != tb.players[0].ends[0] || p.ends[0] > frame+30 {
			t.Errorf("%+v, in state %v", done, p.ends)
		}
	}
	tb.advances(115, 2*time.Second, tb.players...)
}

func TestHoldPausesEveryoneAtOneFrame(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		tb := settledTable(t, 1, lossy, p2p.Rules{Players: 3, Topology: topology}, nil)
		asked := tb.players[2].tick.Frame
		wantError(t, tb.players[2].Hold(), nil)
		tb.Run(30 * time.Second)
		for _, p := range tb.players {
			held := p.saw(p2p.Held)
			if p.tick.Status != p2p.Paused || len(held) != 1 || held[0].Peer != 2 || p.tick.Confirmed != held[0].Frame || p.tick.Frame != held[0].Frame || held[0].Frame > asked+20 {
				t.Fatalf("%+v after %+v", p.tick, held)
			}
		}
		tb.players[0].Kill()
		wantError(t, tb.players[1].Resume(), nil)
		tb.untilAllSaw(p2p.Resumed, 1, tb.players[1:]...)
		tb.advances(110, 2*time.Second, tb.players[1:]...)
	})
}

func TestHoldAndResumeAreEachHeardOnce(t *testing.T) {
	for gap := time.Duration(0); gap < 300*ms; gap += 40 * ms {
		tb := settledTable(t, 1, clean, p2p.Rules{Players: 3}, nil)
		host, guest := tb.players[0], tb.players[1]
		want := func(status p2p.Status, first, second func() error) {
			t.Helper()
			wantError(t, first(), nil)
			tb.Run(gap)
			wantError(t, second(), nil)
			wantError(t, guest.SetReady(true), nil) // which repeats its wishes
			if tb.Run(2 * time.Second); host.tick.Status != status {
				t.Errorf("with %v between the calls: %v", gap, host.tick.Status)
			}
		}
		want(p2p.Playing, guest.Hold, guest.Resume)
		want(p2p.Paused, guest.Hold, guest.Hold)
		want(p2p.Paused, guest.Resume, guest.Hold)
		want(p2p.Playing, host.Resume, host.Resume)
	}
}

func TestADistantFinishChangesNothingUntilThen(t *testing.T) {
	tb := settledTable(t, 1, clean, p2p.Rules{Players: 3}, nil)
	a, b, c := tb.players[0], tb.players[1], tb.players[2]
	wantError(t, a.Hold(), nil)
	tb.Run(time.Second)
	wantError(t, b.Finish(18000), nil)
	if tb.Run(time.Second); c.tick.Status != p2p.Paused {
		t.Errorf("the pause ended: %v", c.tick.Status)
	}
	wantError(t, a.Resume(), nil)
	c.Freeze(2 * time.Second)
	tb.Run(5 * time.Second)
	wantError(t, c.Finish(900), nil)
	tb.Run(15 * time.Second)
	if len(a.saw(p2p.Returned)) != 1 || !slices.Equal(a.ends, []int{900}) {
		t.Errorf("it ended at %v, after %+v", a.ends, a.saw(p2p.Returned))
	}
}

func TestLateJoinAndSecondLocalPlayer(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		tb := &table{Network: p2ptest.New(1, clean), t: t}
		a := tb.host(p2ptest.Machine{}, named("ann"), p2p.Rules{Players: 4, MinPlayers: 1, Topology: topology})
		tb.advances(115, 2*time.Second, a)
		b := tb.join(p2ptest.Machine{}, named("bo"))
		tb.untilPlaying(b)
		for _, p := range []*player{b, a} {
			wantError(t, p.AddPlayer(p2p.Player{Name: "pal", Data: []byte{'0' + byte(p.Room.Peer())}}), nil)
			if freeze := tb.longestFreeze(2*time.Second, a, b); freeze > 40*ms {
				t.Errorf("frozen for %v", freeze)
			}
		}
		wantError(t, a.AddPlayer(p2p.Player{}), p2p.ErrRoomFull)
		if !slices.Equal(a.arrivals(), []string{"0 ann ANN", "1 bo BO", "2 pal 1", "3 pal 0"}) || !slices.Equal(b.Seats(), []int{1, 2}) {
			t.Errorf("%q; seats %v", a.arrivals(), b.Seats())
		}
		if tb.advances(118, 2*time.Second, a, b); slices.ContainsFunc(b.game.Last.Inputs, func(input []byte) bool { return len(input) != 4 }) {
			t.Errorf("inputs %x", b.game.Last.Inputs)
		}
	})
}

func TestTwoWantTheLastSeat(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	a := tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 3, MinPlayers: 2})
	b := tb.join(p2ptest.Machine{}, options)
	tb.untilPlaying(a, b)
	wantError(t, b.AddPlayer(p2p.Player{}), nil)
	wantError(t, a.AddPlayer(p2p.Player{}), nil)
	tb.untilAllSaw(p2p.SeatRefused, 1, b)
}

func TestLocalRoomHasTheSameLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room := mustEnter(t)(p2p.Local(p2p.Options{Players: []p2p.Player{{Ready: true}}}, p2p.Rules{Start: p2p.WhenReady}))
		var story []string
		for len(story) < 7 && room.Wait(t.Context()) == nil {
			tick, err := room.Advance(&tally{}, nil)
			wantError(t, err, nil)
			for _, e := range tick.Events {
				next := map[p2p.EventType]func() error{
					p2p.Loading: room.Loaded, p2p.Started: room.Hold, p2p.Held: room.Resume,
					p2p.Resumed: func() error { return room.Finish(40) }, p2p.Finished: func() error { return room.SetReady(true) },
				}[e.Type]
				if next != nil {
					story = append(story, string(e.Type))
					wantError(t, next(), nil)
				}
			}
		}
		if got := strings.Join(story, " "); got != "loading started held resumed finished loading started" {
			t.Error(got)
		}
	})
}

func TestAutomaticInputDelay(t *testing.T) {
	for _, c := range []struct {
		link  time.Duration
		rules p2p.Rules
		want  int
	}{
		{0, p2p.Rules{}, 0},
		{20 * ms, p2p.Rules{}, 1},
		{50 * ms, p2p.Rules{}, 2},
		{100 * ms, p2p.Rules{}, 4},
		{100 * ms, p2p.Rules{MaxInputDelay: 3}, 3},
		{0, p2p.Rules{MinInputDelay: 2}, 2},
		{40 * ms, p2p.Rules{Window: p2p.None}, 6},
	} {
		c.rules.Players = 2
		tb := settledTable(t, 1, p2p.Conditions{Delay: c.link, Jitter: c.link / 8, Loss: 0.02}, c.rules, nil)
		tb.Run(15 * time.Second)
		p, changes := tb.players[1], 0
		for was := p.Stats().InputDelay; tb.Now() < 2*time.Minute; tb.Run(100 * ms) {
			if now := p.Stats().InputDelay; now != was {
				was, changes = now, changes+1
			}
		}
		if got := p.Stats().InputDelay; got != c.want || changes > 1 {
			t.Errorf("%+v: delay %d after %d changes", c, got, changes)
		}
		tb.advances(595, 10*time.Second, tb.players...)
	}
}

func TestTheInputDelayIsSoonRightInAMatchThatBeginsOnTheRelay(t *testing.T) {
	for seed := range uint64(8) {
		// Every hop takes as long, so the relay doubles the round trip.
		tb := newTable(t, seed, p2p.Conditions{Delay: 50 * ms, Jitter: time.Duration(seed) * ms}, p2p.Rules{})
		for tb.Run(2 * time.Second); tb.Now() < 20*time.Second; tb.Run(100 * ms) {
			if a, b := tb.players[0].Stats().InputDelay, tb.players[1].Stats().InputDelay; a != 2 || b != 2 {
				t.Fatalf("seed %d: delays of %d and %d at %v", seed, a, b, tb.Now())
			}
		}
	}
}

func TestInputDelayFollowsTheLinkAndTheGame(t *testing.T) {
	tb := settledTable(t, 1, clean, p2p.Rules{Players: 2}, nil)
	p := tb.players[1]
	want := func(after time.Duration, delay int) {
		t.Helper()
		if tb.Run(after); p.Stats().InputDelay != delay || p.tick.InputFrame-p.tick.Frame+1 != delay {
			t.Errorf("delay %d, want %d; %+v", p.Stats().InputDelay, delay, p.tick)
		}
	}
	tb.worsen(p, p2p.Conditions{Delay: 110 * ms})
	want(20*time.Second, 4)
	wantError(t, p.SetInputDelay(61), p2p.ErrInvalid)
	wantError(t, p.SetInputDelay(9), nil)
	tb.worsen(p, clean)
	want(5*time.Second, 9)
	wantError(t, p.SetInputDelay(0), nil)
	want(30*time.Second, 1)
}
