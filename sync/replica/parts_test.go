package replica

import (
	"testing"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// The tests in this package build one part at a time, with only the parts that it calls.

type point struct {
	X     float64 `replica:"min=-1000,max=1000,precision=1,smooth"`
	Shots Events
}

var (
	pointSchema = &Schema{}
	points, _   = Register[point](pointSchema, "point")
)

// testBasics is peer 0 at 100 ticks a second, with a link to peer 1.
func testBasics() (basics, *link) {
	b := newBasics(Config{Schema: pointSchema, Self: Peer{Space: 1}, TickRate: 100})
	return b, b.peers.add(Peer{Number: 1, Space: 2}, 0)
}

// addPoint lists an entity of peer 0's or of peer 1's, in a group of its own.
func addPoint(b basics, owner int, x int32) *entity {
	space := uint32(owner + 1)
	e := &entity{id: Entity(space)<<32 | Entity(len(b.store.all)+1), slot: none, controller: -1}
	e.group = &group{name: e.id, members: []*entity{e}, link: b.peers.link(owner)}
	e.group.Owner, e.group.Role, e.group.Priority = authority.Holder{Peer: owner, Space: space}, authority.Copy, 1
	if owner == 0 {
		e.group.Role = authority.Owner
	}
	b.store.groups[e.id] = e.group
	b.store.reshape(e, 1)
	b.store.list(e)
	assign(&e.value, pointAt(x))
	return e
}

func pointAt(x int32) codec.Value {
	v := points.zero()
	_ = points.binder.Store(v, &point{X: float64(x)}, codec.Every) // the tests keep within its range
	return v
}

func xOf(v codec.Value) int32 {
	var p point
	points.binder.Load(&p, v)
	return int32(p.X)
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
