package p2p_test

import (
	"math"
	"testing"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

func TestAHandoffDoesNotDrawATeleportOnTheWay(t *testing.T) {
	type ball struct {
		X float64 `replica:"min=0,max=1000,precision=0.01"`
	}
	o := p2p.Options{Game: options.Game, Schema: new(replica.Schema)}
	balls, err := replica.Register[ball](o.Schema, "ball")
	wantError(t, err, nil)
	// The request comes from before the teleport has arrived until after it has been drawn.
	for after := 0 * ms; after < 250*ms; after += 25 * ms {
		net := p2ptest.New(1, p2p.Conditions{Delay: 60 * ms})
		giver, err := net.Host(p2ptest.Machine{}, o, p2p.Rules{NoRollback: true, Players: 3})
		wantError(t, err, nil)
		taker, err := net.Join(p2ptest.Machine{}, o, giver.Code())
		wantError(t, err, nil)
		watcher, err := net.Join(p2ptest.Machine{}, o, giver.Code())
		wantError(t, err, nil)
		var e replica.Entity
		var drawn ball
		worst := 0.0
		for _, p := range []*p2ptest.Peer{giver, taker, watcher} {
			p.Loop(func() time.Duration {
				tick, err := p.Advance(nil)
				wantError(t, err, nil)
				drawn, _ = balls.Draw(p.World(), e)
				worst = max(worst, math.Abs(math.Remainder(drawn.X, 1000)))
				return tick.Next
			})
		}
		net.Run(3 * time.Second)
		e, err = giver.Owners().Spawn(replica.Spawn{}, handoff.Terms{Policy: handoff.Free})
		wantError(t, err, nil)
		wantError(t, balls.Set(giver.World(), e, ball{}), nil)
		net.Run(time.Second)
		wantError(t, balls.Set(giver.World(), e, ball{1000}), nil)
		wantError(t, giver.World().Teleport(e), nil)
		net.Run(after)
		wantError(t, taker.Owners().Request(e), nil)
		net.Run(time.Second)
		if info, _ := taker.World().Info(e); info.Owner != taker.Peer() || drawn.X != 1000 || worst > 0 {
			t.Errorf("asked for after %v, it is drawn up to %v from either end, and at last at %v as peer %d's", after, worst, drawn.X, info.Owner)
		}
	}
}

func TestATakerThatHasMovedAnEntityDoesNotUndoItsTeleport(t *testing.T) {
	type ball struct {
		X float64 `replica:"min=0,max=2000,precision=0.01,smooth"`
	}
	o := p2p.Options{Game: options.Game, Schema: new(replica.Schema)}
	balls, err := replica.Register[ball](o.Schema, "ball")
	wantError(t, err, nil)
	net := p2ptest.New(1, p2p.Conditions{Delay: 60 * ms})
	giver, err := net.Host(p2ptest.Machine{}, o, p2p.Rules{NoRollback: true, Players: 2})
	wantError(t, err, nil)
	taker, err := net.Join(p2ptest.Machine{}, o, giver.Code())
	wantError(t, err, nil)
	giver.Play(nil, nil, nil)
	taker.Play(nil, nil, nil)
	net.Run(3 * time.Second)
	e, err := giver.Owners().Spawn(replica.Spawn{}, handoff.Terms{Policy: handoff.Free})
	wantError(t, err, nil)
	wantError(t, balls.Set(giver.World(), e, ball{}), nil)
	net.Run(time.Second)

	wantError(t, taker.Owners().Request(e), nil)
	wantError(t, balls.Set(taker.World(), e, ball{10}), nil)
	wantError(t, balls.Set(giver.World(), e, ball{1000}), nil)
	wantError(t, giver.World().Teleport(e), nil)
	net.Run(time.Second)
	if b, _ := balls.Get(giver.World(), e); b.X != 1000 {
		t.Errorf("it is at %v", b.X)
	}
}
