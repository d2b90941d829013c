package p2p_test

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

var cut = p2p.Conditions{Loss: 1}

func identified(n int) p2p.Options {
	o, seed := options, make([]byte, ed25519.SeedSize)
	seed[0] = byte(n)
	o.Identity = ed25519.NewKeyFromSeed(seed)
	return o
}

// settledTable is a match that has run for a while. Player n has identified(n).
func settledTable(t *testing.T, seed uint64, c p2p.Conditions, rules p2p.Rules, padding []byte) *table {
	t.Helper()
	tb := &table{Network: p2ptest.New(seed, c), t: t, padding: padding}
	tb.host(p2ptest.Machine{}, identified(0), rules)
	for len(tb.players) < rules.Players {
		tb.join(p2ptest.Machine{}, identified(len(tb.players)))
	}
	tb.untilPlaying(tb.players...)
	tb.Run(4 * time.Second)
	return tb
}

func (tb *table) without(victims ...int) (rest []*player) {
	for i, p := range tb.players {
		if !slices.Contains(victims, i) {
			rest = append(rest, p)
		}
	}
	return rest
}

// longestFreeze plays for a while, and returns the longest wait of any of them for a new frame.
func (tb *table) longestFreeze(d time.Duration, players ...*player) (longest time.Duration) {
	frames, since := make([]int, len(players)), make([]time.Duration, len(players))
	for end := tb.Now() + d; tb.Now() < end; tb.Run(ms) {
		for i, p := range players {
			if p.tick.Frame != frames[i] {
				frames[i], since[i] = p.tick.Frame, tb.Now()
			}
			longest = max(longest, tb.Now()-since[i])
		}
	}
	return longest
}

// story tells the events about the roster, and the confirmed changes after frame 0.
func (p *player) story() (events, changes string) {
	var told, stepped []string
	for _, e := range p.events[slices.IndexFunc(p.events, func(e p2p.Event) bool { return e.Type == p2p.Started })+1:] {
		if e.Type != p2p.PathChanged && e.Type != p2p.Transfer {
			told = append(told, strings.Join(strings.Fields(strings.Replace(fmt.Sprint(e.Type, " ", e.Peer, " ", e.Reason, e.Topology), "-1", "", 1)), " "))
		}
	}
	for _, c := range p.game.Changes {
		if c.Frame > 0 {
			stepped = append(stepped, fmt.Sprint(c.Kind, " ", c.Seat))
		}
	}
	return strings.Join(told, ", "), strings.Join(stepped, ", ")
}

func (tb *table) wantStory(events, changes string, players ...*player) {
	tb.t.Helper()
	for _, p := range players {
		if e, c := p.story(); e != events || c != changes {
			tb.t.Errorf("seats %v saw %q and stepped %q; want %q and %q", p.Seats(), e, c, events, changes)
		}
	}
}

func eachTopology(t *testing.T, test func(*testing.T, p2p.Topology)) {
	for _, topology := range []p2p.Topology{p2p.Mesh, p2p.Served} {
		t.Run(string(topology), func(t *testing.T) { test(t, topology) })
	}
}

func TestMatchOutlivesAnyPlayer(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		for seed := range uint64(8) {
			victim, events := 3, "absent 3, left 3 timeout"
			if seed%2 == 0 {
				victim, events = 0, "absent 0, host_changed 1, left 0 timeout"
			}
			tb := settledTable(t, seed, clean, p2p.Rules{Players: 4, Topology: topology}, nil)
			// Its last inputs reach only one survivor.
			for _, to := range []*p2ptest.Peer{tb.players[1].Peer, tb.players[3-victim].Peer, nil} {
				tb.Shape(tb.players[victim].Peer, to, cut)
			}
			tb.After(40*ms, tb.players[victim].Kill)
			if freeze := tb.longestFreeze(8*time.Second, tb.without(victim)...); freeze > 900*ms {
				t.Errorf("seed %d: frozen for %v", seed, freeze)
			}
			tb.wantStory(events, fmt.Sprintf("absent %d, left %[1]d", victim), tb.without(victim)...)
		}
	})
}

func TestGracefulLeaveTakesEffectAtOnce(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		for _, c := range []struct {
			players, leaver int
			events          string
		}{
			{2, 1, "left 1 quit"},
			{2, 0, "left 0 quit, host_changed 1"},
			{3, 2, "left 2 quit"},
			{3, 0, "left 0 quit, host_changed 1"},
		} {
			tb := settledTable(t, 1, clean, p2p.Rules{Players: c.players, Topology: topology}, nil)
			code, rest := tb.players[0].Code(), tb.without(c.leaver)
			_ = tb.players[c.leaver].Close()
			if freeze := tb.longestFreeze(10*time.Second, rest...); freeze > 300*ms {
				t.Errorf("%+v: frozen for %v", c, freeze)
			}
			tb.wantStory(c.events, fmt.Sprint("left ", c.leaver), rest...)
			tb.untilPlaying(tb.seat(tb.Join(p2ptest.Machine{}, options, code)))
		}
	})
}

func TestMostOfTheRoomQuitsAtOnce(t *testing.T) {
	tb := settledTable(t, 1, clean, p2p.Rules{Players: 5}, nil)
	for _, p := range tb.players[:3] {
		_ = p.Close()
	}
	tb.Run(2 * time.Second)
	tb.advances(115, 2*time.Second, tb.players[3:]...)
	tb.wantStory("left 0 quit, left 1 quit, left 2 quit, host_changed 3", "left 0, left 1, left 2", tb.players[3:]...)
}

func TestAbsentPlayerComesBackByItself(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		for name, fault := range map[string]func(*table, *player){
			"network": func(tb *table, p *player) { tb.Partition(p.Peer); tb.After(2*time.Second, tb.Heal) },
			"game":    func(_ *table, p *player) { p.Freeze(2 * time.Second) },
		} {
			for victim, events := range map[int]string{2: "absent 2, returned 2", 0: "absent 0, host_changed 1, returned 0"} {
				tb := settledTable(t, 1, clean, p2p.Rules{Players: 3, Topology: topology}, nil)
				fault(tb, tb.players[victim])
				if freeze := tb.longestFreeze(5*time.Second, tb.without(victim)...); freeze > 900*ms {
					t.Errorf("%s of %d: frozen for %v", name, victim, freeze)
				}
				tb.advances(118, 2*time.Second, tb.players...)
				tb.wantStory(events, fmt.Sprintf("absent %d, returned %[1]d", victim), tb.without(victim)...)
				if p := tb.players[victim]; p.game.Transfers > 1 || p.tick.Status != p2p.Playing {
					t.Errorf("%s of %d: %v after %d transfers", name, victim, p.tick.Status, p.game.Transfers)
				}
			}
		}
	})
}

func TestWaitStallsEveryoneUntilThePlayerIsBack(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		tb := settledTable(t, 1, clean, p2p.Rules{Players: 3, OnSilence: p2p.Wait, Topology: topology}, nil)
		tb.Partition(tb.players[2].Peer)
		tb.After(3*time.Second, tb.Heal)
		if freeze := tb.longestFreeze(5*time.Second, tb.players[0]); freeze < 2300*ms || freeze > 3300*ms {
			t.Errorf("frozen for %v", freeze)
		}
		tb.advances(118, 2*time.Second, tb.players...)
		tb.wantStory("", "", tb.players...)
	})
}

func TestRestartedPlayerGetsItsSeatBack(t *testing.T) {
	for _, c := range []struct {
		players, victim int
		away            time.Duration
		events, changes string
	}{
		{3, 2, 2 * time.Second, "absent 2, returned 2", "absent 2, returned 2"},
		{3, 0, 0, "absent 0, host_changed 1, returned 0", "absent 0, returned 0"},
		{2, 1, time.Second, "absent 1, returned 1", ""},
		{2, 0, time.Second, "absent 0, host_changed 1, returned 0", ""},
		{3, 1, 20 * time.Second, "absent 1, left 1 timeout, joined 3", "absent 1, left 1, joined 1"},
		{2, 0, 20 * time.Second, "left 0 timeout, split, host_changed 1, joined 2", "left 0, joined 0"},
	} {
		t.Run(fmt.Sprint(c.players, c.victim, c.away), func(t *testing.T) {
			tb := settledTable(t, 1, clean, p2p.Rules{Players: c.players}, nil)
			code, rest := tb.players[0].Code(), tb.without(c.victim)
			tb.players[c.victim].Kill()
			tb.Run(c.away)
			again := tb.seat(tb.Join(p2ptest.Machine{NAT: p2ptest.Symmetric}, identified(c.victim), code))
			tb.Run(2 * time.Second)
			tb.advances(118, 2*time.Second, append(rest, again)...)
			tb.wantStory(c.events, c.changes, rest...)
			if !slices.Equal(again.Seats(), []int{c.victim}) || again.game.Last.Inputs[c.victim] == nil {
				t.Errorf("seats %v, inputs %x", again.Seats(), again.game.Last.Inputs)
			}
		})
	}
}

func TestSameIdentityTwiceIsRefused(t *testing.T) {
	tb := settledTable(t, 1, clean, p2p.Rules{Players: 2}, nil)
	for twin := range 2 {
		_, err := tb.Join(p2ptest.Machine{}, identified(twin), tb.players[0].Code())
		wantError(t, err, p2p.ErrRefused, "same identity")
	}
	tb.wantStory("", "", tb.players...)
}

func TestPartitionSplitsTheMatch(t *testing.T) {
	tb := settledTable(t, 1, clean, p2p.Rules{Players: 5}, nil)
	code, minority, majority := tb.players[0].Code(), tb.players[:2], tb.players[2:]
	tb.Partition(minority[0].Peer, minority[1].Peer)
	tb.Run(time.Second)
	stopped := minority[0].tick.Confirmed
	tb.Run(3500 * ms)
	if got := minority[0].tick.Confirmed; got != stopped {
		t.Errorf("the minority went from frame %d to %d", stopped, got)
	}
	tb.Run(2 * time.Second)
	tb.Heal()
	tb.Run(10 * time.Second)
	tb.advances(118, 2*time.Second, tb.players...)
	tb.wantStory("left 2 timeout, left 3 timeout, left 4 timeout, split, code_changed", "left 2, left 3, left 4", minority...)
	tb.wantStory("absent 0, absent 1, host_changed 2, left 0 timeout, left 1 timeout", "absent 0, absent 1, left 0, left 1", majority...)
	if majority[0].Code() != code || minority[0].Code() == code || minority[1].Code() != minority[0].Code() || minority[1].game.Transfers != 1 {
		t.Errorf("codes %s, %s and %s, from %s", majority[0].Code(), minority[0].Code(), minority[1].Code(), code)
	}
}

func TestBestConnectedBecomesHost(t *testing.T) {
	tb := settledTable(t, 1, p2p.Conditions{Delay: 60 * ms}, p2p.Rules{Players: 4}, nil)
	for _, p := range tb.players[:3] {
		tb.Shape(p.Peer, tb.players[3].Peer, p2p.Conditions{Delay: 10 * ms})
		tb.Shape(tb.players[3].Peer, p.Peer, p2p.Conditions{Delay: 10 * ms})
	}
	tb.Run(20 * time.Second)
	tb.players[0].Kill()
	tb.Run(2 * time.Second)
	tb.wantStory("absent 0, host_changed 3", "absent 0", tb.players[1:]...)
}

func TestHostsOrders(t *testing.T) {
	tb := settledTable(t, 1, clean, p2p.Rules{Players: 3}, nil)
	a, b, c := tb.players[0], tb.players[1], tb.players[2]
	code := a.Code()
	wantError(t, b.Remove(0, ""), p2p.ErrNotHost)
	wantError(t, a.Remove(0, ""), p2p.ErrInvalid)
	wantError(t, a.HandOver(7), p2p.ErrInvalid)
	wantError(t, a.Remove(1, strings.Repeat("x", 201)), p2p.ErrInvalid)

	wantError(t, a.HandOver(2), nil)
	if freeze := tb.longestFreeze(time.Second, tb.players...); freeze > 150*ms {
		t.Errorf("frozen for %v", freeze)
	}
	wantError(t, c.Remove(1, "cheating"), nil)
	tb.Run(time.Second)
	wantError(t, b.Wait(t.Context()), p2p.ErrEnded, "removed", "cheating")
	_, err := tb.Join(p2ptest.Machine{}, identified(1), code)
	wantError(t, err, p2p.ErrRefused, "removed")

	wantError(t, c.NewCode(), nil)
	tb.Run(2 * time.Second)
	tb.wantStory("host_changed 2, left 1 removed, code_changed", "left 1", a, c)
	_, err = tb.Join(p2ptest.Machine{}, options, code)
	wantError(t, err, p2p.ErrNoRoom)
	tb.untilPlaying(tb.join(p2ptest.Machine{}, options))
}

func TestOrdersOutliveTheHostThatGaveThem(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		tb := settledTable(t, 1, clean, p2p.Rules{Players: 5, Topology: topology}, nil)
		host, code := tb.players[0], tb.players[0].Code()
		wantError(t, errors.Join(host.Remove(1, "bye"), host.NewCode(), host.Close()), nil)
		tb.Run(3 * time.Second)
		wantError(t, tb.players[1].Wait(t.Context()), p2p.ErrEnded, "removed")
		if p := tb.players[2]; p.Code() == code || len(p.Stats().Peers) != 2 {
			t.Errorf("code %s; %+v", p.Code(), p.saw(p2p.Left))
		}
		_, err := tb.Join(p2ptest.Machine{}, identified(1), tb.players[2].Code())
		wantError(t, err, p2p.ErrRefused)
	})
}

func TestAHostsTroubleIsNotHeldAgainstItsGuests(t *testing.T) {
	for name, trouble := range map[string]func(*table){
		"goes deaf": func(tb *table) {
			for _, p := range append(tb.without(0), &player{}) {
				tb.Shape(p.Peer, tb.players[0].Peer, cut)
			}
		},
		"blinks":     func(tb *table) { tb.Partition(tb.players[0].Peer); tb.After(550*ms, tb.Heal) },
		"dies":       func(tb *table) { tb.players[0].Kill() },
		"hands over": func(tb *table) { _ = tb.players[0].HandOver(-1) },
	} {
		for seed := range uint64(6) {
			tb := settledTable(t, seed, p2p.Conditions{Delay: 100 * ms, Loss: 0.1}, p2p.Rules{Players: 4, Topology: p2p.Served}, nil)
			trouble(tb)
			tb.Run(4 * time.Second)
			if absent := tb.players[1].saw(p2p.Absent); slices.ContainsFunc(absent, func(e p2p.Event) bool { return e.Peer != 0 }) {
				t.Errorf("seed %d, the host %s: %+v", seed, name, absent)
			}
		}
	}
}

func TestHostsGameVetsJoiners(t *testing.T) {
	net := p2ptest.New(1, clean)
	host, _ := net.Host(p2ptest.Machine{}, options, p2p.Rules{Vet: true})
	host.Play(&tally{}, inputs.Input, func(tick p2p.Tick) {
		for _, e := range tick.Events {
			switch {
			case e.Type != p2p.Knocked:
			case e.Identity.Equal(identified(1).Identity.Public()):
				wantError(t, host.Refuse(e.Joiner, "friends only"), nil)
				wantError(t, host.Admit(e.Joiner), p2p.ErrInvalid)
			case e.Identity.Equal(identified(2).Identity.Public()):
				wantError(t, host.Admit(e.Joiner), nil)
			}
		}
	})
	join := func(n int) error {
		_, err := net.Join(p2ptest.Machine{}, identified(n), host.Code())
		return err
	}
	wantError(t, join(1), p2p.ErrRefused, "friends only")
	wantError(t, join(3), p2p.ErrRefused, "did not decide")
	wantError(t, join(2), nil)
}

func TestLargeStateArrivesWithoutHoldingUpTheOthers(t *testing.T) {
	padding := make([]byte, 3<<20)
	copy(padding, noise(2<<20))
	tb := duelWithState(t, p2p.Conditions{Delay: 25 * ms, Loss: 0.01}, padding)
	p := tb.join(p2ptest.Machine{}, options)
	tb.until("receiving", 2*time.Second, func() bool { return len(p.saw(p2p.Transfer)) > 3 })
	p.ResetStreams()
	was := p.tick.Frame
	for end := tb.Now() + 20*time.Second; p.tick.Status != p2p.Playing && tb.Now() < end; {
		if freeze := tb.longestFreeze(100*ms, tb.players[:2]...); freeze > 50*ms {
			t.Fatalf("frozen for %v", freeze)
		}
		if p.game.Transfers > 0 && was > 0 && p.tick.Frame-was > 8*4 && p.game.Last.Frame < was {
			t.Fatalf("from frame %d to %d in three ticks", was, p.tick.Frame)
		}
		was = p.tick.Frame
	}
	progress := p.saw(p2p.Transfer)
	if last := progress[len(progress)-1]; p.tick.Status != p2p.Playing || len(progress) < 8 || last.Done != last.Total || last.Total < len(padding) {
		t.Errorf("%v after %d events, the last %+v", p.tick.Status, len(progress), last)
	}
}

// bloated is a game whose shared state has the given size.
func playBloated(p *p2ptest.Peer, size int, events *[]p2p.Event, loaded *int) {
	p.Loop(func() time.Duration {
		tick, requests, _ := p.Plan(nil)
		*events = append(*events, tick.Events...)
		for _, r := range requests {
			switch {
			case r.Do == p2p.DoSave:
				_ = p.Saved(r.Frame, 0)
			case r.Do == p2p.DoShare:
				_ = p.Shared(r.Frame, make([]byte, size))
			case r.State != nil:
				*loaded = len(r.State)
			}
		}
		return tick.Next
	})
}

func TestStateSizeLimits(t *testing.T) {
	for _, size := range []int{0, 64 << 20, 64<<20 + 1} {
		tb := settledTable(t, 1, clean, p2p.Rules{Players: 2}, nil)
		_ = tb.players[1].Close()
		tb.Run(time.Second)
		var events []p2p.Event
		loaded := -1
		playBloated(tb.players[0].Peer, size, &events, &loaded)
		guest, _ := tb.Join(p2ptest.Machine{}, options, tb.players[0].Code())
		playBloated(guest, size, &events, &loaded)
		tb.Run(15 * time.Second)
		if size <= 64<<20 {
			if loaded != size || !tb.players[0].Stats().Peers[0].Present {
				t.Errorf("loaded %d bytes of %d", loaded, size)
			}
			continue
		}
		wantError(t, guest.Wait(t.Context()), p2p.ErrEnded, "state_too_large", "64 MiB")
		if !slices.ContainsFunc(events, func(e p2p.Event) bool { return e.Type == p2p.TransferFailed }) {
			t.Error("the host was not told")
		}
	}
}

func TestAFrozenGameIsNotSeatedAgain(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	host := tb.enter(tb.Host(p2ptest.Machine{}, options, p2p.Rules{Players: 3, NoRollback: true}))
	tb.enter(tb.Join(p2ptest.Machine{}, options, host.Code()))
	frozen := tb.enter(tb.Join(p2ptest.Machine{}, options, host.Code()))
	tb.Run(3 * time.Second)
	frozen.Freeze(3 * time.Second)
	tb.Run(5 * time.Second)
	if absent, returned := len(host.saw(p2p.Absent)), len(host.saw(p2p.Returned)); absent != 1 || returned != 1 {
		t.Errorf("it was absent %d times, and returned %d times", absent, returned)
	}
}
