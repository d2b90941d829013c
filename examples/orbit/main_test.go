package main

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

func TestBothPlayersSeeTheScoreAndTheOtherShip(t *testing.T) {
	network := p2ptest.New(1, p2p.Conditions{Delay: 50 * time.Millisecond, Loss: 0.05})
	first, err1 := newOrbit()
	second, err2 := newOrbit()
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	host, err := network.Host(p2ptest.Machine{}, p2p.Options{Game: "orbit/1", Schema: &first.schema}, p2p.Rules{NoRollback: true})
	if err != nil {
		t.Fatal(err)
	}
	guest, err := network.Join(p2ptest.Machine{}, p2p.Options{Game: "orbit/1", Schema: &second.schema}, host.Code())
	if err != nil {
		t.Fatal(err)
	}
	games := []*orbit{first, second}
	for i, peer := range []*p2ptest.Peer{host, guest} {
		peer.Play(nil, nil, func(tick p2p.Tick) {
			if err := games[i].update(peer.Room, tick); err != nil {
				t.Error(err)
			}
		})
	}
	// One player alone would need six seconds.
	if !network.RunUntil(func() bool { return first.laps == goal && second.laps == goal }, 5*time.Second) {
		t.Errorf("the host counts %d laps, and the guest %d", first.laps, second.laps)
	}
	for i, want := range []float64{20, 10} {
		if got := math.Hypot(games[i].other.X, games[i].other.Y); math.Abs(got-want) > 0.2 {
			t.Errorf("player %d draws the other at a height of %v, want %v", i, got, want)
		}
	}
}
