// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// lobbyOf seats players in a room that waits for one more.
func lobbyOf(t *testing.T, seed uint64, c p2p.Conditions, players int) *table {
	tb := &table{Network: p2ptest.New(seed, c), t: t}
	tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: players + 1, Start: p2p.WhenReady})
	for len(tb.players) < players {
		tb.join(p2ptest.Machine{}, options)
	}
	tb.Run(3 * time.Second)
	return tb
}

func TestAcceptedSettingsOutliveTheirHost(t *testing.T) {
	for _, players := range []int{2, 4} {
		for name, steps := range map[string][]string{"HandOver": {"over"}, "Close": {"close"}, "both": {"over", "set", "close"}} {
			for seed := range uint64(5) {
				tb := lobbyOf(t, seed, lossy, players)
				host, accepted := tb.players[0], ""
				for i, step := range slices.Concat([]string{"set", "set", "set"}, steps) {
					switch text := fmt.Sprint("settings ", i); {
					case step == "over":
						wantError(t, host.HandOver(1), nil)
					case step == "close":
						wantError(t, host.Close(), nil)
					case host.SetSettings([]byte(text)) == nil:
						accepted = text
					}
				}
				tb.Run(5 * time.Second)
				if got := string(tb.players[players-1].Lobby().Settings); got != accepted || accepted == "" {
					t.Errorf("%s with %d players, seed %d: the settings are %q, want %q", name, players, seed, got, accepted)
				}
			}
		}
	}
}

func TestOrdersHoldWhenTheirHostGoesOnUnderANewLog(t *testing.T) {
	tb := lobbyOf(t, 1, clean, 2)
	host := tb.players[0]
	code := host.Code()
	tb.players[1].Kill()
	wantError(t, host.SetSettings([]byte("map")), nil)
	wantError(t, host.NewCode(), nil)
	tb.Run(10 * time.Second)
	if got := host.Lobby(); string(got.Settings) != "map" || len(got.Players) != 1 || host.Code() == code {
		t.Errorf("the code went from %s to %s, and the lobby is %+v", code, host.Code(), got)
	}
}

func TestARequestHoldsWhenItsHostHasJustBegunANewLog(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	host := tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 5, MinPlayers: 4})
	for range 3 {
		tb.join(p2ptest.Machine{}, options)
	}
	tb.untilPlaying(tb.players...)
	guest := tb.players[1]
	tb.players[2].Kill()
	tb.players[3].Kill()
	tb.until("a split", time.Minute, func() bool { return len(host.Lobby().Players) == 2 })
	wantError(t, guest.AddPlayer(p2p.Player{}), nil)
	tb.until("a second seat", 5*time.Second, func() bool { return len(guest.Seats()) == 2 })
}

func TestAMatchThatWasCalledOffTakesNoRequests(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	host, err := tb.Host(p2ptest.Machine{}, options, p2p.Rules{Players: 2, Start: p2p.WhenReady})
	wantError(t, err, nil)
	guest, err := tb.Join(p2ptest.Machine{}, options, host.Code())
	wantError(t, errors.Join(err, host.SetReady(true), guest.SetReady(true)), nil)
	tb.until("loading", 5*time.Second, func() bool { return host.Lobby().Phase == p2p.InLoading })
	wantError(t, guest.Close(), nil)
	tb.until("the lobby", 5*time.Second, func() bool { return host.Lobby().Phase == p2p.InLobby })
	for _, err := range []error{host.Hold(), host.Finish(5), host.SendCommand(0, []byte("buy"))} {
		wantError(t, err, p2p.ErrUsage, "no match is running")
	}
}

func TestSettingsAreRefusedWhileTheRolePasses(t *testing.T) {
	tb := lobbyOf(t, 1, clean, 3)
	wantError(t, tb.players[0].HandOver(1), nil)
	wantError(t, tb.players[0].SetSettings([]byte("old")), p2p.ErrNotHost)
}

// every calls f again and again.
func (tb *table) every(d time.Duration, f func(n int)) {
	var again func(n int)
	again = func(n int) {
		f(n)
		tb.After(d, func() { again(n + 1) })
	}
	again(0)
}

func TestBusyMembersStarveNoRequest(t *testing.T) {
	const trip = 100 * ms
	tb := settledTable(t, 1, p2p.Conditions{Delay: trip / 2}, p2p.Rules{Players: 8}, nil)
	last := tb.players[7]
	for _, p := range tb.players[:7] {
		tb.every(16*ms, func(n int) { _ = p.SetPlayer(p.Seats()[0], p2p.Player{Name: fmt.Sprint(n)}) })
	}
	tb.Run(time.Second)
	wantError(t, last.SetPlayer(7, p2p.Player{Name: "heard"}), nil)
	tb.until("renamed", 5*trip/2, func() bool { return last.Lobby().Players[7].Name == "heard" })
	wantError(t, last.Hold(), nil)
	tb.until("held", 4*trip, func() bool { return len(last.saw(p2p.Held)) > 0 })

	tb.every(50*ms, func(n int) { _ = []func() error{tb.players[1].Resume, tb.players[1].Hold}[n%2]() })
	wantError(t, last.Finish(0), nil)
	tb.untilAllSaw(p2p.Finished, 1, last)
}

func TestAnUnattendedLobbyLosesNoArrivalToABusyMember(t *testing.T) {
	tb := lobbyOf(t, 1, p2p.Conditions{Delay: ms}, 2)
	idle, busy := tb.players[0], tb.players[1]
	idle.Freeze(5 * time.Minute)
	tb.join(p2ptest.Machine{}, options)
	tb.every(50*ms, func(n int) { _ = busy.SetPlayer(1, p2p.Player{Name: fmt.Sprint(n)}) })
	if tb.Run(5 * time.Minute); len(idle.saw(p2p.Joined)) != 3 {
		t.Errorf("it saw %v", idle.saw(p2p.Joined))
	}
}

func identity(n int) p2p.Options {
	seed := binary.BigEndian.AppendUint32(make([]byte, ed25519.SeedSize-4), uint32(n))
	return p2p.Options{Game: options.Game, Identity: ed25519.NewKeyFromSeed(seed)}
}

func TestARemovedPlayerStaysOutThoughItWasLeaving(t *testing.T) {
	removed := 0
	for gap := time.Duration(0); gap < 100*ms; gap += 10 * ms {
		for _, hostLeaves := range []bool{false, true} {
			tb := lobbyOf(t, 1, clean, 2)
			host, pest := tb.players[0], tb.join(p2ptest.Machine{}, identity(1))
			tb.Run(time.Second)
			wantError(t, pest.Close(), nil)
			if tb.Run(gap); host.Remove(2, "out") != nil {
				continue
			}
			if removed++; hostLeaves {
				wantError(t, host.Close(), nil)
			}
			_, err := tb.Join(p2ptest.Machine{}, identity(1), tb.players[1].Code())
			wantError(t, err, p2p.ErrRefused, "removed")
		}
	}
	if removed < 10 {
		t.Errorf("only %d removals came in time", removed)
	}
}

func TestTheFirstOfManyRemovedIdentitiesStaysOut(t *testing.T) {
	tb := lobbyOf(t, 1, p2p.Conditions{Delay: ms}, 1)
	host := tb.players[0]
	for n := range 300 {
		pest, err := tb.Join(p2ptest.Machine{}, identity(n), host.Code())
		wantError(t, err, nil)
		wantError(t, host.Remove(pest.Peer(), ""), nil)
		tb.until("empty", 5*time.Second, func() bool { return len(host.Lobby().Players) == 1 })
		pest.Kill()
		tb.Run(100 * ms) // the node takes 256 members in a room, and the dead count for 15 s
	}
	_, err := tb.Join(p2ptest.Machine{}, identity(0), host.Code())
	wantError(t, err, p2p.ErrRefused, "removed")
}

// The host waits for a majority, and then admits the joiner and ends the match in one go.
func TestAPlayerThatJoinsReadyAsAMatchEndsIsReady(t *testing.T) {
	for dies := 100 * ms; dies < 400*ms; dies += 25 * ms {
		tb, o := &table{Network: p2ptest.New(1, clean), t: t}, options
		o.Players = []p2p.Player{{Ready: true}}
		host := tb.host(p2ptest.Machine{}, o, p2p.Rules{Players: 3, MinPlayers: 2, Start: p2p.WhenReady})
		guest := tb.join(p2ptest.Machine{}, o)
		tb.until("loaded", time.Second, func() bool { return host.Loaded() == nil && guest.Loaded() == nil })
		tb.Run(2 * time.Second)
		_ = host.Finish(0)
		tb.Run(dies)
		guest.Kill()
		tb.Run(time.Second)
		late := tb.join(p2ptest.Machine{}, o)
		tb.Run(time.Second)
		if len(late.saw(p2p.Finished)) == 0 && !late.Lobby().Players[1].Ready {
			t.Errorf("with a death %v after Finish, its flag was cleared by a match that it never saw", dies)
		}
	}
}
