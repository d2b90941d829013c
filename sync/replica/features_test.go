package replica_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/sync/replica"
)

func wantError(t *testing.T, err, cause error) {
	t.Helper()
	if !errors.Is(err, cause) {
		t.Errorf("got %v, want %v", err, cause)
	}
}

func TestEachFieldFlowsOneWay(t *testing.T) {
	n := newNet(t, 1, foul, 3, replica.Options{})
	owner, controller, other := n.peers[0], n.peers[1], n.peers[2]
	e := n.spawn(owner, replica.Spawn{}, sheet{A: 1, Ammo: 30})
	n.ok(owner.SetController(e, 1))
	n.run(120, nil)
	wantError(t, sheets.Set(other.World, e, sheet{Aim: 5}), replica.ErrNotOwner)
	wantError(t, controller.Despawn(e), replica.ErrNotOwner)
	n.ok(sheets.Set(controller.World, e, sheet{A: 99, Aim: 7}))
	n.run(120, func(int) { n.ok(sheets.Set(owner.World, e, sheet{A: 2, Ammo: 29, Aim: -1})) })
	want := []sheet{{A: 2, Ammo: 29, Aim: 7}, {A: 2, Ammo: 29, Aim: 7}, {A: 2}}
	for i, p := range n.peers {
		if p.sheet(e) != want[i] {
			t.Errorf("peer %d has %+v", i, p.sheet(e))
		}
	}
	// A write that crosses a change of controller is dropped.
	n.ok(sheets.Set(controller.World, e, sheet{Aim: 8}))
	n.ok(owner.SetController(e, 2))
	if n.run(120, nil); owner.sheet(e).Aim != 7 || owner.Stats().Unauthorised != 1 || controller.sheet(e).Ammo != 0 || other.sheet(e).Ammo != 29 {
		t.Errorf("%+v, %+v, %+v", owner.sheet(e), controller.sheet(e), other.sheet(e))
	}
	n.ok(sheets.Set(other.World, e, sheet{})) // no change to its own copy, but one to the owner's
	if n.run(120, nil); owner.sheet(e).Aim != 0 {
		t.Errorf("the new controller left the owner with %+v", owner.sheet(e))
	}
}

func TestBadValuesChangeNothing(t *testing.T) {
	n := newNet(t, 1, clean, 1, replica.Options{})
	p := n.peers[0]
	e := n.spawn(p, replica.Spawn{}, sheet{A: 1})
	wantError(t, bodies.Set(p.World, e, body{At: replica.Vec2{X: math.NaN()}}), replica.ErrValue)
	wantError(t, bodies.Set(p.World, e, body{At: replica.Vec2{Y: 5000}}), replica.ErrValue)
	wantError(t, sheets.Set(p.World, e, sheet{A: 2, Name: strings.Repeat("x", 4001)}), replica.ErrValue)
	wantError(t, sheets.Set(p.World, e+1, sheet{}), replica.ErrNoEntity)
	wantError(t, p.Configure(e, replica.Settings{Priority: math.NaN()}), replica.ErrInvalid)
	wantError(t, p.Send(replica.To(0), replica.Message{Data: make([]byte, replica.MaxMessage+1)}), replica.ErrTooLarge)
	wantError(t, p.Send(replica.To(0, 9), replica.Message{}), replica.ErrInvalid)
	_, err := replica.Register[struct{ C chan int }](&replica.Schema{}, "bad")
	wantError(t, err, replica.ErrSchema)
	_, err = p.Spawn(replica.Spawn{Parent: e, Settings: replica.Settings{Deny: []int{1}}})
	wantError(t, err, replica.ErrInvalid)
	if n.run(1, nil); p.snapshot(e) != (snapshot{sheet: sheet{A: 1}, hasSheet: true}) || len(p.messages) > 0 {
		t.Errorf("%+v, %v", p.snapshot(e), p.messages)
	}
}

func TestAGroupCannotOutgrowAMessage(t *testing.T) {
	n := newNet(t, 1, clean, 2, replica.Options{Budget: 4 << 20})
	a := n.peers[0]
	first, members := n.spawn(a, replica.Spawn{}, sheet{}), 0
	var err error
	for ; err == nil; members++ {
		err = sheets.Set(a.World, must(a.Spawn(replica.Spawn{With: first})), sheet{Name: strings.Repeat("x", 4000)})
	}
	wantError(t, err, replica.ErrValue)
	if n.run(120, nil); len(n.peers[1].changes) != members+1 {
		t.Errorf("%d of %d came", len(n.peers[1].changes), members+1)
	}
}

func TestSchemaAsDataIsTheSameSchema(t *testing.T) {
	var data replica.Schema
	for _, spec := range schema.Specs() {
		must(replica.Define(&data, spec))
	}
	wantError(t, data.Fingerprint().Compare(schema.Fingerprint()), nil)
	var other replica.Schema
	must(replica.Register[body](&other, "body"))
	must(replica.Register[struct{ A int32 }](&other, "sheet"))
	if err := other.Fingerprint().Compare(schema.Fingerprint()); !errors.Is(err, replica.ErrMismatch) || !strings.Contains(err.Error(), `"sheet"`) {
		t.Error(err)
	}
}

func TestHooks(t *testing.T) {
	n := newNet(t, 1, clean, 2, replica.Options{})
	a, b := n.peers[0], n.peers[1]
	sheets.OnSend(a.World, func(_ replica.Entity, current sheet, next *sheet) bool { return next.A%10 == 0 && next.A >= current.A })
	sheets.OnReceive(b.World, func(_ replica.Entity, current sheet, next *sheet) bool {
		next.B = max(next.B, current.B)
		return next.A != 20
	})
	e := n.spawn(a, replica.Spawn{}, sheet{})
	for _, c := range []struct{ set, want sheet }{
		{sheet{A: 5}, sheet{}},
		{sheet{A: 10, B: 7}, sheet{A: 10, B: 7}},
		{sheet{A: 20, B: 1000}, sheet{A: 10, B: 7}}, // acknowledged, refused, and the next one's baseline
		{sheet{A: 30, B: 2}, sheet{A: 30, B: 7}},
	} {
		n.ok(sheets.Set(a.World, e, c.set))
		if n.run(30, nil); b.sheet(e) != c.want {
			t.Errorf("after %+v: %+v", c.set, b.sheet(e))
		}
	}
}

func TestEventRing(t *testing.T) {
	n := newNet(t, 1, foul, 2, replica.Options{})
	a, b := n.peers[0], n.peers[1]
	e := must(a.Spawn(replica.Spawn{}))
	n.ok(guns.Set(a.World, e, gun{}))
	n.run(120, nil)
	shots := 0
	fire := func() {
		shots++
		n.ok(guns.Emit(a.World, e, "Shots", []byte{byte(shots)}))
		n.ok(guns.Set(a.World, e, gun{})) // which leaves the ring alone
	}
	n.run(600, func(tick int) {
		if tick%10 == 0 {
			fire()
		}
	})
	n.run(120, nil)
	for range 20 {
		fire()
	}
	n.run(120, nil)
	late := n.add()
	n.run(120, nil)
	story := func(p *peer) (got []int) {
		for _, event := range p.events {
			if event.Missed > 0 {
				got = append(got, -event.Missed)
			}
			got = append(got, int(event.Data[0]))
		}
		return got
	}
	count := func(from, to int) (list []int) {
		for ; from <= to; from++ {
			list = append(list, from)
		}
		return list
	}
	if !slices.Equal(story(b), count(1, 80)) || !slices.Equal(story(late), count(73, 80)) {
		t.Errorf("%v, and the late one %v", story(b), story(late))
	}
}

func TestNoEventIsPushedOutBeforeItHasArrived(t *testing.T) {
	for seed := range uint64(5) {
		n := newNet(t, seed, foul, 3, replica.Options{SendRate: []int{0, 10}[seed%2]})
		a := n.peers[0]
		n.run(60, nil)
		e, shots := must(a.Spawn(replica.Spawn{})), uint16(0)
		n.ok(guns.Set(a.World, e, gun{}))
		fire := func() (err error) {
			if err = guns.Emit(a.World, e, "Shots", binary.BigEndian.AppendUint16(nil, shots)); err == nil {
				shots++
			}
			return err
		}
		n.run(300, func(tick int) {
			n.peers[2].frozen = tick > 100 && tick < 160
			for range tick % 7 * (tick % 3) {
				n.ok(fire())
			}
		})
		n.run(120, nil)
		before := shots
		for shots < 9000 {
			if fire() != nil {
				break
			}
		}
		if err := fire(); !errors.Is(err, replica.ErrBusy) || shots-before < 1024 {
			t.Errorf("after %d events in one tick: %v", shots-before, err)
		}
		n.run(240, nil)
		for _, p := range n.peers[1:] {
			for i, event := range p.events {
				if got := binary.BigEndian.Uint16(event.Data); int(got) != i || event.Missed > 0 {
					t.Fatalf("seed %d: event %d came in place %d, after %d missed", seed, got, i, event.Missed)
				}
			}
			if len(p.events) != int(shots) {
				t.Errorf("seed %d: %d events of %d", seed, len(p.events), shots)
			}
		}
	}
}

func TestNoEventIsListedTwiceInOneTick(t *testing.T) {
	n := newNet(t, 1, clean, 2, replica.Options{})
	a, b := n.peers[0], n.peers[1]
	n.run(60, nil)
	e := must(a.Spawn(replica.Spawn{}))
	n.ok(guns.Set(a.World, e, gun{}))
	n.ok(guns.Emit(a.World, e, "Shots", []byte{1}))
	// b sees it come, go and come again between two of its ticks.
	for _, deny := range [][]int{nil, {1}, nil} {
		n.ok(a.Configure(e, replica.Settings{Deny: deny}))
		for range 6 {
			a.Flush(n.Now())
			n.Run(period)
			a.Begin(n.Now(), 1)
		}
	}
	if n.run(60, nil); len(b.changes) != 3 || len(b.events) != 1 {
		t.Errorf("%+v and %+v", b.changes, b.events)
	}
}

func TestSingletonsOutliveTheHost(t *testing.T) {
	n := newNet(t, 1, clean, 3, replica.Options{})
	a, b, c := n.peers[0], n.peers[1], n.peers[2]
	wantError(t, sheets.SetSingleton(b.World, sheet{}), replica.ErrNotOwner)
	n.ok(sheets.SetSingleton(a.World, sheet{A: 1}))
	n.run(10, nil)
	a.frozen = true
	for _, p := range []*peer{b, c} {
		p.RemovePeer(0)
		p.SetHost(1)
	}
	late := n.add()
	late.SetHost(1)
	for want := range int32(2) {
		n.run(10, nil)
		for _, p := range []*peer{b, c, late} {
			if got, _ := sheets.Singleton(p.World); got.A != want+1 || len(p.changes) > 0 {
				t.Errorf("%+v, changes %v", got, p.changes)
			}
		}
		n.ok(sheets.SetSingleton(b.World, sheet{A: 2}))
	}
	b.Clear()
	n.run(10, nil)
	if got, ok := sheets.Singleton(c.World); ok {
		t.Errorf("%+v outlived Clear", got)
	}
}

func TestDrawingIsSmoothAndBounded(t *testing.T) {
	for _, rate := range []int{60, 10} {
		n := newNet(t, 1, emulate.Conditions{Delay: 50 * ms, Jitter: 20 * ms, Loss: 0.05}, 2, replica.Options{SendRate: rate})
		a, b := n.peers[0], n.peers[1]
		e := must(a.Spawn(replica.Spawn{}))
		x, drawn := 0.0, -1.0
		draw := func() (step float64, ok bool) {
			got, ok := bodies.Draw(b.World, e)
			if ok {
				step, drawn = got.At.X-drawn, got.At.X
			}
			return step, ok
		}
		n.run(900, func(tick int) {
			n.ok(bodies.Set(a.World, e, body{At: replica.Vec2{X: x}}))
			if x++; tick == 400 {
				n.ok(sheets.Set(a.World, e, sheet{})) // a new component must not disturb it
			}
			step, ok := draw()
			if newest, _ := bodies.Get(b.World, e); ok && newest.At.X == 0 && rate == 60 {
				t.Fatalf("drawn from one sample, at tick %d", tick)
			}
			if tick > 60 && (step < 0.85 || step > 1.15 || x-drawn > float64(10+150/rate)) {
				t.Fatalf("at %d a second, tick %d: a step of %.2f, %.1f behind", rate, tick, step, x-drawn)
			}
		})
		n.Shape(a.machine, b.machine, cut)
		n.run(120, func(int) { draw() })
		if newest, _ := bodies.Get(b.World, e); math.Abs(drawn-newest.At.X-6) > 0.1 {
			t.Errorf("drawn at %.1f, 100 ms beyond %.1f", drawn, newest.At.X)
		}
		n.Shape(a.machine, b.machine, clean)
		if n.run(300, func(int) { draw() }); drawn != x-1 {
			t.Errorf("it rests at %.2f, not %.2f", drawn, x-1)
		}
	}
}

func TestChannelsKeepTheirPromises(t *testing.T) {
	n := newNet(t, 1, foul, 3, replica.Options{})
	a := n.peers[1]
	large := make([]byte, 300<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large[:30<<10])
	n.run(200, func(tick int) {
		for channel := range replica.Channel(3) {
			data := []byte{byte(tick)}
			if tick == 50 && channel != replica.Unreliable {
				data = append(data, large...)
			}
			n.ok(a.Send(replica.ToOthers(), replica.Message{From: 2, Channel: channel, Data: data}))
		}
	})
	n.run(900, nil)
	for _, p := range []*peer{n.peers[0], n.peers[2]} {
		var got [3][]byte
		for _, m := range p.messages {
			if got[m.Channel] = append(got[m.Channel], m.Data[0]); m.From != 1 || len(m.Data) > 1 && !bytes.Equal(m.Data[1:], large) {
				t.Fatalf("a message of %d bytes from %d", len(m.Data), m.From)
			}
		}
		distinct := func(b []byte) int { return len(slices.Compact(slices.Sorted(slices.Values(b)))) }
		ordered, reliable, unreliable := got[replica.Ordered], got[replica.Reliable], got[replica.Unreliable]
		if len(ordered) != 200 || !slices.IsSorted(ordered) || len(reliable) != 200 || distinct(reliable) != 200 || len(unreliable) < 100 || distinct(unreliable) != len(unreliable) {
			t.Errorf("%v", got)
		}
	}
}

func TestAMessageWaitsForItsEntity(t *testing.T) {
	n := newNet(t, 1, clean, 3, replica.Options{})
	a, b, c := n.peers[0], n.peers[1], n.peers[2]
	n.Shape(a.machine, c.machine, emulate.Conditions{Delay: 500 * ms})
	e, hidden := n.spawn(a, replica.Spawn{}, sheet{}), n.spawn(a, replica.Spawn{Settings: replica.Settings{Deny: []int{2}}}, sheet{})
	n.run(5, nil)
	for _, m := range []replica.Message{{About: e}, {}, {About: hidden}} {
		n.ok(b.Send(replica.To(2), m))
	}
	n.ok(b.Send(replica.ToOwner(e), replica.Message{}))
	n.run(60, func(int) {
		if len(c.messages) > 0 && !c.knows(e) {
			t.Fatal("it came before the spawn")
		}
	})
	if len(c.messages) != 2 || c.messages[0].About != e || len(a.messages) != 1 || a.messages[0].About != e {
		t.Errorf("%v, and the owner %v", c.messages, a.messages)
	}
	if n.run(120, nil); len(c.messages) != 3 {
		t.Error("one about a hidden entity never came")
	}
	revealed := n.spawn(a, replica.Spawn{Settings: replica.Settings{Deny: []int{2}}}, sheet{})
	n.spawn(a, replica.Spawn{}, sheet{})
	n.run(60, nil)
	n.ok(a.Configure(revealed, replica.Settings{}))
	n.ok(b.Send(replica.To(2), replica.Message{About: revealed}))
	n.run(60, func(int) {
		if (len(c.messages) == 4) != c.knows(revealed) {
			t.Fatal("it did not come with the entity, as that came into view")
		}
	})
}

func TestASlowReceiverHoldsTheSenderBack(t *testing.T) {
	n := newNet(t, 1, clean, 3, replica.Options{Budget: 8 << 20})
	a := n.peers[0]
	n.peers[1].frozen = true
	data, rng, sent := make([]byte, 256<<10), rand.NewChaCha8([32]byte{}), 0
	var err error
	for ; err == nil && sent < 200; sent++ {
		_, _ = rng.Read(data)
		err = a.Send(replica.ToOthers(), replica.Message{Data: data})
		n.run(4, nil)
	}
	wantError(t, err, replica.ErrBusy)
	n.peers[1].frozen = false
	n.run(1200, nil)
	if got := fmt.Sprint(len(n.peers[1].messages), len(n.peers[2].messages)); got != fmt.Sprint(sent-1, sent-1) {
		t.Errorf("%s of %d arrived", got, sent-1)
	}
}
