package replica

import (
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/conduit"
)

// A spectator with a delay has two worlds. The live one talks to the other peers, and records each
// structure message and packet of values that it takes. The game's world is fed those later, in the
// same order, and so decodes them alike. It sends nothing: the game's messages and its own entities go
// to the live one.

// Trail makes this world a delayed copy of a live one. For each thing that the live world takes in, record
// is told when that was and about how many bytes it holds. The caller calls each feed later, in order.
func (d *Driver) Trail(live *Driver, record func(at time.Duration, bytes int, feed func(now time.Duration))) {
	d.live = live.world
	live.trail = &trail{d, record}
	d.peers.setTrailing()
}

// trail passes what a live world takes in on to a delayed one.
type trail struct {
	to     *Driver
	record func(at time.Duration, bytes int, feed func(now time.Duration))
}

func (t *trail) add(at time.Duration, bytes int, feed func()) {
	t.record(at, bytes, func(now time.Duration) {
		t.to.clock.noteArrival(now)
		feed()
	})
}

func (t *trail) structure(at time.Duration, peer int, message []byte) {
	t.add(at, len(message), func() {
		if l := t.to.peers.link(peer); l != nil {
			l.applied++
			t.to.takeMessage(l, message)
		}
	})
}

func (t *trail) values(at time.Duration, peer int, a conduit.Arrival, floor uint32) {
	a.Tail = slices.Clone(a.Tail)
	t.add(at, len(a.Tail), func() {
		if l := t.to.peers.link(peer); l != nil {
			l.in.floor.reset(floor)
			t.to.unpacker.takeValues(l, a)
		}
	})
}

func (t *trail) broadcast(at time.Duration, peer int, record []byte) {
	record = slices.Clone(record)
	t.add(at, len(record), func() {
		if l := t.to.peers.link(peer); l != nil && l.subscription.inlet != nil {
			t.to.takeRecord(l.subscription.inlet, record)
		}
	})
}

func (t *trail) unsubscribe(at time.Duration, peer int) {
	t.add(at, 0, func() {
		if l := t.to.peers.link(peer); l != nil {
			t.to.receiver.unsubscribe(l)
		}
	})
}

// token passes on a token that the broker has learnt of, by which the structure that follows is judged.
func (t *trail) token(at time.Duration, group Entity, token authority.Token) {
	t.add(at, 0, func() { t.to.tokens.confirm(group, token) })
}

// removal passes on that the broker has given up a copy. The delayed world's own broker may read the same verdict
// under a later view and ignore it, and it cannot ask again.
func (t *trail) removal(at time.Duration, group Entity, ended bool) {
	t.add(at, 0, func() {
		if g := t.to.store.groups[group]; g != nil {
			t.to.copies.removeGroup(g, ended)
		}
	})
}

func (t *trail) messages(at time.Duration, messages []Message) {
	for _, m := range messages {
		t.add(at, len(m.Data), func() { t.to.store.tellMessage(m) })
	}
}
