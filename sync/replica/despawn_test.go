package replica_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/sync/replica"
)

func (p *peer) despawned(e replica.Entity) bool {
	return slices.Contains(p.Changes(), replica.Change{Kind: replica.Despawned, Entity: e})
}

func TestACopyThatGoesAtOnceCanStillBeDrawn(t *testing.T) {
	n := newNet(t, 1, foul, 2, replica.Options{})
	a, b := n.peers[0], n.peers[1]
	e := must(a.Spawn(replica.Spawn{}))
	n.ok(guns.Set(a.World, e, gun{}))
	n.run(120, nil)
	n.ok(a.Configure(e, replica.Settings{Deny: []int{1}}))
	drawn := false
	n.run(120, func(int) {
		if b.despawned(e) {
			_, drawn = guns.Draw(b.World, e)
		}
	})
	if !drawn {
		t.Error("it had no last value")
	}
}

func TestLastEventsArrive(t *testing.T) {
	for name, end := range map[string]func(w *replica.World, e, parent replica.Entity) error{
		"Despawn":          func(w *replica.World, e, _ replica.Entity) error { return w.Despawn(e) },
		"the parent's end": func(w *replica.World, _, parent replica.Entity) error { return w.Despawn(parent) },
		"Remove":           func(w *replica.World, e, _ replica.Entity) error { return guns.Remove(w, e) },
		"Clear":            func(w *replica.World, _, _ replica.Entity) error { w.Clear(); return nil },
	} {
		for _, life := range []int{0, 1, 20} {
			t.Run(fmt.Sprint(name, " after ", life), func(t *testing.T) {
				n := newNet(t, 1, foul, 2, replica.Options{SendRate: 10})
				a, b := n.peers[0], n.peers[1]
				var want, got []byte
				for i := range byte(30) {
					parent := n.spawn(a, replica.Spawn{}, sheet{})
					e := must(a.Spawn(replica.Spawn{Parent: parent}))
					n.ok(guns.Set(a.World, e, gun{}))
					n.run(life, nil)
					n.ok(guns.Emit(a.World, e, "Shots", []byte{i}))
					n.ok(end(a.World, e, parent))
					want = append(want, i)
				}
				n.run(300, nil)
				for _, event := range b.events {
					got = append(got, event.Data...)
				}
				if !slices.Equal(got, want) {
					t.Errorf("the events were %v", got)
				}
			})
		}
	}
}

func TestLastValuesCanBeReadOnDespawned(t *testing.T) {
	n := newNet(t, 2, foul, 2, replica.Options{})
	a, b := n.peers[0], n.peers[1]
	e, told := n.spawn(a, replica.Spawn{}, sheet{A: 1}), 0
	n.run(60, nil)
	n.ok(sheets.Set(a.World, e, sheet{A: 2}))
	n.ok(a.Despawn(e))
	n.run(120, func(int) {
		last, readable := sheets.Get(b.World, e)
		switch {
		case b.despawned(e):
			if told++; last.A != 2 || b.knows(e) {
				t.Errorf("on Despawned it has %+v, and is known: %v", last, b.knows(e))
			}
		case told > 0 && readable:
			t.Fatal("it can be read after the tick of Despawned")
		}
	})
	if told != 1 {
		t.Errorf("it was Despawned %d times", told)
	}
}

func TestAProjectileIsDrawnToItsEnd(t *testing.T) {
	for _, rate := range []int{0, 20, 2} {
		for _, life := range []int{1, 3, 40} {
			for _, settings := range []replica.Settings{{}, {Every: 300 * ms}} {
				n := newNet(t, 3, emulate.Conditions{Delay: 40 * ms, Jitter: 15 * ms}, 2, replica.Options{SendRate: rate})
				a, b := n.peers[0], n.peers[1]
				e, drawn := must(a.Spawn(replica.Spawn{Settings: settings})), 0.0
				n.ok(bodies.Set(a.World, e, body{}))
				n.run(300, func(tick int) {
					if tick < life {
						n.ok(bodies.Set(a.World, e, body{At: replica.Vec2{X: float64(tick + 1)}}))
					} else if tick == life {
						n.ok(a.Despawn(e))
					}
					for e := range b.Entities() {
						if shown, ok := bodies.Draw(b.World, e); ok {
							drawn = shown.At.X
						}
					}
				})
				if drawn < float64(life) || drawn > float64(life+1) || b.knows(e) {
					t.Errorf("at %d sends a second and %+v, a flight of %d was last drawn at %v; still there: %v", rate, settings, life, drawn, b.knows(e))
				}
			}
		}
	}
}

func TestSteadyMotionIsNotDrawnBackwardsAfterABurstOfLoss(t *testing.T) {
	for _, burst := range []int{3, 9, 12, 30} {
		n := newNet(t, 4, clean, 2, replica.Options{})
		a, b := n.peers[0], n.peers[1]
		e, drawn := must(a.Spawn(replica.Spawn{})), 0.0
		n.run(200, func(tick int) {
			switch tick {
			case 100:
				n.Shape(a.machine, b.machine, cut)
			case 100 + burst:
				n.Shape(a.machine, b.machine, clean)
			}
			n.ok(bodies.Set(a.World, e, body{At: replica.Vec2{X: float64(tick)}}))
			shown, _ := bodies.Draw(b.World, e)
			if shown.At.X < drawn {
				t.Errorf("after a burst of %d it went from %v back to %v", burst, drawn, shown.At.X)
			}
			drawn = shown.At.X
		})
	}
}

func TestAnEntityThatStopsAsItIsRedefinedIsDrawnWhereItStopped(t *testing.T) {
	n := newNet(t, 5, clean, 2, replica.Options{})
	a, b := n.peers[0], n.peers[1]
	e := must(a.Spawn(replica.Spawn{}))
	n.run(60, func(tick int) { n.ok(bodies.Set(a.World, e, body{At: replica.Vec2{X: float64(tick)}})) })
	n.ok(a.SetController(e, 1))
	n.run(60, nil)
	if shown, _ := bodies.Draw(b.World, e); shown.At.X != 59 {
		t.Errorf("it stopped at 59, and is drawn at %v", shown.At.X)
	}
}

func TestAMessageAboutAnEntityThatNeverComesHoldsNothingUp(t *testing.T) {
	for name, about := range map[string]func(n *net, a *peer) replica.Entity{
		"fleeting": func(n *net, a *peer) replica.Entity {
			e := must(a.Spawn(replica.Spawn{}))
			n.ok(a.Despawn(e))
			return e
		},
		"hidden": func(_ *net, a *peer) replica.Entity {
			return must(a.Spawn(replica.Spawn{Settings: replica.Settings{Deny: []int{1}}}))
		},
		"long gone": func(*net, *peer) replica.Entity { return 9<<32 | 1 },
	} {
		n := newNet(t, 6, clean, 2, replica.Options{})
		a, b := n.peers[0], n.peers[1]
		n.ok(a.Send(replica.ToOthers(), replica.Message{About: about(n, a)}))
		n.ok(a.Send(replica.ToOthers(), replica.Message{}))
		if n.run(6, nil); len(b.messages) != 2 {
			t.Errorf("%s: %d of 2 messages have come in 100 ms", name, len(b.messages))
		}
	}
}
