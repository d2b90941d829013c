package replica_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/sync/replica"
)

// eachSender runs a test in which a viewer gets an owner's entities from that, and then from a serving host.
func eachSender(t *testing.T, test func(t *testing.T, n *net, owner, viewer *peer)) {
	for name, served := range map[string]bool{"direct": false, "served": true} {
		t.Run(name, func(t *testing.T) {
			n := newNet(t, 1, clean, 0, replica.Options{})
			n.served = served
			n.add()
			test(t, n, n.add(), n.add())
		})
	}
}

func (n *net) place(p *peer, e replica.Entity, x, y float64) replica.Entity {
	if e == 0 {
		e = must(p.Spawn(replica.Spawn{}))
	}
	n.ok(spots.Set(p.World, e, spot{At: replica.Vec2{X: x, Y: y}}))
	return e
}

func TestAViewerHasWhatIsInRangeHoweverThingsMove(t *testing.T) {
	eachSender(t, func(t *testing.T, n *net, owner, viewer *peer) {
		rng := rand.New(rand.NewPCG(1, 1))
		anywhere := func() float64 { return rng.Float64()*2000 - 1000 }
		var all []replica.Entity
		for range 600 {
			all = append(all, n.place(owner, 0, anywhere(), anywhere()))
		}
		nowhere, driven := n.spawn(owner, replica.Spawn{}, sheet{}), n.place(owner, 0, 9000, 0)
		n.ok(owner.SetController(driven, 2))
		for round := range 24 {
			i := replica.Interest{Center: replica.Vec3{X: anywhere(), Y: anywhere()}, Range: []float64{200, 200, 30, 900, 2, 7000}[round%6]}
			n.ok(viewer.SetInterest(i))
			n.run(40, func(tick int) {
				if tick < 20 {
					n.place(owner, all[rng.IntN(len(all))], anywhere(), anywhere())
				}
			})
			n.run(20, nil)
			for _, e := range all {
				s, _ := spots.Get(owner.World, e)
				got, _ := spots.Get(viewer.World, e)
				if d := math.Hypot(s.At.X-i.Center.X, s.At.Y-i.Center.Y); d < i.Range && got != s || d > i.Range*1.16 && viewer.knows(e) {
					t.Fatalf("round %d: of an entity %.0f away, within %.0f, it has %v", round, d, i.Range, got)
				}
			}
			if !viewer.knows(nowhere) || !viewer.knows(driven) {
				t.Fatal("it lacks what has no position, or what it controls")
			}
		}
	})
}

func TestNothingFlapsAtTheEdgeOrIsSentFromBeyondIt(t *testing.T) {
	eachSender(t, func(t *testing.T, n *net, owner, viewer *peer) {
		n.ok(viewer.SetInterest(replica.Interest{Range: 100}))
		n.run(30, nil)
		edge := n.place(owner, 0, 100, 0)
		n.run(300, func(tick int) {
			n.place(owner, edge, 100+6*math.Sin(float64(tick)/3), 0)
			n.ok(viewer.SetInterest(replica.Interest{Center: replica.Vec3{X: 4 * math.Sin(float64(tick)/7)}, Range: 100}))
			brief := n.place(owner, 0, 500, 0)
			n.ok(guns.Set(owner.World, brief, gun{}))
			n.ok(guns.Emit(owner.World, brief, "Shots", nil))
			n.ok(owner.Despawn(brief))
		})
		if want := []replica.Change{{Kind: replica.Spawned, Entity: edge}}; !slices.Equal(viewer.changes, want) || len(viewer.events) > 0 {
			t.Errorf("it has had %d changes and %d events", len(viewer.changes), len(viewer.events))
		}
	})
}

func TestAFarEntityIsSentLessOftenAndDrawnAsSmoothly(t *testing.T) {
	eachSender(t, func(t *testing.T, n *net, owner, viewer *peer) {
		n.ok(viewer.SetInterest(replica.Interest{Near: 200, FarEvery: 200 * ms}))
		e, updates, newest, drawn := n.place(owner, 0, 0, 0), [2]int{}, 0, 0.0
		n.run(600, func(tick int) {
			n.place(owner, e, float64(tick), 0)
			if info, _ := viewer.Info(e); info.Tick != newest && tick%300 >= 60 && tick%300 < 180 {
				updates[tick/300]++
			}
			info, _ := viewer.Info(e)
			s, _ := spots.Draw(viewer.World, e)
			if step := s.At.X - drawn; tick > 60 && (step < 0.45 || step > 1.1) {
				t.Fatalf("at tick %d it is drawn %.2f further on", tick, step)
			}
			newest, drawn = info.Tick, s.At.X
		})
		if updates != [2]int{120, 10} {
			t.Errorf("in two seconds it has come %d times from near, and %d from far", updates[0], updates[1])
		}
	})
}

func TestABadInterestOrPositionIsRefused(t *testing.T) {
	p := newNet(t, 1, clean, 1, replica.Options{}).peers[0]
	for _, i := range []replica.Interest{{Range: -1}, {Near: math.NaN()}, {Center: replica.Vec3{Y: math.Inf(1)}}, {FarEvery: time.Minute}} {
		if err := p.SetInterest(i); !errors.Is(err, replica.ErrInvalid) {
			t.Errorf("%+v: %v", i, err)
		}
	}
	at := replica.Field{Name: "at", Kind: replica.KindVec2, Max: 1, Precision: 1, Position: true}
	again, private, single := at, at, at
	again.Name, private.Private, single.Kind = "again", true, replica.KindFloat
	for _, fields := range [][]replica.Field{{at, again}, {private}, {single}} {
		if _, err := replica.Define(&replica.Schema{}, replica.Spec{Name: "c", Fields: fields}); !errors.Is(err, replica.ErrSchema) {
			t.Errorf("%+v: %v", fields, err)
		}
	}
}

// The time of a tick should not grow with the world, which here has the same density at any size.
func BenchmarkInterest(b *testing.B) {
	for name, side := range map[string]int{"2500": 50, "40000": 200} {
		b.Run(name, func(b *testing.B) {
			n := newNet(b, 1, clean, 2, replica.Options{})
			owner, viewer, tick := n.peers[0], n.peers[1], 0
			walk := func(int) {
				tick++
				sin, cos := math.Sincos(float64(tick) / 100)
				n.ok(viewer.SetInterest(replica.Interest{Center: replica.Vec3{X: 250 + 100*sin, Y: 250 + 100*cos}, Range: 80}))
				viewer.changes = viewer.changes[:0]
			}
			n.run(30, walk)
			for i := range side * side {
				n.place(owner, 0, float64(i%side*10), float64(i/side*10))
			}
			n.run(60, walk)
			for b.Loop() {
				n.run(1, walk)
			}
		})
	}
}

func TestAnOwnerThatKnowsAnInterestIsKeptUpToDate(t *testing.T) {
	n := newNet(t, 1, clean, 3, replica.Options{})
	owner, viewer := n.peers[1], n.peers[2]
	n.ok(viewer.SetInterest(replica.Interest{Range: 10}))
	n.run(30, nil)
	viewer.SetDelivery(1, replica.Served)
	owner.SetDelivery(2, replica.Served)
	e := must(owner.Spawn(replica.Spawn{Settings: replica.Settings{Deny: []int{0}}}))
	n.ok(spots.Set(owner.World, e, spot{replica.Vec2{X: 100}}))
	n.ok(viewer.SetInterest(replica.Interest{Center: replica.Vec3{X: 100}, Range: 10}))
	if n.run(60, nil); !viewer.knows(e) {
		t.Error("what the host may not see has not come into range")
	}
}

func TestACopyCanBeDrawnInTheTickInWhichItLeavesTheRange(t *testing.T) {
	n := newNet(t, 1, clean, 2, replica.Options{})
	owner, viewer := n.peers[0], n.peers[1]
	e, drawn := must(owner.Spawn(replica.Spawn{})), false
	n.ok(spots.Set(owner.World, e, spot{replica.Vec2{X: 100}}))
	n.run(30, nil)
	n.ok(viewer.SetInterest(replica.Interest{Range: 10}))
	n.run(30, func(int) {
		if s, ok := spots.Draw(viewer.World, e); len(viewer.Changes()) > 0 {
			drawn = ok && s.At.X == 100
		}
	})
	if !drawn || viewer.knows(e) {
		t.Errorf("it was drawn: %v, after %v", drawn, viewer.changes)
	}
}
