package replica_test

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/sync/replica"
)

// walk is a game in which peer 0 owns a body for each other peer, which moves by its input.
type walk struct {
	*net
	walkers []replica.Entity // by peer
	pads    []int8
	steps   [][]replica.Step // by peer, since it was last cleared
	rule    func(p *peer, step *replica.Step, e replica.Entity, b *body)
}

func newWalk(t *testing.T, c emulate.Conditions, peers int, o replica.Options) *walk {
	g := &walk{net: newNet(t, 1, c, peers, o), walkers: make([]replica.Entity, peers), pads: make([]int8, peers), steps: make([][]replica.Step, peers)}
	host := g.peers[0]
	for i := 1; i < peers; i++ {
		g.walkers[i] = must(host.Spawn(replica.Spawn{}))
		g.ok(errors.Join(bodies.Set(host.World, g.walkers[i], body{}), host.SetController(g.walkers[i], i)))
	}
	g.play(30, nil)
	for i := 1; i < peers; i++ {
		g.ok(g.peers[i].SetMode(g.walkers[i], replica.Predicted))
	}
	g.play(90, nil)
	clear(g.steps)
	return g
}

func (g *walk) play(ticks int, after func(tick int)) {
	g.t.Helper()
	for tick := range ticks {
		for i, p := range g.peers {
			g.ok(p.SetInputs([]byte{byte(g.pads[i])}))
		}
		g.run(1, nil)
		for i := range g.peers {
			g.step(i)
		}
		if after != nil {
			after(tick)
		}
	}
}

func (g *walk) step(i int) {
	p := g.peers[i]
	for step := range p.Steps() {
		g.steps[i] = append(g.steps[i], replica.Step{Tick: step.Tick, Replay: step.Replay, Entities: slices.Clone(step.Entities)})
		for _, e := range step.Entities {
			b, _ := bodies.Get(p.World, e)
			if in := step.Input(e); len(in) > 0 {
				b.At.X += float64(int8(in[0]))
			}
			if g.rule != nil {
				g.rule(p, step, e, &b)
			}
			if p.knows(e) {
				g.ok(bodies.Set(p.World, e, b))
			}
		}
	}
}

func (p *peer) x(e replica.Entity) float64 {
	b, _ := bodies.Get(p.World, e)
	return b.At.X
}

func (p *peer) drawnX(e replica.Entity) float64 {
	b, _ := bodies.Draw(p.World, e)
	return b.At.X
}

func TestAShoveIsCorrectedAtOnceAndDrawnGradually(t *testing.T) {
	g := newWalk(t, clean, 2, replica.Options{})
	host, client, e := g.peers[0], g.peers[1], g.walkers[1]
	g.pads[1] = 1
	if g.play(1, nil); client.drawnX(e) != 1 || host.x(e) != 0 {
		t.Fatalf("the client draws %v, and the host has %v", client.drawnX(e), host.x(e))
	}
	g.play(59, nil)
	g.ok(bodies.Set(host.World, e, body{At: replica.Vec2{X: host.x(e) + 24}}))
	drawn := client.drawnX(e)
	g.play(30, func(tick int) {
		if step := client.drawnX(e) - drawn; step < 0.9 || step > 3.1 || tick == 4 && client.x(e) != 60+5+24 {
			t.Fatalf("tick %d: a step of %.2f is drawn, and the prediction is %v", tick, step, client.x(e))
		}
		drawn = client.drawnX(e)
	})
	if s := client.Stats(); s.Corrections != 1 || s.Replayed < 6 || drawn != 90+24 {
		t.Errorf("it is drawn at %v after %+v", drawn, s)
	}
}

func TestAMoveThatTheOwnerNeverMakesIsTakenBack(t *testing.T) {
	g := newWalk(t, clean, 2, replica.Options{})
	g.rule = func(p *peer, _ *replica.Step, _ replica.Entity, b *body) {
		if p == g.peers[0] {
			b.At.X = 0 // a wall that the client does not know of
		}
	}
	g.pads[1] = 1
	g.play(5, nil)
	g.pads[1] = 0
	if g.play(30, nil); g.peers[1].x(g.walkers[1]) != 0 {
		t.Errorf("the client is at %v", g.peers[1].x(g.walkers[1]))
	}
}

func TestToleranceAndOnlyTheWrongGroupIsReplayed(t *testing.T) {
	g := newWalk(t, clean, 2, replica.Options{})
	host, client, e := g.peers[0], g.peers[1], g.walkers[1]
	child, other, unpredicted := must(host.Spawn(replica.Spawn{Parent: e})), must(host.Spawn(replica.Spawn{})), must(host.Spawn(replica.Spawn{With: e}))
	for _, e := range []replica.Entity{child, other, unpredicted} {
		g.ok(bodies.Set(host.World, e, body{}))
	}
	g.play(20, nil)
	g.ok(errors.Join(client.SetMode(child, replica.Predicted), client.SetMode(other, replica.Predicted)))
	g.play(20, nil)
	for _, c := range []struct {
		x    float64
		want []replica.Entity
	}{{0.25, nil}, {0.5, []replica.Entity{e, child}}} {
		clear(g.steps)
		g.ok(bodies.Set(host.World, child, body{At: replica.Vec2{X: c.x}}))
		g.play(20, nil)
		var replayed []replica.Entity
		if i := slices.IndexFunc(g.steps[1], func(s replica.Step) bool { return s.Replay }); i >= 0 {
			replayed = g.steps[1][i].Entities
		}
		if !slices.Equal(replayed, c.want) {
			t.Errorf("an error of %v replayed %x, want %x", c.x, replayed, c.want)
		}
	}
}

func TestBeyondTheDepthItSnaps(t *testing.T) {
	g := newWalk(t, clean, 2, replica.Options{MaxReplay: 50 * ms})
	client, e := g.peers[1], g.walkers[1]
	g.ok(bodies.Set(g.peers[0].World, e, body{At: replica.Vec2{X: 100}}))
	g.play(6, nil)
	if s := client.Stats(); s.Snaps == 0 || s.Replayed > 0 || client.drawnX(e) != 100 {
		t.Errorf("it is drawn at %v after %+v", client.drawnX(e), s)
	}
}

func TestEachReceiverChoosesItsMode(t *testing.T) {
	g := newWalk(t, clean, 5, replica.Options{ShareInputs: true})
	e := g.walkers[1]
	g.ok(errors.Join(g.peers[2].SetMode(e, replica.Predicted), g.peers[3].SetMode(e, replica.Raw)))
	g.pads[1] = 1
	g.play(60, nil)
	own, predicted, host, raw, interpolated := g.peers[1].drawnX(e), g.peers[2].drawnX(e), g.peers[0].x(e), g.peers[3].drawnX(e), g.peers[4].drawnX(e)
	if math.Abs(own-predicted) > 1 || host > own-4 || raw > host-3 || raw != g.peers[3].x(e) || interpolated > raw-1 {
		t.Errorf("own %v, predicted %v, host %v, raw %v, interpolated %v", own, predicted, host, raw, interpolated)
	}
	if s := g.peers[2].Stats(); s.Corrections > 0 || s.Replayed == 0 {
		t.Errorf("the other's input did not mend the prediction before the host's word: %+v", s)
	}
}

func TestALateInputIsDroppedMergedOrRewoundFor(t *testing.T) {
	for name, c := range map[string]struct {
		rewind time.Duration
		merge  bool
		want   float64
	}{"dropped": {0, false, 0}, "merged": {0, true, 8}, "rewound": {300 * ms, false, 8}, "too late": {50 * ms, false, 0}} {
		if c.merge {
			mergeInputs = func(merged []byte, _ int, late, next []byte) []byte { return append(merged, late[0]|next[0]) }
		}
		g := newWalk(t, clean, 2, replica.Options{Rewind: c.rewind})
		mergeInputs = nil
		host, client, e := g.peers[0], g.peers[1], g.walkers[1]
		g.Shape(client.machine, host.machine, cut)
		g.pads[1] = 8
		g.play(1, nil)
		g.pads[1] = 0
		g.play(10, nil)
		g.Shape(client.machine, host.machine, clean)
		g.play(40, nil)
		if host.x(e) != c.want || client.x(e) != c.want || host.Stats().LateInputs == 0 {
			t.Errorf("%s: the host has %v and the client %v, want %v", name, host.x(e), client.x(e), c.want)
		}
	}
}

// shoot makes a shot of each input of 1, which flies for so many ticks.
func (g *walk) shoot(flight float64, fires func(*peer) bool) {
	g.rule = func(p *peer, step *replica.Step, e replica.Entity, b *body) {
		if in := step.Input(e); len(in) == 0 && e != g.walkers[1] {
			if b.At.Y++; b.At.Y >= flight {
				g.ok(step.Despawn(e))
			}
		} else if len(in) > 0 && in[0] == 1 && fires(p) {
			g.ok(bodies.Set(p.World, must(step.Spawn(e, uint32(b.At.X))), body{}))
		}
	}
	g.pads[1] = 1
	g.play(1, nil)
	g.pads[1] = 0
}

func (p *peer) shots() (heights []float64) {
	for e, b := range bodies.All(p.World) {
		if info, _ := p.Info(e); info.Controller < 0 {
			heights = append(heights, b.At.Y)
		}
	}
	return heights
}

func TestAPredictedSpawnIsMatchedOrRemoved(t *testing.T) {
	for _, hostFires := range []bool{true, false} {
		g := newWalk(t, clean, 2, replica.Options{})
		client := g.peers[1]
		client.changes = nil
		g.shoot(1000, func(p *peer) bool { return hostFires || p == client })
		g.play(60, func(tick int) {
			if tick == 2 { // a correction replays the shot
				g.ok(bodies.Set(g.peers[0].World, g.walkers[1], body{At: replica.Vec2{X: g.peers[0].x(g.walkers[1]), Y: 5}}))
			}
			if shots := client.shots(); !slices.Equal(shots, []float64{float64(tick + 1)}) && (hostFires || tick < 10 || shots != nil) {
				t.Fatalf("at tick %d the shots are at %v", tick, shots)
			}
		})
		want := map[bool]replica.ChangeKind{true: replica.Matched, false: replica.Despawned}[hostFires]
		if len(client.changes) != 1 || client.changes[0].Kind != want || client.Stats().Replayed == 0 {
			t.Errorf("the changes are %+v", client.changes)
		}
	}
}

func TestARewindNeitherDoublesNorLosesAShot(t *testing.T) {
	g := newWalk(t, clean, 2, replica.Options{Rewind: 300 * ms})
	host, client := g.peers[0], g.peers[1]
	g.shoot(40, func(*peer) bool { return true })
	g.Shape(client.machine, host.machine, cut)
	g.play(2, nil)
	g.shoot(40, func(*peer) bool { return true })
	g.play(10, nil)
	g.Shape(client.machine, host.machine, clean)
	g.play(10, nil)
	if shots := host.shots(); len(shots) != 2 || math.Abs(shots[0]-shots[1]) != 3 || len(client.shots()) != 2 {
		t.Errorf("the host's shots are at %v, and the client's at %v", shots, client.shots())
	}
	if g.play(70, nil); host.shots() != nil || client.shots() != nil {
		t.Errorf("the host's shots are still at %v, and the client's at %v", host.shots(), client.shots())
	}
}

func TestDrawingBetweenTicksAtAnyRate(t *testing.T) {
	for _, offset := range []time.Duration{0, period} {
		g := newWalk(t, clean, 2, replica.Options{DrawOffset: offset})
		g.pads[1] = 6
		g.play(30, nil)
		const frame = time.Second / 144
		due, e := g.Now()+period, g.walkers[1]
		var drawn [2]float64
		for n := range 400 {
			g.Run(frame)
			ticks := 0
			if g.Now() >= due {
				ticks, due = 1, due+period
			}
			for i, p := range g.peers {
				p.Begin(g.Now(), ticks)
				g.step(i)
				p.Flush(g.Now())
				x := p.drawnX(e)
				if step := x - drawn[i]; n > 100 && (math.Abs(step-2.5) > 0.4 || offset > 0 && x > p.x(e) || offset == 0 && x < p.x(e)) {
					t.Fatalf("offset %v: peer %d draws a step of %.2f to %.2f, and is at %v", offset, i, step, x, p.x(e))
				}
				drawn[i] = x
			}
		}
	}
}

func TestBadInputsAndOptionsAreRefused(t *testing.T) {
	g := newWalk(t, clean, 2, replica.Options{})
	full := make([]byte, 256)
	for _, err := range []error{
		g.peers[1].SetInputs(make([]byte, 257)), g.peers[1].SetInputs(full, full, full, full), g.peers[1].SetMode(g.walkers[1], 9),
		replica.Options{Lookback: time.Minute}.Validate(), replica.Options{Rewind: -1}.Validate(),
	} {
		if !errors.Is(err, replica.ErrInvalid) {
			t.Errorf("got %v", err)
		}
	}
	// The largest inputs, all different, still arrive.
	var got [][]byte
	g.run(60, func(tick int) {
		for i := range full {
			full[i] = byte(tick*i + tick)
		}
		g.ok(g.peers[1].SetInputs(full, full, full))
		for step := range g.peers[0].Steps() {
			got = step.Inputs(1)
		}
	})
	if len(got) != 3 || len(got[2]) != 256 {
		t.Errorf("the host has %d inputs", len(got))
	}
}

func TestSteadyPredictionDoesNotAllocate(t *testing.T) {
	g := newWalk(t, clean, 2, replica.Options{})
	tick, pad := 0, []byte{0}
	play := func() {
		tick++
		pad[0] = byte(tick%3 - 1)
		_ = g.peers[1].SetInputs(pad)
		g.run(1, nil)
		for _, p := range g.peers {
			for step := range p.Steps() {
				b, _ := bodies.Get(p.World, g.walkers[1])
				b.At.X += float64(int8(step.Input(g.walkers[1])[0]))
				_ = bodies.Set(p.World, g.walkers[1], b)
			}
		}
	}
	for range 1100 {
		play()
	}
	if n := testing.AllocsPerRun(100, play); n > 0 {
		t.Errorf("%v allocations a tick", n)
	}
}
