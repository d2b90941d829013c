package guides

import (
	"context"
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
)

func TestTheStrongerPlayerWinsTheTug(t *testing.T) {
	network, peers := seat(t, tugOptions, p2p.Rules{Players: 2})
	peers[1].Play(&tug{}, pulling(3), nil)
	ctx, stop := context.WithCancel(t.Context())
	network.After(5*time.Second, stop)
	var rope int32
	check(t, playTug(ctx, peers[0].Room, func() byte { return 1 }, func(g *tug) { rope = g.Rope }))
	if rope < 500 || rope > 600 {
		t.Errorf("the rope is at %d", rope)
	}
}

func TestEachPressAndPurchaseCountsOnce(t *testing.T) {
	network, peers := seat(t, tugOptions, p2p.Rules{Players: 2})
	var ours, theirs gallery
	var trigger p2p.Button
	peers[1].Play(&theirs, pulling(0), nil)
	frame := 0
	everyTick(t, peers[0], func() error {
		frame++
		return playGallery(peers[0].Room, &ours, &trigger, frame > 120 && frame <= 150 && frame%10 == 0, frame == 60)
	})
	network.Run(5 * time.Second)
	if theirs[0].Shot != 3 || theirs[0].Rounds != 7 {
		t.Errorf("%+v", theirs)
	}
}

func TestTheRopeCreaksOnceAHundred(t *testing.T) {
	network, peers := seat(t, tugOptions, p2p.Rules{Players: 2})
	peers[1].Play(&loudTug{}, pulling(2), nil)
	var game loudTug
	creaks, drawn := 0, 0.0
	peers[0].Play(&game, pulling(0), func(tick p2p.Tick) {
		game.show(tick, func(string) { creaks++ }, func(string) { creaks-- }, func(x float64) { drawn = x })
	})
	network.Run(5 * time.Second)
	if rope := game.state.Now.Rope; creaks < 4 || creaks != int(rope/100) || math.Abs(drawn-float64(rope)) > 2 {
		t.Errorf("the rope is at %d, is drawn at %v, and has creaked %d times", rope, drawn, creaks)
	}
}

func TestAReplayIsWatchedFromItsTenthSecond(t *testing.T) {
	options := tugOptions
	options.Record = filepath.Join(t.TempDir(), "match.replay")
	network, peers := seat(t, options, p2p.Rules{Players: 2})
	peers[0].Play(&tug{}, pulling(0), nil)
	peers[1].Play(&tug{}, pulling(1), nil)
	network.Run(11 * time.Second)
	check(t, peers[0].Close())
	var ropes []int32
	check(t, watch(t.Context(), options.Record, func(g *tug) { ropes = append(ropes, g.Rope) }))
	if len(ropes) == 0 || ropes[0] < 580 || ropes[0] > 600 {
		t.Errorf("the rope was at %v", ropes)
	}
}
