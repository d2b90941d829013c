package guides

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
)

func TestRoundsFollowEachOther(t *testing.T) {
	network, peers := seat(t, tugOptions, p2p.Rules{Players: 2, Start: p2p.WhenReady})
	var games [2]tug
	var results [2][]int32
	for i, peer := range peers {
		everyTick(t, peer, func() error {
			pressed := network.Now()%time.Second < tickLength
			return playRounds(peer.Room, &games[i], byte(i), pressed, func(rope int32) { results[i] = append(results[i], rope) })
		})
	}
	network.Run(30 * time.Second)
	if len(results[0]) != 2 || !slices.Equal(results[0], results[1]) || results[0][1] > 600 {
		t.Errorf("the results are %v", results)
	}
}

func TestThePartyOutlivesItsHost(t *testing.T) {
	network, peers := seat(t, tugOptions, p2p.Rules{Players: 3})
	var game party
	var news []string
	peers[0].Play(&party{}, pulling(0), nil)
	peers[1].Play(&party{}, pulling(0), nil)
	peers[2].Play(&game, pulling(0), func(tick p2p.Tick) { announce(tick, func(line string) { news = append(news, line) }) })
	network.After(2*time.Second, peers[0].Kill)
	network.Run(10 * time.Second)
	if game.InPlay != [4]byte{0, 1, 1, 0} || len(news) != 3 || news[2] != "Seat 0 has left: timeout." {
		t.Errorf("%v: %q", game, news)
	}
}

func TestAPhoneReturnsToItsSeat(t *testing.T) {
	network, peers := seat(t, tugOptions, p2p.Rules{Players: 2})
	phone := app{room: peers[1].Room, game: &tug{}}
	peers[0].Play(&tug{}, pulling(0), nil)
	frame := func() error {
		_, err := phone.room.Advance(phone.game, []byte{1})
		return err
	}
	everyTick(t, peers[1], frame)
	network.Run(2 * time.Second)
	check(t, phone.onPause())
	peers[1].Loop(nil)
	network.Run(2 * time.Second)
	before := phone.game.Rope
	check(t, phone.onResume(t.Context()))
	check(t, phone.onNetworkChange())
	everyTick(t, peers[1], frame)
	network.Run(3 * time.Second)
	if phone.game.Rope < before+100 {
		t.Errorf("the rope has gone from %d to %d", before, phone.game.Rope)
	}
}

func TestTheNoticeNamesTheTrouble(t *testing.T) {
	for want, link := range map[string]p2p.Conditions{"": {}, "Packets": {Loss: 0.3}} {
		network, peers := seat(t, tugOptions, p2p.Rules{Players: 2})
		peers[0].Play(&tug{}, pulling(0), nil)
		peers[1].Play(&tug{}, pulling(0), nil)
		peers[1].Uplink().Set(link)
		network.Run(5 * time.Second)
		if got, _, _ := strings.Cut(linkNotice(peers[0].Room), " "); got != want {
			t.Errorf("on %+v the notice begins with %q", link, got)
		}
	}
}

func TestStrangersFillOneRoomBeforeTheNext(t *testing.T) {
	ctx, options := onLoopback(t)
	var codes []string
	for range 3 {
		room, err := findOrHost(ctx, options)
		check(t, err)
		defer room.Close()
		codes = append(codes, room.Code())
	}
	if codes[0] != codes[1] || codes[1] == codes[2] {
		t.Errorf("they are in %v", codes)
	}
}

func TestADedicatedHostLeavesEverySeatFree(t *testing.T) {
	ctx, options := onLoopback(t)
	serving, stop := context.WithCancel(ctx)
	defer stop()
	codes, served := make(chan string, 1), make(chan error, 1)
	go func() {
		defer close(codes)
		served <- serve(serving, options, func(code string) { codes <- code })
	}()
	room, err := p2p.Join(ctx, options, <-codes)
	check(t, err)
	if seats := room.Seats(); !slices.Equal(seats, []int{0}) || room.Rules().Players != 64 {
		t.Errorf("the first player has seats %v of %d", seats, room.Rules().Players)
	}
	check(t, room.Close())
	stop()
	check(t, <-served)
}
