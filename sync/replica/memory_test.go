package replica_test

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/sync/replica"
)

// pair is two worlds with no delay between them, and a budget that holds nothing back.
type pair struct {
	owner, holder *replica.World
	wires         [2][][]byte
	now           time.Duration
	blamed        []string
}

func newPair(schema *replica.Schema, ownerMemory, holderMemory int) *pair {
	p := &pair{}
	world := func(i, memory int) *replica.World {
		w := must(replica.NewWorld(replica.Config{
			Options: replica.Options{Budget: 64 << 20}, Schema: schema, Self: replica.Peer{Number: i, Space: uint32(i + 1)}, TickRate: 60, Memory: memory,
			Send:  func(to int, packet []byte) { p.wires[to] = append(p.wires[to], slices.Clone(packet)) },
			Blame: func(_ replica.Peer, what string) { p.blamed = append(p.blamed, what) },
		}))
		w.AddPeer(replica.Peer{Number: 1 - i, Space: uint32(2 - i)})
		return w
	}
	p.owner, p.holder = world(0, ownerMemory), world(1, holderMemory)
	return p
}

func (p *pair) run(ticks int, game func(tick int)) {
	for tick := range ticks {
		p.now += period
		for i, w := range []*replica.World{p.owner, p.holder} {
			for _, packet := range p.wires[i] {
				w.Receive(p.now, 1-i, packet)
			}
			p.wires[i] = nil
			if w.Begin(p.now, 1); i == 0 && game != nil {
				game(tick)
			}
			w.Flush(p.now)
		}
	}
}

// held is the bytes of heap that the holder keeps alive. It ends the pair.
func (p *pair) held() int {
	heap := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	p.owner, p.wires = nil, [2][][]byte{}
	with := heap()
	p.holder = nil
	return with - heap()
}

func count(w *replica.World) int { return len(slices.Collect(w.Entities())) }

const leastMemory = 16 << 20

var fillers = map[string]func(*replica.World, replica.Entity) error{
	"empty": func(*replica.World, replica.Entity) error { return nil },
	"small": func(w *replica.World, e replica.Entity) error { return bodies.Set(w, e, body{}) },
	"large": func(w *replica.World, e replica.Entity) error {
		return sheets.Set(w, e, sheet{Name: strings.Repeat("x", 3500)})
	},
}

func TestEndlessSpawningFailsAtTheOwnerAndIsBoundedAtTheHolder(t *testing.T) {
	for name, fill := range fillers {
		p := newPair(schema, leastMemory, leastMemory)
		e, err := p.owner.Spawn(replica.Spawn{})
		for ; err == nil; e, err = p.owner.Spawn(replica.Spawn{}) {
			if err := fill(p.owner, e); err != nil {
				t.Fatalf("%s: what was spawned cannot be set: %v", name, err)
			}
		}
		p.run(100, nil)
		if !errors.Is(err, replica.ErrInvalid) || count(p.holder) != count(p.owner) || p.blamed != nil {
			t.Errorf("%s: %d of %d have come, after %v; blamed for %q", name, count(p.holder), count(p.owner), err, p.blamed)
		}
		p.owner.Clear()
		must(p.owner.Spawn(replica.Spawn{}))
		if held := p.held(); held > leastMemory*7/8 || held < leastMemory/3 {
			t.Errorf("%s: the holder has %d KiB", name, held>>10)
		}
	}
}

func TestGrowingValuesFailAtTheOwner(t *testing.T) {
	p := newPair(schema, leastMemory, leastMemory)
	var all []replica.Entity
	for range 5000 {
		all = append(all, must(p.owner.Spawn(replica.Spawn{})))
	}
	i := slices.IndexFunc(all, func(e replica.Entity) bool { return errors.Is(fillers["large"](p.owner, e), replica.ErrValue) })
	if i < 500 {
		t.Fatalf("the value of entity %d was refused", i)
	}
	for _, e := range all[:10] {
		must(0, sheets.Set(p.owner, e, sheet{}))
	}
	if err := fillers["large"](p.owner, all[i]); err != nil {
		t.Errorf("after others have shrunk: %v", err)
	}
}

func TestAnOwnerThatIgnoresTheBoundIsBlamedAndHoldsNoMore(t *testing.T) {
	p := newPair(schema, 4*leastMemory, leastMemory)
	for _, err := p.owner.Spawn(replica.Spawn{}); err == nil; {
		_, err = p.owner.Spawn(replica.Spawn{})
	}
	p.run(100, nil)
	if held := p.held(); held > leastMemory || p.blamed == nil {
		t.Errorf("the holder has %d KiB, and has blamed for %q", held>>10, p.blamed)
	}
}

func TestPastValuesAreShedAndTheCopiesStillConverge(t *testing.T) {
	p := newPair(schema, leastMemory, leastMemory)
	var all []replica.Entity
	for e, err := p.owner.Spawn(replica.Spawn{}); err == nil; e, err = p.owner.Spawn(replica.Spawn{}) {
		all = append(all, e)
		must(0, bodies.Set(p.owner, e, body{}))
	}
	p.run(60, func(tick int) {
		for _, e := range all {
			must(0, bodies.Set(p.owner, e, body{At: replica.Vec2{X: float64(tick)}}))
		}
	})
	p.run(60, nil)
	for _, e := range all {
		if got, _ := bodies.Get(p.holder, e); got.At.X != 59 {
			t.Fatalf("a copy is at %v", got.At.X)
		}
	}
	if held := p.held(); held > leastMemory || p.blamed != nil {
		t.Errorf("the holder has %d KiB, and has blamed for %q", held>>10, p.blamed)
	}
}
