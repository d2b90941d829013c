// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

func (tb *table) spectate(delay time.Duration) *player {
	tb.t.Helper()
	return tb.join(p2ptest.Machine{}, p2p.Options{Game: options.Game, Spectate: true, SpectateDelay: delay})
}

func TestSixtyFourSpectatorsCostThePlayersNothing(t *testing.T) {
	tb := settledTable(t, 1, clean, p2p.Rules{Players: 2, InputDelay: 2}, nil)
	players := tb.players
	for range 64 {
		tb.spectate(0)
	}
	_, err := tb.Join(p2ptest.Machine{}, p2p.Options{Game: options.Game, Spectate: true}, players[0].Code())
	wantError(t, err, p2p.ErrRoomFull, "64 spectators")
	crowd := tb.players[2:]
	tb.untilPlaying(crowd...)
	wantError(t, crowd[0].Hold(), p2p.ErrUsage)

	crowd[0].Kill()
	crowd[1].Freeze(time.Hour)
	tb.shape(crowd[2], players[0], p2p.Conditions{Delay: 400 * ms, Loss: 0.4})
	_ = crowd[3].Close()
	tb.advances(595, 10*time.Second, crowd[4:]...)
	for _, p := range players {
		if s := p.Stats(); s.Stalls > 0 || len(s.Peers) != 1 || s.Spectators != 61 || len(p.saw(p2p.SpectatorLeft)) != 3 {
			t.Errorf("%+v", s)
		}
	}
	if packets, _ := tb.Sent(players[1].Peer, crowd[5].Peer); packets > 0 || crowd[5].tick.Frame != crowd[5].tick.Confirmed {
		t.Errorf("%d packets from a guest; %+v", packets, crowd[5].tick)
	}
}

func TestSpectatorsSurviveAChangeOfHost(t *testing.T) {
	for _, players := range []int{2, 3} {
		for name, lose := range map[string]func(*player){"dies": (*player).Kill, "quits": func(p *player) { _ = p.Close() }} {
			tb := settledTable(t, 1, lossy, p2p.Rules{Players: players}, nil)
			watchers := []*player{tb.spectate(0), tb.spectate(time.Second)}
			tb.Run(3 * time.Second)
			lose(tb.players[0])
			tb.Run(9 * time.Second)
			tb.advances(110, 2*time.Second, watchers...)
			if w := watchers[1]; w.Stats().Host == 0 || players == 3 && w.game.Transfers != 1 {
				t.Errorf("the host of %d %s: host %d after %d transfers", players, name, w.Stats().Host, w.game.Transfers)
			}
		}
	}
}

func TestDelayedSpectatorSeesEveryFrameOfEveryMatch(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, lossy), t: t}
	a := tb.host(p2ptest.Machine{}, options, p2p.Rules{})
	watcher := tb.spectate(5 * time.Second)
	tb.join(p2ptest.Machine{}, options)
	for match := 1; match <= 2; match++ {
		tb.Run(20 * time.Second)
		if lag := a.tick.Frame - watcher.tick.Frame; lag < 300 || lag > 340 || watcher.tick.Status != p2p.Playing || len(watcher.arrivals()) != 2 {
			t.Fatalf("match %d: %v, %d frames behind, and saw %q", match, watcher.tick.Status, lag, watcher.arrivals())
		}
		wantError(t, a.Finish(0), nil)
		tb.Run(4 * time.Second)
		tb.untilAllSaw(p2p.Finished, match, watcher)
		if watcher.ends[match-1] != a.ends[match-1] {
			t.Errorf("it stopped at %v, and the players at %v", watcher.ends, a.ends)
		}
	}
}

func TestASpectatorThatMissesASplitFollowsItsHost(t *testing.T) {
	for _, rules := range []p2p.Rules{{Players: 2}, {Players: 2, NoRollback: true}} {
		tb := &table{Network: p2ptest.New(1, clean), t: t}
		host := tb.enter(tb.Host(p2ptest.Machine{}, options, rules))
		guest := tb.enter(tb.Join(p2ptest.Machine{}, options, host.Code()))
		watcher := tb.enter(tb.Join(p2ptest.Machine{}, p2p.Options{Game: options.Game, Spectate: true}, host.Code()))
		tb.Run(3 * time.Second)
		guest.Kill()
		tb.Run(4 * time.Second)
		// The host's inputs then reach it before the welcome, which needs a new connection.
		tb.Partition(watcher.Peer)
		tb.untilAllSaw(p2p.Split, 1, host)
		tb.Run(200 * ms)
		watcher.ResetStreams()
		tb.Heal()
		tb.untilAllSaw(p2p.Split, 1, watcher)
	}
}

// The spectator names its space on its first stream. That never gets through, and the two then need no other.
func TestASpectatorReachesAHostThatWasCutOffAsItCame(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, p2p.Conditions{Delay: 100 * ms}), t: t}
	first := tb.enter(tb.Host(p2ptest.Machine{}, options, p2p.Rules{Players: 3, NoRollback: true, Timeout: 30 * time.Second}))
	for range 2 {
		tb.enter(tb.Join(p2ptest.Machine{}, options, first.Code()))
	}
	tb.Run(2 * time.Second)
	watcher := tb.enter(tb.Join(p2ptest.Machine{}, p2p.Options{Game: options.Game, Spectate: true}, first.Code()))
	tb.Partition(first.Peer)
	tb.Run(6 * time.Second)
	tb.Heal()
	tb.Run(5 * time.Second)
	if err := watcher.World().Send(replica.To(0), replica.Message{Data: []byte("hello")}); err != nil {
		t.Fatal(err)
	}
	tb.until("heard", 5*time.Second, func() bool { return len(first.World().Messages()) > 0 })
}

func TestASpectatorReachesAHostWhoseGameSleptThroughItsTerm(t *testing.T) {
	tb := newTable(t, 1, clean, p2p.Rules{Players: 3, OnSilence: p2p.Wait})
	first := tb.players[0]
	first.World()
	first.Freeze(4500 * ms)
	watcher := tb.join(p2ptest.Machine{}, p2p.Options{Game: options.Game, Spectate: true})
	tb.Run(100 * ms)
	wantError(t, watcher.World().Send(replica.To(0), replica.Message{}), nil)
	tb.untilAllSaw(p2p.HostChanged, 1, watcher)
	tb.until("heard", 5*time.Second, func() bool { return first.tick.Messages > 0 })
}
