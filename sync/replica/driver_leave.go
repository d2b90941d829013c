package replica

import (
	"fmt"
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/conduit"
)

var errLeft = fmt.Errorf("%w call: this peer has left the room", ErrInvalid)

// Leave says that the game is done with the world.
func (d *Driver) Leave() {
	if d.peers.leaving {
		return
	}
	d.peers.setLeaving()
	if d.tokens.agent != nil {
		d.tokens.agent.Leave()
	}
	d.outbox.freezeVisibility()
	d.copies.dropHooks()
	d.controls.dropHooks()
	stepped := d.clock.tick
	if d.clock.stepping {
		stepped = min(d.clock.stepped, d.clock.tick)
	}
	for _, e := range d.outbox.own {
		if e != nil && !e.group.draft() {
			e.group.asOf = stepped
			d.definer.queueFinal(e, livesOn)
		}
	}
}

// Detach leaves the game's World empty. What that held stays with the Driver, which another goroutine
// may then drive.
func (d *Driver) Detach() {
	d.clock.leaveStep() // the game may be inside Steps
	empty := newParts(Config{Options: *d.options, Schema: d.store.schema, Self: d.peers.self, TickRate: d.clock.rate, Memory: int(d.limit)})
	empty.clock.skip(d.clock.tick - empty.clock.tick)
	empty.peers.setHost(d.peers.host)
	empty.peers.setLeaving()
	*empty.stats = *d.stats
	d.world.parts, d.world.driver = empty, &Driver{parts: empty, world: d.world}
}

// Backlog is what a world that is leaving has yet to deliver.
type Backlog struct {
	// Size falls as things arrive, and is 0 once all have.
	Size int
	// Peers lack messages, events or entities that their games would miss.
	Peers []int
	// Unplaced counts the messages and groups that the host, or an owner, has yet to take.
	Unplaced int
	// NeedsHost says that some things are for the host, and that we are the host.
	NeedsHost bool
}

// Backlog is World.Undelivered in detail.
func (d *Driver) Backlog() (b Backlog) {
	for _, l := range d.peers.links {
		size, vital := l.undelivered()
		b.Size += size
		if vital {
			b.Peers = append(b.Peers, l.Number)
		}
	}
	if !slices.ContainsFunc(d.peers.links, func(l *link) bool { return !l.leaving && d.peers.takesPart(l.Number) }) {
		return b // there is nobody to take a role
	}
	if d.tokens.agent != nil {
		b.Unplaced, b.NeedsHost = d.tokens.agent.Unsettled()
	}
	d.messenger.addBacklog(&b)
	if d.singletons.single != nil && d.singletons.single.ours() && d.singletons.single.shape.components != 0 {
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
	for f := range l.out.finals.all() {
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
