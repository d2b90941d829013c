package main

import (
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

func TestTheBallsChangeHandsAndComeToRestWithTheHost(t *testing.T) {
	network := p2ptest.New(1, p2p.Conditions{Delay: 40 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.05})
	var games []*heap
	var code string
	for i := range players {
		game, err := newHeap()
		options, peer := p2p.Options{Game: "heap/1", Schema: &game.schema}, (*p2ptest.Peer)(nil)
		if err == nil && i == 0 {
			peer, err = network.Host(p2ptest.Machine{}, options, p2p.Rules{Players: players, NoRollback: true})
		} else if err == nil {
			peer, err = network.Join(p2ptest.Machine{}, options, code)
		}
		if err != nil {
			t.Fatal(err)
		}
		games, code = append(games, game), peer.Code()
		peer.Play(nil, nil, func(tick p2p.Tick) {
			if err := game.update(peer.Room, tick); err != nil {
				t.Fatal(err)
			}
		})
	}
	network.Run(20 * time.Second)
	for i, game := range games {
		if game.resting = true; game.taken < 20 || game.thrown < 2 {
			t.Errorf("player %d took %d balls, and threw %d", i, game.taken, game.thrown)
		}
	}
	network.Run(10 * time.Second)
	for i, game := range games {
		seen := 0
		for e, b := range game.bodies.All(game.world) {
			want, _ := games[0].bodies.Get(games[0].world, e)
			if info, _ := game.world.Info(e); b != want || !b.Player && info.Owner != 0 {
				t.Errorf("player %d has %+v of peer %d, and the host %+v", i, b, info.Owner, want)
			}
			seen++
		}
		if seen != players+balls {
			t.Errorf("player %d sees %d bodies", i, seen)
		}
	}
}
