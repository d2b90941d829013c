// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

func TestADelayedSpectatorSeesMatchesThatAreShorterThanItsDelay(t *testing.T) {
	for seed := range uint64(16) {
		start := []p2p.Start{p2p.WhenSeated, p2p.WhenReady}[seed/15]
		tb := &table{Network: p2ptest.New(seed, lossy), t: t}
		host := tb.host(p2ptest.Machine{}, options, p2p.Rules{Start: start})
		watcher := tb.spectate(20 * time.Second)
		guest := tb.join(p2ptest.Machine{}, options)
		tb.every(100*ms, func(n int) {
			for _, p := range []*player{host, guest} {
				_, _ = p.SetReady(true), p.Loaded()
			}
			if n%20 == 0 { // it loads slowly
				_ = watcher.Loaded()
			}
		})
		for match := 1; match <= 4; match++ {
			tb.untilPlaying(host)
			tb.Run(2 * time.Second)
			wantError(t, host.Finish(0), nil)
			tb.untilAllSaw(p2p.Finished, match, host)
		}
		if watcher.tick.Frame > 0 || watcher.Lobby().Match > 0 || len(watcher.saw(p2p.Joined)) > 1 {
			t.Errorf("%s: before its delay has passed it has %+v in %+v", start, watcher.tick, watcher.Lobby())
		}
		tb.Run(30 * time.Second)
		if !slices.Equal(watcher.ends, host.ends) || watcher.game.Transfers > 0 {
			t.Errorf("seed %d: it stopped at %v after %d transfers, and the players at %v", seed, watcher.ends, watcher.game.Transfers, host.ends)
		}
	}
}

func TestADelayedSpectatorIsNotShownTheStateThatItJoinsAt(t *testing.T) {
	tb := settledTable(t, 1, clean, p2p.Rules{Players: 2}, nil)
	host, watcher := tb.players[0], tb.spectate(10*time.Second)
	for range 150 {
		if tb.Run(100 * ms); watcher.tick.Frame > max(0, host.tick.Frame-600) {
			t.Fatalf("it is at frame %d, and the host at %d", watcher.tick.Frame, host.tick.Frame)
		}
	}
	for _, p := range tb.players[:2] {
		wantError(t, p.Close(), nil)
	}
	tb.advances(520, 9*time.Second, watcher) // it plays out what it has
	tb.until("out", 15*time.Second, func() bool { return watcher.tick.Status == p2p.Ended })
}

func TestADelayedSpectatorIsRepaired(t *testing.T) {
	tb := settledTable(t, 1, clean, p2p.Rules{Players: 2}, nil)
	watcher := tb.spectate(15 * time.Second)
	tb.Run(20 * time.Second)
	tb.corrupted = true
	watcher.game.Corrupt(1)
	tb.until("told", time.Second, func() bool { return len(watcher.saw(p2p.Desync)) > 0 })
	tb.Run(20 * time.Second)
	if len(watcher.saw(p2p.Desync)) != 1 || len(watcher.saw(p2p.Repaired)) != 1 || watcher.game.Flaw() != tb.players[0].game.Flaw() {
		t.Errorf("it saw %v and %v", watcher.saw(p2p.Desync), watcher.saw(p2p.Repaired))
	}
}

func TestASpectatorIsToldOfAWrongResult(t *testing.T) {
	for _, delay := range []time.Duration{0, 3 * time.Second} {
		for _, wrongAt := range []int{0, 202} {
			net := p2ptest.New(1, clean)
			peer, err := net.Host(p2ptest.Machine{}, options, p2p.Rules{})
			host := contend(t, peer, err)
			peer, err = net.Join(p2ptest.Machine{}, p2p.Options{Game: options.Game, Spectate: true, SpectateDelay: delay}, host.Code())
			watcher := contend(t, peer, err)
			watcher.game.wrongAt = wrongAt
			peer, err = net.Join(p2ptest.Machine{}, options, host.Code())
			contend(t, peer, err)
			net.Run(time.Second)
			wantError(t, host.Finish(203), nil)
			net.Run(10 * time.Second)
			told := slices.ContainsFunc(watcher.events, func(e p2p.Event) bool { return e.Type == p2p.Desync })
			if !watcher.finished || told != (wrongAt > 0) {
				t.Errorf("with a delay of %v and a bug at %d, it has %d for %d, and was told: %v", delay, wrongAt, watcher.result, host.result, told)
			}
		}
	}
}

func TestADelayedSpectatorsEntitiesAndMessagesAreDelayed(t *testing.T) {
	type clock struct {
		Millis int32 `replica:"smooth"`
	}
	const delay = 5 * time.Second
	o := p2p.Options{Game: options.Game, Schema: new(replica.Schema)}
	clocks, err := replica.Register[clock](o.Schema, "clock")
	wantError(t, err, nil)
	tb := &table{Network: p2ptest.New(1, lossy), t: t}
	host := tb.enter(tb.Host(p2ptest.Machine{}, o, p2p.Rules{Players: 3, NoRollback: true}))
	owner, heir := tb.enter(tb.Join(p2ptest.Machine{}, o, host.Code())), tb.enter(tb.Join(p2ptest.Machine{}, o, host.Code()))
	o.Spectate, o.SpectateDelay = true, delay
	watcher := tb.enter(tb.Join(p2ptest.Machine{}, o, host.Code()))
	tb.Run(time.Second)
	e, err := owner.Owners().Spawn(replica.Spawn{}, handoff.Terms{})
	wantError(t, err, nil)
	for _, p := range []*player{owner, heir} {
		p.Play(nil, nil, func(p2p.Tick) {
			_ = clocks.Set(p.World(), e, clock{int32(tb.Now() / ms)}) // if it is ours
			wantError(t, p.World().Send(replica.ToOthers(), replica.Message{Data: []byte(tb.Now().String())}), nil)
		})
	}
	var ages []time.Duration
	watcher.Play(nil, nil, func(p2p.Tick) {
		if c, ok := clocks.Get(watcher.World(), e); ok {
			ages = append(ages, tb.Now()-time.Duration(c.Millis)*ms)
		}
		for _, m := range watcher.World().Messages() {
			sent, _ := time.ParseDuration(string(m.Data))
			ages = append(ages, tb.Now()-sent)
		}
	})
	tb.Run(3 * time.Second)
	wantError(t, owner.Owners().Give(2, e), nil)
	tb.Run(time.Second)
	wantError(t, owner.Close(), nil)
	tb.Run(10 * time.Second)
	if info, _ := watcher.World().Info(e); len(ages) < 1000 || slices.Min(ages) < delay || slices.Max(ages) > delay+time.Second || info.Owner != 2 {
		t.Errorf("%d things were from %v to %v old, and the entity is %+v", len(ages), slices.Min(ages), slices.Max(ages), info)
	}

	// What it does itself is not delayed.
	own, err := watcher.World().Spawn(replica.Spawn{})
	wantError(t, err, nil)
	wantError(t, clocks.Set(watcher.World(), own, clock{7}), nil)
	tb.Run(time.Second)
	if c, _ := clocks.Get(host.World(), own); c.Millis != 7 || !slices.Contains(slices.Collect(watcher.World().Entities()), own) {
		t.Errorf("the host has %+v of the spectator's entity", c)
	}
}

func TestADelayedSpectatorIsNotHeldToFramesThatWereUndone(t *testing.T) {
	for offset := time.Duration(0); offset < 140*ms; offset += 20 * ms {
		tb := settledTable(t, 1, p2p.Conditions{Delay: 50 * ms}, p2p.Rules{Players: 3, Topology: p2p.Served}, nil)
		watcher := tb.spectate(2 * time.Second)
		tb.Run(3*time.Second + offset)
		tb.Partition(tb.players[0].Peer, watcher.Peer)
		tb.Run(2 * time.Second)
		tb.Heal()
		tb.Run(5 * time.Second) // a false Desync fails the test
		tb.advances(110, 2*time.Second, watcher)
	}
}
