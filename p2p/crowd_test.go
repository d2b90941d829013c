// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

func crowd(t *testing.T, players int) *table {
	return shining(t, p2p.Conditions{Delay: 25 * ms, Loss: 0.01}, p2p.Rules{Players: players, NoRollback: true, TickRate: 20}, players)
}

// linked returns the others that a player has a path to.
func (tb *table) linked(p *player) (others []*player) {
	for _, s := range p.Stats().Peers {
		if s.Path != p2p.NoPath {
			others = append(others, tb.players[s.Peer])
		}
	}
	return others
}

// voters returns the host and the guests that have a link to everyone.
func (tb *table) voters(among []*player) []*player {
	return slices.DeleteFunc(slices.Clone(among), func(p *player) bool { return len(tb.linked(p)) < len(among)-1 })
}

func (tb *table) kill(from []*player, victims ...*player) (rest []*player) {
	for _, p := range victims {
		p.Kill()
	}
	return slices.DeleteFunc(slices.Clone(from), func(p *player) bool { return slices.Contains(victims, p) })
}

// shareAHost demands one host for all, which it returns.
func (tb *table) shareAHost(players []*player) *player {
	tb.t.Helper()
	host := tb.players[players[0].Stats().Host]
	for _, p := range players {
		if p.Stats().Host != host.Room.Peer() || p.tick.Status != p2p.Playing || !slices.Contains(players, host) {
			tb.t.Fatalf("at %v, peer %d is %v under host %d, and not %d", tb.Now(), p.Room.Peer(), p.tick.Status, p.Stats().Host, host.Room.Peer())
		}
	}
	return host
}

// chatter counts the packets that guests send each other in a time.
func (tb *table) chatter(d time.Duration, guests []*player) (packets int) {
	count := func(sign int) {
		for _, p := range guests {
			for _, q := range guests {
				n, _ := tb.Sent(p.Peer, q.Peer)
				packets += sign * n
			}
		}
	}
	count(-1)
	tb.Run(d)
	count(+1)
	return packets
}

func TestSixtyFourOutliveTheirHostAVoterAndTheNode(t *testing.T) {
	tb := crowd(t, 64)
	tb.Run(3 * time.Second)
	tb.seeEachOther(tb.players...)
	voters := tb.voters(tb.players)
	if packets := tb.chatter(time.Second, tb.players[1:]); packets > 0 || len(voters) < 7 || len(voters) > 12 {
		t.Fatalf("the guests have sent each other %d packets, and %d have a link to everyone", packets, len(voters))
	}
	tb.KillNode()
	rest := tb.kill(tb.players, voters[:2]...)
	tb.Run(2 * time.Second)
	tb.shareAHost(rest)
	tb.Run(5 * time.Second)
	tb.seeEachOther(rest...)
	if split := rest[0].saw(p2p.Split); len(split) > 0 {
		t.Error("the room has split")
	}
}

func TestVotersAreReplacedAsTheyDie(t *testing.T) {
	tb := crowd(t, 16)
	rest := tb.players
	for range 4 {
		host := tb.shareAHost(rest)
		guests := slices.DeleteFunc(tb.voters(rest), func(p *player) bool { return p == host })
		rest = tb.kill(rest, host, guests[0], guests[1])
		tb.Run(8 * time.Second)
		if tb.seeEachOther(rest...); len(rest[0].saw(p2p.Split)) > 0 {
			t.Fatalf("the room has split, with %d left", len(rest))
		}
	}
}

func TestACrowdStaysTogetherWithoutAMajorityOfItsVoters(t *testing.T) {
	for _, spared := range []int{0, 2} {
		tb := crowd(t, 20)
		voters := tb.voters(tb.players)
		rest := tb.kill(tb.players, voters[:len(voters)-spared]...)
		tb.Run(12 * time.Second)
		tb.shareAHost(rest)
		tb.seeEachOther(rest...)
	}
}

func TestAnyPlayerOfACrowdCanBeMadeTheHost(t *testing.T) {
	tb := crowd(t, 16)
	voters := tb.voters(tb.players)

	next := slices.DeleteFunc(slices.Clone(tb.players), func(p *player) bool { return slices.Contains(voters, p) })
	wantError(t, tb.players[0].HandOver(next[0].Room.Peer()), nil)
	tb.Run(3 * time.Second)
	if tb.shareAHost(tb.players) != next[0] || len(tb.players[1].saw(p2p.Absent)) > 0 {
		t.Errorf("the host is %d, and these were absent: %v", next[0].Stats().Host, tb.players[1].saw(p2p.Absent))
	}
}

func TestGuestsLinkOnFirstUseAndThenFallQuiet(t *testing.T) {
	tb := crowd(t, 12)
	voters := tb.voters(tb.players)
	strangers := slices.DeleteFunc(slices.Clone(tb.players), func(p *player) bool { return slices.Contains(voters, p) })
	polling, cancel := context.WithCancel(t.Context())
	cancel()
	// The earlier to the later, the other way round, and both at once.
	for _, senders := range [][][2]int{{{0, 1}}, {{2, 0}}, {{1, 2}, {2, 1}}} {
		for _, s := range senders {
			wantError(t, strangers[s[0]].SendDatagram(strangers[s[1]].Room.Peer(), []byte("hello")), nil)
		}
		for _, s := range senders {
			tb.until("delivered", 200*ms, func() bool {
				_, _, err := strangers[s[1]].ReceiveDatagram(polling)
				return err == nil
			})
		}
	}
	tb.Run(6 * time.Second)
	if packets := tb.chatter(5*time.Second, strangers); packets > 0 || !slices.Contains(tb.linked(strangers[0]), strangers[1]) {
		t.Errorf("they have sent each other %d more packets", packets)
	}
}

func TestAFirstMessageBetweenGuestsTakesLittleMoreThanTheDial(t *testing.T) {
	tb := crowd(t, 12)
	voters := tb.voters(tb.players)
	strangers := slices.DeleteFunc(slices.Clone(tb.players), func(p *player) bool { return slices.Contains(voters, p) })
	from, to := strangers[0], strangers[1]
	wantError(t, from.World().Send(replica.To(to.Room.Peer()), replica.Message{Data: []byte("hello")}), nil)
	// The dial and the message cross the relay three times, and each game takes up to a tick.
	tb.until("delivered", 3*50*ms+2*50*ms+10*ms, func() bool { return len(to.World().Messages()) > 0 })
}

func TestTheFullestRoomFillsInMidMatch(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, p2p.Conditions{Delay: ms}), t: t}
	o := options
	o.Players = []p2p.Player{{Name: strings.Repeat("<", 64), Data: make([]byte, 256)}}
	host := tb.enter(tb.Host(p2ptest.Machine{}, o, p2p.Rules{Players: 64, MinPlayers: 1, Headless: 16, NoRollback: true, TickRate: 10}))
	var last *player
	for _, kind := range []struct {
		count int
		p2p.Options
	}{{63, o}, {16, p2p.Options{Game: o.Game, Seats: p2p.None}}, {64, p2p.Options{Game: o.Game, Spectate: true}}} {
		for range kind.count {
			last = tb.enter(tb.Join(p2ptest.Machine{NAT: p2ptest.Public}, kind.Options, host.Code()))
		}
	}
	tb.Run(time.Second)
	stats := host.Stats()
	if absent := slices.IndexFunc(stats.Peers, func(p p2p.PeerStats) bool { return !p.Present }); absent >= 0 ||
		len(stats.Peers) != 79 || stats.Spectators != 64 || len(last.saw(p2p.Started)) != 1 {
		t.Errorf("%d peers, absent: %d, %d spectators; the last has seen %v", len(stats.Peers), absent, stats.Spectators, last.saw(p2p.Started))
	}
}

func TestACrowdsRematchTakesLittleLongerThanADuels(t *testing.T) {
	took := func(players, spectators int) time.Duration {
		tb := &table{Network: p2ptest.New(1, p2p.Conditions{Delay: 70 * ms}), t: t}
		peer, err := tb.Host(p2ptest.Machine{}, options, p2p.Rules{Players: players, Start: p2p.WhenReady})
		for i := 1; err == nil; i++ {
			p := &player{Peer: peer}
			tb.players = append(tb.players, p)
			p.Play(&tally{}, inputs.Input, func(tick p2p.Tick) {
				p.tick, p.events = tick, append(p.events, tick.Events...)
				for _, e := range tick.Events {
					switch e.Type {
					case p2p.Loading:
						_ = p.Loaded()
					case p2p.Finished:
						_ = p.SetReady(true)
					}
				}
			})
			if i == players+spectators {
				break
			}
			peer, err = tb.Join(p2ptest.Machine{}, p2p.Options{Game: options.Game, Spectate: i >= players}, tb.players[0].Code())
		}
		wantError(t, err, nil)
		for _, p := range tb.players[:players] {
			wantError(t, p.SetReady(true), nil)
		}
		host := tb.players[0]
		tb.until("playing", time.Minute, func() bool { return host.tick.Frame > 60 })
		began := tb.Now()
		wantError(t, host.Finish(host.tick.Frame), nil)
		host.events = nil
		tb.until("playing again", time.Minute, func() bool {
			return slices.ContainsFunc(host.events, func(e p2p.Event) bool { return e.Type == p2p.Started })
		})
		return tb.Now() - began
	}
	duel, crowd := took(2, 0), took(16, 24)
	if t.Log(duel, crowd); crowd > duel*3/2 {
		t.Errorf("it takes %v, and %v in a duel", crowd, duel)
	}
}
