package replica_test

import (
	"errors"
	"math"
	"testing"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/sync/replica"
)

func TestATeleportIsNeverDrawnOnTheWay(t *testing.T) {
	eachFanOut(t, emulate.Conditions{Delay: 40 * ms, Jitter: 15 * ms, Loss: 0.1}, func(t *testing.T, n *net) {
		owner, far := n.peers[1], 0
		e := must(owner.Spawn(replica.Spawn{}))
		n.run(900, func(tick int) {
			side := tick / 40 % 2
			n.ok(bodies.Set(owner.World, e, body{At: replica.Vec2{X: float64(side*2000 + tick%40)}}))
			if tick%40 == 0 {
				n.ok(owner.Teleport(e))
			}
			for i, p := range n.peers {
				if b, _ := bodies.Draw(p.World, e); b.At.X >= 1990 && b.At.X < 2060 {
					far++
				} else if b.At.X > 60 || b.At.X < -10 {
					t.Fatalf("at tick %d peer %d draws it at %v", tick, i, b.At.X)
				}
			}
		})
		if err := n.peers[2].Teleport(e); far < 7*400 || !errors.Is(err, replica.ErrNotOwner) {
			t.Errorf("it was drawn at the far side %d times, and another's Teleport gave %v", far, err)
		}
	})
}

func TestARespawnIsNotBlendedIntoAPrediction(t *testing.T) {
	n := newNet(t, 1, clean, 2, replica.Options{})
	host, player := n.peers[0], n.peers[1]
	e := must(host.Spawn(replica.Spawn{}))
	n.ok(bodies.Set(host.World, e, body{}))
	n.ok(host.SetController(e, 1))
	n.run(20, nil)
	n.ok(player.SetMode(e, replica.Predicted))
	n.ok(player.SetInputs([]byte{1}))
	var drawn body
	n.run(120, func(tick int) {
		for _, p := range n.peers {
			for range p.Steps() {
				b, _ := bodies.Get(p.World, e)
				b.At.X++
				if p == host && tick == 60 { // the player cannot know that it has been shot
					b.At.X = 2000
					n.ok(p.Teleport(e))
				}
				n.ok(bodies.Set(p.World, e, b))
			}
			if drawn, _ = bodies.Draw(p.World, e); drawn.At.X > 200 && drawn.At.X < 1990 || drawn.At.X > 2200 {
				t.Fatalf("at tick %d it is drawn at %v", tick, drawn.At.X)
			}
		}
	})
	if drawn.At.X < 2000 {
		t.Errorf("in the end it is drawn at %v", drawn.At.X)
	}
}

func TestANumberThatWrapsTakesTheShortWay(t *testing.T) {
	type turret struct {
		Heading float64 `replica:"min=-3.141592653589793,max=3.141592653589793,precision=0.01,wrap,smooth"`
		Hour    int16   `replica:"min=1,max=13,wrap"`
	}
	defer func(usual *replica.Schema) { schema = usual }(schema)
	schema = &replica.Schema{}
	turrets := must(replica.Register[turret](schema, "turret"))
	n := newNet(t, 1, clean, 2, replica.Options{SendRate: 10})
	owner, last := n.peers[0], 0.0
	e := must(owner.Spawn(replica.Spawn{}))
	n.run(300, func(tick int) {
		n.ok(turrets.Set(owner.World, e, turret{Heading: float64(tick) / 10, Hour: int16(tick - 150)}))
		drawn, _ := turrets.Draw(n.peers[1].World, e)
		if turn := math.Remainder(drawn.Heading-last, 2*math.Pi); tick > 60 && math.Abs(turn-0.1) > 0.03 || math.Abs(drawn.Heading) > math.Pi {
			t.Fatalf("at tick %d it has turned from %v to %v", tick, last, drawn.Heading)
		}
		if own, _ := turrets.Get(owner.World, e); int(own.Hour) != (tick+5)%12+1 {
			t.Fatalf("hour %d comes back as %d", tick-150, own.Hour)
		}
		last = drawn.Heading
	})
	if err := turrets.Set(owner.World, e, turret{Heading: math.Inf(1)}); !errors.Is(err, replica.ErrValue) {
		t.Errorf("an infinite heading gave %v", err)
	}
}

func TestDrawnEventsComeWithThePicture(t *testing.T) {
	n := newNet(t, 1, clean, 2, replica.Options{})
	owner, watcher := n.peers[0], n.peers[1]
	e, shown := n.spawnGun(owner), 0
	n.run(230, func(tick int) {
		if tick <= 200 {
			n.ok(bodies.Set(owner.World, e, body{At: replica.Vec2{X: float64(tick)}}))
		}
		if tick >= 20 && tick <= 200 && tick%20 == 0 {
			n.ok(guns.Emit(owner.World, e, "Shots", []byte{byte(tick)}))
		}
		if tick == 200 {
			n.ok(owner.Despawn(e))
		}
		for _, shot := range watcher.DrawnEvents() {
			if b, _ := bodies.Draw(watcher.World, e); math.Abs(b.At.X-float64(shot.Data[0])) > 1 {
				t.Errorf("the shot from %d comes while it is drawn at %v", shot.Data[0], b.At.X)
			}
			shown++
		}
	})
	if shown != 10 {
		t.Errorf("%d shots of 10", shown)
	}
}
