package guides

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

var duel = p2p.Rules{Players: 2, NoRollback: true}

func withComponent[T any](t *testing.T) (p2p.Options, *replica.Component[T]) {
	options := p2p.Options{Game: "guide/1", Schema: new(replica.Schema)}
	component, err := replica.Register[T](options.Schema, "thing")
	check(t, err)
	return options, component
}

func TestACursorIsSeenAtBothEnds(t *testing.T) {
	var b board
	check(t, b.register())
	network, peers := seat(t, p2p.Options{Game: "board/1", Schema: &b.schema}, duel)
	peers[1].Play(nil, nil, nil)
	ctx, stop := context.WithCancel(t.Context())
	network.After(2*time.Second, stop)
	want := cursor{replica.Vec2{X: 3, Y: 4}}
	var seen []cursor
	check(t, b.play(ctx, peers[0].Room, func() replica.Vec2 { return want.At }, func(c cursor) { seen = []cursor{c} }))
	for _, c := range b.cursors.All(peers[1].World()) {
		seen = append(seen, c)
	}
	if !slices.Equal(seen, []cursor{want, want}) {
		t.Errorf("they see %v", seen)
	}
}

func TestChatArrivesInOrder(t *testing.T) {
	network, peers := seat(t, tugOptions, p2p.Rules{Players: 2})
	var heard []string
	peers[0].Play(&tug{}, pulling(0), func(p2p.Tick) {
		hear(peers[0].Room, func(peer int, line string) { heard = append(heard, fmt.Sprint(peer, line)) })
	})
	peers[1].Play(&tug{}, pulling(0), nil)
	check(t, say(peers[1].Room, "good"))
	check(t, say(peers[1].Room, "luck"))
	network.Run(2 * time.Second)
	if !slices.Equal(heard, []string{"1good", "1luck"}) {
		t.Errorf("the host heard %q", heard)
	}
}

func TestWhoeverKicksTheBallRollsIt(t *testing.T) {
	options, balls := withComponent[ball](t)
	network, peers := seat(t, options, duel)
	for _, peer := range peers {
		peer.Play(nil, nil, func(p2p.Tick) { check(t, pitch{peer.Room, balls}.roll()) })
	}
	entity, err := pitch{peers[0].Room, balls}.addBall()
	check(t, err)
	network.Run(time.Second)
	check(t, pitch{peers[1].Room, balls}.kick(entity, 5))
	network.Run(2 * time.Second)
	b, _ := balls.Get(peers[0].World(), entity)
	if info, _ := peers[0].World().Info(entity); info.Owner != 1 || b.X < 90 || b.X > 110 {
		t.Errorf("the ball is %+v, and peer %d's", b, info.Owner)
	}
}

func TestAPredictedCarRunsAheadOfTheHosts(t *testing.T) {
	options, cars := withComponent[car](t)
	network, peers := seat(t, options, duel)
	for _, peer := range peers {
		everyTick(t, peer, func() error { return track{peer.Room, cars}.drive(1) })
	}
	check(t, track{peers[0].Room, cars}.addCar(1))
	network.Run(3 * time.Second)
	var distances []uint32
	for _, peer := range peers {
		for _, c := range cars.All(peer.World()) {
			distances = append(distances, c.Distance)
		}
	}
	if len(distances) != 2 || distances[0] < 100 || distances[1] <= distances[0] {
		t.Errorf("the host and the driver have it at %v", distances)
	}
}
