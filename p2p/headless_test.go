// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

func headless(o p2p.Options) p2p.Options {
	o.Seats = p2p.None
	return o
}

// simulatedTable is a running match whose last member, with identified(9), has joined it headless.
func simulatedTable(t *testing.T, rules p2p.Rules) (*table, *player) {
	t.Helper()
	rules.Headless, rules.OnSilence = 1, p2p.Continue
	tb := settledTable(t, 1, clean, rules, nil)
	simulator := tb.join(p2ptest.Machine{}, headless(identified(9)))
	tb.untilPlaying(simulator)
	tb.Run(2 * time.Second)
	return tb, simulator
}

func TestRoomLimitsHeadlessJoiners(t *testing.T) {
	for _, limit := range []int{0, 1, 16} {
		tb := &table{Network: p2ptest.New(1, clean), t: t}
		host := tb.host(p2ptest.Machine{}, headless(options), p2p.Rules{Headless: limit})
		for range limit {
			tb.join(p2ptest.Machine{}, headless(options))
		}
		_, err := tb.Join(p2ptest.Machine{}, headless(options), host.Code())
		wantError(t, err, p2p.ErrRoomFull, fmt.Sprint("rule Headless allows ", limit))
		if got := tb.players[limit].Rules().Headless; got != limit {
			t.Errorf("the rule is %d, want %d", got, limit)
		}
		if limit > 0 {
			_ = tb.players[1].Close()
			tb.Run(time.Second)
			tb.join(p2ptest.Machine{}, headless(options))
		}
	}
	for _, limit := range []int{-1, 17} {
		_, err := p2ptest.New(1, clean).Host(p2ptest.Machine{}, options, p2p.Rules{Headless: limit})
		wantError(t, err, p2p.ErrInvalid, "headless joiners")
	}
}

func TestHeadlessMemberIsNoPlayerInTheLobby(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	a := tb.host(p2ptest.Machine{}, options, p2p.Rules{Headless: 1, Start: p2p.WhenReady})
	tb.join(p2ptest.Machine{}, headless(options))
	wantError(t, a.SetReady(true), nil)
	tb.Run(2 * time.Second)
	if lobby := a.Lobby(); lobby.Phase != p2p.InLobby || len(lobby.Players) != 1 || lobby.Spectators != 0 {
		t.Fatalf("%+v", lobby)
	}
	wantError(t, tb.join(p2ptest.Machine{}, options).SetReady(true), nil)
	tb.untilAllSaw(p2p.Loading, 1, tb.players...)
	for _, p := range tb.players {
		wantError(t, p.Loaded(), nil)
	}
	tb.untilPlaying(tb.players...)
	tb.advances(290, 5*time.Second, tb.players...)
}

func TestHeadlessJoinerKnocks(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	host := tb.host(p2ptest.Machine{}, options, p2p.Rules{Headless: 1, Vet: true})
	tb.After(2*time.Second, func() {
		for _, e := range host.saw(p2p.Knocked) {
			if e.Reason == "headless" {
				wantError(t, host.Admit(e.Joiner), nil)
			}
		}
	})
	tb.join(p2ptest.Machine{}, headless(options))
}

// One of two players is no majority, so only the third vote avoids a split.
func TestHeadlessMemberVotes(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		tb, simulator := simulatedTable(t, p2p.Rules{Players: 2, Topology: topology})
		tb.players[1].Kill()
		if freeze := tb.longestFreeze(8*time.Second, tb.players[0], simulator); freeze > 900*ms {
			t.Errorf("frozen for %v", freeze)
		}
		tb.wantStory("joined 2, absent 1, left 1 timeout", "absent 1, left 1", tb.players[0])
	})
}

func TestHeadlessMemberBecomesHost(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		tb, simulator := simulatedTable(t, p2p.Rules{Players: 2, Topology: topology})
		wantError(t, tb.players[0].HandOver(2), nil)
		tb.advances(280, 5*time.Second, tb.players...)
		tb.wantStory("joined 2, host_changed 2", "", tb.players[:2]...)
		_, _ = tb.players[0].Close(), tb.players[1].Close()
		tb.Run(2 * time.Second)
		tb.untilPlaying(tb.seat(tb.Join(p2ptest.Machine{}, options, simulator.Code())))
	})
}

func TestHeadlessMemberIsAbsentAndReturns(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		tb, simulator := simulatedTable(t, p2p.Rules{Players: 2, Topology: topology})
		host := tb.players[0]
		simulator.Freeze(2 * time.Second)
		tb.until("absent", 900*ms, func() bool { return len(host.saw(p2p.Absent)) == 1 })
		tb.Run(4 * time.Second)
		tb.advances(110, 2*time.Second, tb.players...)

		simulator.Kill()
		tb.until("absent again", 900*ms, func() bool { return len(host.saw(p2p.Absent)) == 2 })
		_, err := tb.Join(p2ptest.Machine{}, identified(9), host.Code())
		wantError(t, err, p2p.ErrRefused, "without a seat")
		again := tb.join(p2ptest.Machine{}, headless(identified(9)))
		tb.untilPlaying(again)
		tb.advances(110, 2*time.Second, tb.without(2)...)
		tb.wantStory("joined 2, absent 2, returned 2, absent 2, returned 2", "", tb.players[:2]...)
	})
}

func TestHeadlessMemberOwnsEntities(t *testing.T) {
	for _, noRollback := range []bool{true, false} {
		tb := shining(t, clean, p2p.Rules{Players: 3, Headless: 1, NoRollback: noRollback}, 3)
		host, o := tb.players[0], headless(withSchema)
		o.Identity = identified(9).Identity
		for life := range 2 {
			simulator := tb.shine(tb.Join(p2ptest.Machine{}, o, host.Code()))
			tb.Run(3 * time.Second)
			if peers := host.Stats().Peers; len(peers) != 3 || !peers[2].Present || simulator.Room.Peer() != 3 {
				t.Fatalf("no rollback %v, life %d: %+v", noRollback, life, peers)
			}
			if life == 0 {
				tb.seeEachOther(tb.players...)
			}
			simulator.Kill()
			tb.until("absent", 900*ms, func() bool { return len(host.saw(p2p.Absent)) == life+1 })
		}
	}
}
