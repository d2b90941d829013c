package replica_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/sync/replica"
)

// snapshot is what any peer may see of an entity.
type snapshot struct {
	body              body
	sheet             sheet
	hasBody, hasSheet bool
}

func (p *peer) snapshot(e replica.Entity) (s snapshot) {
	s.body, s.hasBody = bodies.Get(p.World, e)
	s.sheet, s.hasSheet = sheets.Get(p.World, e)
	s.sheet.Ammo, s.sheet.Aim = 0, 0
	return s
}

// meddle does something at random to one of a peer's entities.
func (n *net) meddle(rng *rand.Rand, p *peer, own []replica.Entity, note func()) []replica.Entity {
	own = slices.DeleteFunc(own, func(e replica.Entity) bool { return !p.knows(e) })
	settings := replica.Settings{ResendAfterLoss: rng.IntN(2) == 0, Priority: float64(rng.IntN(4))}
	if rng.IntN(4) == 0 {
		settings.Every, settings.Deny = 100*ms, []int{rng.IntN(4)}
	}
	if len(own) == 0 {
		return append(own, must(p.Spawn(replica.Spawn{Settings: settings})))
	}
	e := own[rng.IntN(len(own))]
	s := p.snapshot(e)
	switch dice := rng.IntN(100); {
	case dice < 4:
		return append(own, must(p.Spawn([]replica.Spawn{{Settings: settings}, {Settings: settings}, {Parent: e}, {With: e}}[dice])))
	case dice < 6:
		note() // a final carries values that no other tick has had
		n.ok(p.Despawn(e))
	case dice < 7:
		n.ok(bodies.Remove(p.World, e))
	case dice < 8:
		n.ok(p.Configure(e, settings))
	case dice < 9:
		n.ok(p.SetController(e, rng.IntN(4)-1))
	case dice < 11:
		s.sheet.Name = strings.Repeat(fmt.Sprint(rng.IntN(10)), rng.IntN(1+rng.IntN(3000)))
		n.ok(sheets.Set(p.World, e, s.sheet))
	case dice < 40:
		*[]*int32{&s.sheet.A, &s.sheet.B}[dice%2], s.sheet.Target, s.sheet.Ammo = rng.Int32(), own[0], uint8(dice)
		n.ok(sheets.Set(p.World, e, s.sheet))
	default:
		s.body.At.X, s.body.At.Y = s.body.At.X+rng.Float64(), rng.Float64()
		n.ok(bodies.Set(p.World, e, s.body))
	}
	return own
}

// Every value that a peer has is one that the owner had, in that tick; none goes back; and in the
// end all agree.
func TestRandomWorldsConverge(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			n := newNet(t, seed, foul, 0, replica.Options{SendRate: []int{0, 20}[seed%2], Budget: []int{0, 0, 8 << 10}[seed%3]})
			n.served = seed%5 > 2
			if seed%5 == 4 {
				n.crowdFrom = 2
				n.add()
				n.add()
			}
			for range 3 {
				n.add()
			}
			type key struct {
				e    replica.Entity
				tick int
			}
			truth, newest, own := map[key]snapshot{}, map[key]int{}, make([][]replica.Entity, 6)
			var played [6]int
			check := func(int) {
				for i, p := range n.peers {
					for _, c := range p.Changes() {
						if c.Kind == replica.Spawned && n.served { // a host that lags may show it anew, as it was
							delete(newest, key{c.Entity, i})
						}
					}
					for e := range p.Entities() {
						info, _ := p.Info(e)
						if info.Owner == i {
							truth[key{e, p.Tick()}] = p.snapshot(e)
						} else if got := p.snapshot(e); got != truth[key{e, info.Tick}] || info.Tick < newest[key{e, i}] && got != truth[key{e, newest[key{e, i}]}] {
							t.Fatalf("peer %d has %.300v of %x at tick %d, after %d; want %.300v", i, got, e, info.Tick, newest[key{e, i}], truth[key{e, info.Tick}])
						}
						newest[key{e, i}] = info.Tick
					}
				}
			}
			n.run(500, func(tick int) {
				switch tick {
				case 150:
					n.add()
				case 200, 320:
					n.Shape(n.peers[0].machine, n.peers[1].machine, cut)
				case 260, 330:
					n.Shape(n.peers[0].machine, n.peers[1].machine, foul)
				}
				for i, p := range n.peers[:min(4, len(n.peers))] {
					for j := 0; j < 5 && p.Tick() > played[i]; j++ { // what is set later in a tick goes with the next
						own[i] = n.meddle(rng, p, own[i], func() { check(tick) })
					}
					played[i] = p.Tick()
				}
				check(tick)
			})
			for _, p := range n.peers {
				for e := range p.Entities() {
					_ = p.Configure(e, replica.Settings{}) // those that are its own
				}
			}
			agree := func() bool {
				all := slices.Sorted(n.peers[0].Entities())
				return !slices.ContainsFunc(n.peers, func(p *peer) bool {
					return !slices.Equal(slices.Sorted(p.Entities()), all) ||
						slices.ContainsFunc(all, func(e replica.Entity) bool { return p.snapshot(e) != n.peers[0].snapshot(e) })
				})
			}
			for n.Now() < 2*time.Minute && !agree() {
				n.run(30, check)
			}
			if n.run(900, nil); !agree() {
				t.Fatal("the worlds differ")
			}
			before := n.peers[0].Stats()
			if n.run(120, nil); n.peers[0].Stats() != before {
				t.Errorf("a resting world went from %+v to %+v", before, n.peers[0].Stats())
			}
		})
	}
}

func TestCopiesThawAfterALongSilenceOfAcknowledgements(t *testing.T) {
	n := newNet(t, 1, clean, 2, replica.Options{})
	a, b := n.peers[0], n.peers[1]
	e := n.spawn(a, replica.Spawn{}, sheet{})
	count := func(int) { n.ok(sheets.Set(a.World, e, sheet{A: int32(a.Tick())})) }
	n.run(60, count)
	n.Shape(b.machine, a.machine, cut)
	n.run(600, count)
	n.Shape(b.machine, a.machine, clean)
	if n.run(300, count); a.sheet(e).A-b.sheet(e).A > 10 {
		t.Errorf("the copy is at %d of %d", b.sheet(e).A, a.sheet(e).A)
	}
}

func TestALostChangeArrivesWithALaterOne(t *testing.T) {
	for _, afterLoss := range []bool{false, true} {
		n := newNet(t, 1, clean, 2, replica.Options{})
		a, b := n.peers[0], n.peers[1]
		e := n.spawn(a, replica.Spawn{Settings: replica.Settings{ResendAfterLoss: afterLoss}}, sheet{})
		n.run(30, nil)
		n.ok(sheets.Set(a.World, e, sheet{A: 1}))
		n.losing(a, b, 1)
		n.ok(sheets.Set(a.World, e, sheet{A: 1, B: 2}))
		if n.run(5, nil); b.sheet(e) != (sheet{A: 1, B: 2}) {
			t.Errorf("%+v", b.sheet(e))
		}
		// The last change of all is mended too, and costs less if it is not lost.
		n.run(30, nil)
		n.ok(sheets.Set(a.World, e, sheet{A: 3}))
		n.losing(a, b, 1)
		n.run(60, nil)
		before := a.Stats().Records
		if b.sheet(e).A != 3 {
			t.Errorf("%+v", b.sheet(e))
		}
		n.ok(sheets.Set(a.World, e, sheet{A: 4}))
		if n.run(60, nil); (a.Stats().Records-before == 1) != afterLoss {
			t.Errorf("%d records with ResendAfterLoss %v", a.Stats().Records-before, afterLoss)
		}
	}
}

func TestAGroupIsNeverTorn(t *testing.T) {
	n := newNet(t, 1, foul, 2, replica.Options{})
	a, b := n.peers[0], n.peers[1]
	var groups [][]replica.Entity
	for _, size := range []int{2, 20, 20, 20, 20, 300} { // the last fits no packet
		group := []replica.Entity{n.spawn(a, replica.Spawn{Settings: replica.Settings{ResendAfterLoss: true}}, sheet{})}
		for len(group) < size {
			group = append(group, n.spawn(a, replica.Spawn{With: group[0]}, sheet{}))
		}
		groups = append(groups, group)
	}
	rng := rand.New(rand.NewPCG(1, 1))
	n.run(600, func(int) {
		for _, group := range groups {
			// Money moves between members, so the sum stays 0.
			var sum int32
			for i, e := range group {
				if sum += b.sheet(e).A; b.knows(e) != b.knows(group[0]) {
					t.Fatalf("member %d of %d came alone", i, len(group))
				}
			}
			if sum != 0 {
				t.Fatalf("a group of %d sums to %d", len(group), sum)
			}
			for range 1 + len(group)/3 {
				amount := rng.Int32N(1 << 20)
				for _, change := range []int32{amount, -amount} {
					e := group[rng.IntN(len(group))]
					n.ok(sheets.Set(a.World, e, sheet{A: a.sheet(e).A + change}))
				}
			}
		}
	})
	for _, group := range groups {
		if info, _ := b.Info(group[0]); a.Tick()-info.Tick > 200 {
			t.Errorf("a group of %d is at tick %d of %d", len(group), info.Tick, a.Tick())
		}
	}
}

func TestStructureArrivesInOrderAndLeavesNoGhost(t *testing.T) {
	n := newNet(t, 1, foul, 2, replica.Options{})
	a, b := n.peers[0], n.peers[1]
	var want []replica.Change
	var parent, child replica.Entity
	n.run(300, func(tick int) {
		switch tick % 6 { // each round reuses the slots of the last
		case 0:
			parent = n.spawn(a, replica.Spawn{}, sheet{})
			child = n.spawn(a, replica.Spawn{Parent: parent}, sheet{})
			want = append(want, replica.Change{Kind: replica.Spawned, Entity: parent}, replica.Change{Kind: replica.Spawned, Entity: child})
		case 1:
			n.ok(bodies.Set(a.World, child, body{}))
			want = append(want, replica.Change{Kind: replica.Added, Entity: child, Component: "body"})
		case 2, 4:
			n.ok(sheets.Set(a.World, parent, sheet{A: int32(tick)}))
		case 3:
			n.ok(sheets.Remove(a.World, child))
			want = append(want, replica.Change{Kind: replica.Removed, Entity: child, Component: "sheet"})
		case 5:
			n.ok(a.Despawn(parent))
			want = append(want, replica.Change{Kind: replica.Despawned, Entity: parent}, replica.Change{Kind: replica.Despawned, Entity: child})
		}
	})
	if n.run(200, nil); !slices.Equal(b.changes, want) || len(slices.Collect(b.Entities())) > 0 {
		t.Errorf("%d changes of %d, and %d entities left", len(b.changes), len(want), len(slices.Collect(b.Entities())))
	}
}

func TestWhatIsHiddenIsNeverSent(t *testing.T) {
	n := newNet(t, 1, clean, 3, replica.Options{})
	a, friend, foe := n.peers[0], n.peers[1], n.peers[2]
	allowed := n.spawn(a, replica.Spawn{Settings: replica.Settings{Allow: []int{1}}}, sheet{})
	denied := n.spawn(a, replica.Spawn{Settings: replica.Settings{Deny: []int{2}}}, sheet{})
	child, ruled := n.spawn(a, replica.Spawn{Parent: denied}, sheet{}), n.spawn(a, replica.Spawn{}, sheet{})
	fog := true
	a.SetVisibility(func(e replica.Entity, peer int) bool { return e != ruled || peer != 2 || !fog })
	all := []replica.Entity{allowed, denied, child, ruled}
	n.run(60, func(tick int) {
		for _, e := range all {
			n.ok(sheets.Set(a.World, e, sheet{A: int32(tick)}))
		}
	})
	if n.run(30, nil); n.Sent(a.machine, foe.machine).Packets > 0 || len(friend.changes) != len(all) {
		t.Errorf("the foe was sent %+v; the friend saw %v", n.Sent(a.machine, foe.machine), friend.changes)
	}
	fog = false // while it rests
	if n.run(10, nil); foe.sheet(ruled).A != 59 {
		t.Errorf("out of the fog: %+v", foe.sheet(ruled))
	}
	fog = true
	n.ok(sheets.Set(a.World, ruled, sheet{A: -1}))
	n.run(10, func(int) {
		if foe.sheet(ruled).A == -1 {
			t.Fatal("a value from within the fog")
		}
	})
	if foe.knows(ruled) {
		t.Error("it is still there")
	}
}

func TestPriorityUnderABudgetStarvesNothing(t *testing.T) {
	const budget = 4 << 10
	n := newNet(t, 1, clean, 2, replica.Options{Budget: budget})
	a, b := n.peers[0], n.peers[1]
	var entities []replica.Entity
	for i := range 100 {
		entities = append(entities, n.spawn(a, replica.Spawn{Settings: replica.Settings{Priority: []float64{1, 8}[i%2]}}, sheet{}))
	}
	n.run(120, nil)
	rng, before := rand.New(rand.NewPCG(1, 1)), a.Stats().Bytes
	updates, seen := make([]int, len(entities)), make([]int, len(entities))
	n.run(1200, func(int) {
		for i, e := range entities {
			n.ok(sheets.Set(a.World, e, sheet{A: rng.Int32()}))
			if info, _ := b.Info(e); info.Tick != seen[i] {
				seen[i] = info.Tick
				updates[i]++
			}
		}
	})
	low, high := updates[98], updates[99]
	if rate := (a.Stats().Bytes - before) / 20; rate > budget*11/10 || rate < budget/2 || slices.Min(updates) < low*2/3 || high < 5*low || high > 11*low {
		t.Errorf("%d bytes a second; updates %v", rate, updates)
	}
}

func TestRatesAndSharedEncodings(t *testing.T) {
	n := newNet(t, 1, clean, 6, replica.Options{SendRate: 30})
	a := n.peers[0]
	fast, slow := n.spawn(a, replica.Spawn{}, sheet{}), n.spawn(a, replica.Spawn{Settings: replica.Settings{Every: 200 * ms}}, sheet{})
	n.run(60, nil)
	before := a.Stats()
	n.run(600, func(tick int) {
		n.ok(sheets.Set(a.World, fast, sheet{A: int32(tick)}))
		n.ok(sheets.Set(a.World, slow, sheet{A: int32(tick)}))
	})
	records, encodings := a.Stats().Records-before.Records, a.Stats().Encodings-before.Encodings
	if encodings < 345 || encodings > 350 || records != 5*encodings {
		t.Errorf("%d records from %d encodings; want 300 of one entity and 50 of the other, each sent to 5", records, encodings)
	}
}

func TestAGrowingValueSendsOnlyItsNewPart(t *testing.T) {
	n := newNet(t, 1, clean, 2, replica.Options{})
	a := n.peers[0]
	rng, name := rand.New(rand.NewPCG(1, 1)), ""
	e := n.spawn(a, replica.Spawn{}, sheet{})
	n.run(600, func(tick int) {
		if tick == 300 {
			n.add()
		}
		name += fmt.Sprintf("%05d", rng.IntN(1e5))
		n.ok(sheets.Set(a.World, e, sheet{Name: name}))
	})
	n.run(60, nil)
	if sent := n.Sent(a.machine, n.peers[1].machine); sent.Bytes > 660*90 || n.peers[1].sheet(e).Name != name || n.peers[2].sheet(e).Name != name {
		t.Errorf("%+v; %d and %d of %d bytes", sent, len(n.peers[1].sheet(e).Name), len(n.peers[2].sheet(e).Name), len(name))
	}
}

func TestSteadyWorldDoesNotAllocate(t *testing.T) {
	lossy := clean
	lossy.Loss = 0.02
	n := newNet(t, 1, lossy, 3, replica.Options{})
	a := n.peers[0]
	var entities []replica.Entity
	for range 50 {
		entities = append(entities, must(a.Spawn(replica.Spawn{})))
	}
	x := 0.0
	move := func(int) {
		x += 0.5
		for _, e := range entities {
			n.ok(bodies.Set(a.World, e, body{At: replica.Vec2{X: x}}))
			bodies.Draw(n.peers[1].World, e)
		}
	}
	n.run(1200, move)
	if allocs := testing.AllocsPerRun(100, func() { n.run(1, move) }); allocs != 0 {
		t.Errorf("%v allocations a tick", allocs)
	}
}

func FuzzReceive(f *testing.F) {
	play := func(t testing.TB) (*net, replica.Entity) {
		n := newNet(t, 1, clean, 2, replica.Options{})
		e := n.spawn(n.peers[0], replica.Spawn{}, sheet{Name: "ours"})
		n.ok(n.peers[0].SetController(e, 1))
		return n, e
	}
	n, e := play(f)
	var packets [][]byte
	n.Filter(func(from, _ *simnet.Machine, packet []byte) bool {
		if from == n.peers[1].machine {
			packets = append(packets, bytes.Clone(packet))
		}
		return true
	})
	rng := rand.New(rand.NewPCG(1, 1))
	var own []replica.Entity
	n.run(30, func(tick int) {
		own = n.meddle(rng, n.peers[1], own, func() {})
		n.ok(n.peers[1].SetInputs([]byte{byte(tick)}))
		_ = sheets.Set(n.peers[1].World, e, sheet{Aim: int16(tick)})
		n.ok(n.peers[1].Send(replica.ToHost(), replica.Message{Channel: replica.Channel(tick % 3), About: e}))
	})
	for _, packet := range packets {
		f.Add(packets[0], packet)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		n, e := play(t)
		p := n.peers[0]
		for i, packet := range [][]byte{first, second, first} {
			now := time.Duration(i) * period
			p.Flush(now)
			p.Receive(now, 1, packet)
			p.Begin(now, 1)
			for step := range p.Steps() {
				sheets.At(p.World, e, step.Seen(e))
			}
			for other := range p.Entities() {
				_ = p.SetMode(other, replica.Predicted)
				bodies.Draw(p.World, other)
			}
		}
		if got := p.sheet(e); got.Name != "ours" || got.A != 0 {
			t.Errorf("another peer made our entity %+v", got)
		}
	})
}
