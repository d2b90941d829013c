package replica

import (
	"fmt"
	"slices"

	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/sync/replica/internal/conduit"
)

var errLeft = fmt.Errorf("%w call: this peer has left the room", ErrInvalid)

// Leave is for the caller that drives the world, once the game is done with it. The world then takes no
// more messages for a role, passes on the entities that would outlive it, and never calls the game's
// hooks again. Go on with Receive, Begin and Flush until Undelivered is 0, or stops falling.
func (w *World) Leave() {
	if w.leaving {
		return
	}
	w.leaving = true
	if w.agent != nil {
		w.agent.Leave()
	}
	w.freezeVisibility()
	w.onArrive, w.hooked, w.merge = [MaxComponents]hook{}, 0, nil
	stepped := w.tick
	if w.inUse {
		stepped = min(w.stepped, w.tick)
	}
	for _, e := range w.own {
		if e != nil && !e.group.draft() {
			e.group.asOf = stepped
			w.queueFinal(e, livesOn)
		}
	}
}

// freezeVisibility replaces the game's rule with the answers that it gives now.
func (w *World) freezeVisibility() {
	if w.visible == nil {
		return
	}
	type sight struct {
		e    Entity
		peer int
	}
	seen := map[sight]bool{}
	for _, e := range w.own {
		for _, l := range w.links {
			if e != nil && w.sees(l, e.group) {
				seen[sight{e.id, l.Number}] = true
			}
		}
	}
	w.visible = func(e Entity, peer int) bool { return seen[sight{e, peer}] }
}

// Undelivered measures the reliable messages, last events and entities that a world which is leaving
// has yet to deliver. It falls as they arrive.
func (w *World) Undelivered() int { return keeper{w}.Backlog().Size }

// Backlog implements custody.Keeper.
func (k keeper) Backlog() (b custody.Backlog) {
	for _, l := range k.links {
		size, vital := l.undelivered()
		b.Size += size
		if vital {
			b.Peers = append(b.Peers, l.Number)
		}
	}
	if !slices.ContainsFunc(k.links, func(l *link) bool { return !l.leaving && k.takesPart(l.Number) }) {
		return b // there is nobody to take a role
	}
	if k.agent != nil {
		b.Unplaced, b.NeedsHost = k.agent.Unsettled()
	}
	for _, r := range k.routes.list {
		if r.at != nil && r.at.link != nil {
			b.Size += r.at.link.Backlog(laneOf[r.channel])
		}
		switch parcels := r.unsent.len() + r.sent.len(); {
		case k.destination(r) != k.loopback:
			b.Unplaced += parcels
		case r.role.host && parcels > 0:
			b.NeedsHost = true
		}
	}
	if k.single != nil && k.single.ours() && k.single.shape.components != 0 {
		b.NeedsHost = true
	}
	if b.NeedsHost {
		b.Unplaced++
	}
	b.Size += b.Unplaced
	return b
}

// undelivered measures what a peer has yet to get, and says whether its game would miss any of it.
func (l *link) undelivered() (size int, vital bool) {
	for channel, lane := range laneOf {
		if delivered := l.Delivered(lane); delivered < l.mail.last[channel] {
			size += int(l.mail.last[channel]-delivered) + l.Backlog(lane)
			vital = vital || lane != conduit.Unreliable
		}
	}
	if l.notes.grants {
		size, vital = size+l.notes.bytes, true
	}
	for f := range l.finals.all() {
		if f.vital() {
			size, vital = size+footprint(f.e.value), true
		}
	}
	for r := range l.mail.receipts.all() {
		if r.taken {
			size++
		}
	}
	delivered := uint32(l.Delivered(conduit.Structure))
	if last := max(l.vital, l.awaited); last > delivered {
		size += int(last-delivered) + l.Backlog(conduit.Structure)
	}
	return size, vital || l.vital > delivered
}

// writeLeaving tells a peer, once, that we are going.
func (w *World) writeLeaving(l *link) {
	if w.leaving && !l.warned {
		l.warned = true
		w.writer.Uint(opLeaving, 0)
	}
}

func (w *World) takeLeaving(l *link) {
	l.leaving = true
	for _, s := range l.streams {
		if s != nil && s.e != nil {
			w.strand(s.e)
		}
	}
}

// Detach implements custody.Keeper.
func (k keeper) Detach() (world any) {
	moved := *k.World
	moved.step.w = nil
	step := k.step // the game may be inside Steps
	*k.World = *newWorld(Config{Options: k.options, Schema: k.schema, Self: k.self, TickRate: k.rate, Memory: k.memoryLimit})
	k.step, k.tick, k.host, k.stats, k.leaving = step, moved.tick, moved.host, moved.stats, true
	return &moved
}
