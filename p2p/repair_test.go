// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
)

func TestDesyncIsOutvotedAndRepaired(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		for _, c := range []struct {
			players         int
			corrupt, losers []int
		}{
			{2, []int{1}, []int{1}},
			{2, []int{0}, []int{1}}, // a tie goes to the host, right or wrong
			{3, []int{2}, []int{2}},
			{3, []int{0}, []int{0}},
			{5, []int{0, 3}, []int{0, 3}},
		} {
			t.Run(fmt.Sprint(c), func(t *testing.T) {
				tb := settledTable(t, 1, lossy, p2p.Rules{Players: c.players, Topology: topology}, nil)
				tb.corrupted = true
				_ = tb.players[0].Hold() // so that all go wrong in the same frame
				tb.Run(time.Second)
				var frame int
				for _, i := range c.corrupt {
					frame = tb.players[i].game.Corrupt(1)
				}
				_ = tb.players[0].Resume()
				tb.Run(500 * ms)
				tb.advances(175, 3*time.Second, tb.players...)
				for i, p := range tb.players {
					var named []int
					for _, e := range p.saw(p2p.Desync) {
						if named = append(named, e.Peer); e.Frame != frame {
							t.Errorf("player %d was told frame %d, not %d", i, e.Frame, frame)
						}
					}
					repairs := len(slices.DeleteFunc(slices.Clone(c.losers), func(loser int) bool { return loser != i }))
					if !slices.Equal(named, c.losers) || p.game.Transfers != repairs || len(p.saw(p2p.Repaired)) != repairs ||
						p.game.Flaw() != tb.players[0].game.Flaw() || len(p.saw(p2p.Absent)) > 0 {
						t.Errorf("player %d: told of %v, loaded %d states, has flaw %d", i, named, p.game.Transfers, p.game.Flaw())
					}
				}
			})
		}
	})
}

func TestRepairCanBeTurnedOff(t *testing.T) {
	tb := settledTable(t, 1, clean, p2p.Rules{Players: 3, NoRepair: true}, nil)
	tb.corrupted = true
	tb.players[1].game.Corrupt(1)
	tb.advances(595, 10*time.Second, tb.players...)
	if tb.wantStory("desync 1", "", tb.players...); tb.players[1].game.Flaw() != 1 {
		t.Error("it was repaired")
	}
}

func TestAPlayerThatIsOutOfSyncIsTheLastToHost(t *testing.T) {
	for wrong := 1; wrong <= 2; wrong++ {
		tb := settledTable(t, 1, clean, p2p.Rules{Players: 3, NoRepair: true}, nil)
		tb.corrupted = true
		tb.players[wrong].game.Corrupt(1)
		tb.Run(5 * time.Second)
		tb.players[0].Kill()
		tb.Run(3 * time.Second)
		if host := tb.players[wrong].Stats().Host; host != 3-wrong {
			t.Errorf("peer %d is out of sync, and peer %d hosts", wrong, host)
		}
	}
}

func TestRepairGivesUpOnAGameThatKeepsDiverging(t *testing.T) {
	for gap, want := range map[time.Duration]int{2 * time.Second: 3, 40 * time.Second: 6} {
		tb := settledTable(t, 1, clean, p2p.Rules{Players: 2, SaveConfirmedOnly: true}, nil)
		tb.corrupted = true
		p := tb.players[1]
		for range 6 {
			p.game.Corrupt(1)
			tb.Run(gap)
		}
		failed := tb.players[0].saw(p2p.RepairFailed)
		if p.game.Transfers != want || len(failed) != (6-want)/3 || len(failed) > 0 && failed[0].Reason != "diverging" {
			t.Errorf("every %v: %d repairs, then %+v", gap, p.game.Transfers, failed)
		}
		tb.advances(118, 2*time.Second, tb.players...)
	}
}

func TestSpectatorRepairsItself(t *testing.T) {
	tb := settledTable(t, 1, clean, p2p.Rules{Players: 2}, nil)
	watcher := tb.spectate(0)
	tb.untilPlaying(watcher)
	tb.corrupted = true
	for times := 1; times <= 5; times++ {
		watcher.game.Corrupt(1)
		tb.untilAllSaw(p2p.Repaired, times, watcher)
		tb.Run(40 * time.Second)
	}
	if tb.wantStory("spectator_joined 2", "", tb.players[:2]...); watcher.game.Flaw() != 0 {
		t.Error("it is still wrong")
	}
}
