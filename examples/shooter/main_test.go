package main

import (
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

type player struct {
	*shooter
	*p2ptest.Peer
	made map[replica.Entity]bool // its own bullets, under their last names
}

func start(t *testing.T, seed uint64, tuning replica.Options) (*p2ptest.Network, []*player) {
	network := p2ptest.New(seed, p2p.Conditions{Delay: 100 * time.Millisecond, Jitter: 5 * time.Millisecond, Loss: 0.05})
	var all []*player
	for i := range players {
		game, err := newShooter()
		p := &player{shooter: game, made: map[replica.Entity]bool{}}
		options := p2p.Options{Game: "shooter/1", Schema: &game.schema, Replication: tuning}
		if err == nil && i == 0 {
			p.Peer, err = network.Host(p2ptest.Machine{}, options, p2p.Rules{Players: players, NoRollback: true})
		} else if err == nil {
			p.Peer, err = network.Join(p2ptest.Machine{}, options, all[0].Code())
		}
		if err != nil {
			t.Fatal(err)
		}
		all, game.bot.truce = append(all, p), true
		p.Play(nil, func(int, int) []byte { return game.pad() }, func(tick p2p.Tick) {
			if err := game.update(p.Room, tick); err != nil {
				t.Fatal(err)
			}
			p.count()
		})
	}
	network.Run(5 * time.Second)
	return network, all
}

func (p *player) count() {
	for _, c := range p.world.Changes() {
		if c.Kind == replica.Matched {
			delete(p.made, c.Was)
			p.made[c.Entity] = true
		}
	}
	for e, b := range p.bullets.All(p.world) {
		if b.Ship == p.own {
			p.made[e] = true
		}
	}
}

func fight(network *p2ptest.Network, all []*player, d time.Duration) {
	for _, truce := range []bool{false, true} {
		for _, p := range all {
			p.bot.truce = truce
		}
		network.Run(d)
		d = 2 * time.Second
	}
}

func TestWhatHitsOnScreenHitsOnTheHostAndEachPressIsOneBullet(t *testing.T) {
	network, all := start(t, 1, replica.Options{})
	fight(network, all, time.Minute)
	for i, p := range all {
		truth, _ := all[0].ships.Get(all[0].world, p.own)
		if p.seen < 10 || p.seen > p.bot.presses-10 || int(truth.Hits) != p.seen {
			t.Errorf("player %d saw %d hits of %d, and the host counts %d", i, p.seen, p.bot.presses, truth.Hits)
		}
		if len(p.made) != p.bot.presses || int(truth.Shots) != p.bot.presses {
			t.Errorf("player %d pressed %d times and saw %d bullets; the host fired %d", i, p.bot.presses, len(p.made), truth.Shots)
		}
	}
}

func TestAimCountsNoFurtherBackThanTheHostAllows(t *testing.T) {
	network, all := start(t, 1, replica.Options{Lookback: 50 * time.Millisecond})
	fight(network, all, time.Minute)
	if truth, _ := all[0].ships.Get(all[0].world, all[1].own); int(truth.Hits) == all[1].seen {
		t.Errorf("the host agrees on all %d hits", truth.Hits)
	}
}

func TestTheFightGoesOnUnderTheNextHost(t *testing.T) {
	network, all := start(t, 1, replica.Options{})
	fight(network, all, 10*time.Second)
	before, _ := all[1].ships.Get(all[1].world, all[2].own)
	all[0].Kill()
	fight(network, all[1:], 20*time.Second)
	for _, p := range all[1:] {
		host := all[p.Stats().Host]
		truth, _ := host.ships.Get(host.world, p.own)
		if info, _ := p.world.Info(p.own); host == all[0] || info.Owner != p.Stats().Host || int(truth.Shots) != p.bot.presses {
			t.Errorf("after %d presses the ship is %+v, of peer %d", p.bot.presses, truth, info.Owner)
		}
	}
	if after, _ := all[1].ships.Get(all[1].world, all[2].own); after.Hits <= before.Hits {
		t.Errorf("the score has gone from %d to %d", before.Hits, after.Hits)
	}
}
