package replica

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/conduit"
	"github.com/tandem/tandem/internal/wire"
)

// Driver is the transport's side of a World, for a caller such as a p2p.Room that hands the World to
// a game and must not have it driven twice. World documents the methods that both have.
type Driver struct {
	*parts
	world *World
	out   wire.BitWriter // the structure message that is being written
}

// NewDriver is NewWorld, for a world that only the Driver drives.
func NewDriver(c Config) (*Driver, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if c.TickRate < 1 || c.TickRate > 1000 || c.Self.Space == 0 {
		return nil, fmt.Errorf("%w config: it needs a tick rate from 1 to 1,000, and a space above 0", ErrInvalid)
	}
	if c.Memory != 0 && (c.Memory < MinMemory || c.Memory > MaxMemory) {
		return nil, fmt.Errorf("%w memory of %d bytes: choose from %d to %d MiB", ErrInvalid, c.Memory, MinMemory>>20, MaxMemory>>20)
	}
	d := &Driver{parts: newParts(c)}
	d.world = &World{parts: d.parts, driver: d, driven: true}
	return d, nil
}

// World returns the game's side.
func (d *Driver) World() *World { return d.world }

// Tick is World.Tick, and goes on after Detach.
func (d *Driver) Tick() int { return d.clock.tick }

// AddPeer begins to exchange with a peer.
func (d *Driver) AddPeer(p Peer) {
	d.RemovePeer(p.Number)
	d.outbox.open(d.peers.add(p, d.options.Budget))
	d.receiver.reviewServed(nil)
}

// SetDelivery says how a peer is to get our entities.
func (d *Driver) SetDelivery(peer int, by Delivery) {
	if l := d.peers.link(peer); l != nil {
		l.delivery = by
		if by != Direct {
			d.store.noteServed()
		}
	}
}

// RemovePeer ends the exchange with a peer.
func (d *Driver) RemovePeer(number int) {
	l := d.peers.link(number)
	if l == nil {
		return
	}
	for taken := true; taken; taken = l.taken > 0 {
		l.waitsUntil = -1
		l.taken = 0
		d.takeStructure(l)
	}
	if inlet := l.subscription.inlet; inlet != nil {
		inlet.taken = math.MinInt32
		d.readBroadcast(l)
	}
	d.broadcaster.remove(l)
	d.messenger.close(l)
	d.outbox.close(l)
	d.peers.remove(l)
	d.receiver.loseStreams(l)
	if l == d.outbox.server {
		d.definer.reviewService()
	}
}

// SetHost says who the host is.
func (d *Driver) SetHost(peer int) {
	if former := d.peers.host; peer != former {
		d.peers.setHost(peer)
		d.singletons.hostChanged(former)
		d.receiver.reviewServed(nil)
		for _, e := range d.outbox.slots {
			if e != nil && e.group.origin != nil {
				d.outbox.reviewAll(e)
			}
		}
	}
}

// SetInputs gives an input for each of this peer's seats.
func (d *Driver) SetInputs(seats ...[]byte) error { return d.controls.set(seats) }

// Receive takes a packet from a peer.
func (d *Driver) Receive(now time.Duration, peer int, packet []byte) {
	l := d.peers.link(peer)
	if l == nil {
		return
	}
	d.clock.noteArrival(now)
	if d.receiveBroadcast(l, packet) {
		return
	}
	packet, ok := d.controls.receiveInputs(l, packet)
	if len(packet) == 0 && ok {
		return
	}
	arrival, err := l.Receive(now, packet)
	if err != nil {
		d.stats.Malformed++
		if errors.Is(err, conduit.ErrExcessive) {
			d.peers.blame(l, "a message that is larger than it may be, or than it says")
		}
		return
	}
	d.takeStructure(l)
	if arrival.Tail != nil && arrival.Watermark >= l.in.floor.floor && d.unpacker.takeValues(l, arrival) {
		l.Keep(arrival.Seq)
		if d.trail != nil {
			d.trail.values(now, peer, arrival, l.in.floor.floor)
		}
	}
}

// Skip lets ticks pass that the game does not simulate.
func (d *Driver) Skip(ticks int) { d.clock.skip(ticks) }

// Begin moves the world on by so many ticks. It returns how many the game is to simulate, which differs when
// the world plays some early.
func (d *Driver) Begin(now time.Duration, ticks int) int {
	played := d.clock.played
	elapsed := d.clock.pass(now, max(ticks, 0))
	for _, l := range d.peers.links {
		d.takeStructure(l)
		d.readBroadcast(l)
	}
	for l := range d.peers.inlets {
		d.receiver.unpark(l)
		l.taken = 0
	}
	d.receiver.expireAdrift(nil)
	d.definer.reviewService()
	d.clock.keepUp(d.peers.links, d.peers.host)
	if d.tokens.agent != nil {
		d.tokens.agent.Begin()
	}
	for _, l := range d.peers.links {
		d.takeStructure(l) // which may have waited for what the others have said
	}
	d.singletons.reviewSuccession()
	d.messenger.dispatchAll()
	ticks = d.clock.played - played
	d.controls.takeInputs(ticks) // before the timelines move on from what the player saw
	d.drawing.keepPhase(elapsed, ticks)
	d.predictor.matchSpawns()
	d.messenger.deliverAll()
	if d.trail != nil {
		d.trail.messages(now, d.store.news.messages)
	}
	d.drawing.advance(elapsed)
	d.copies.eventsAhead.forget(now)
	d.store.publish()
	if d.camera != nil {
		d.camera.takeNews(&d.store.told, d.drawing.undrawn.due)
	}
	return ticks
}

// Flush sends this tick's work.
func (d *Driver) Flush(now time.Duration) {
	if d.clock.flushed == d.clock.tick || d.live != nil {
		return
	}
	d.clock.noteFlush()
	d.outbox.judging++
	d.definer.reviewService()
	if d.tokens.agent != nil {
		d.tokens.agent.Flush()
	}
	d.outbox.trimRings()
	for _, e := range d.outbox.touched {
		if d.clock.stepping && e.ours() {
			d.rewinder.note(e, d.clock.tick)
		}
	}
	d.outbox.record()
	d.outbox.reviewInterests()
	d.outbox.sweep()
	d.packer.begin()
	d.controls.reviewStranded()
	if crowd := d.peers.crowd; crowd != nil {
		d.broadcaster.begin()
		d.send(now, crowd, nil)
		d.broadcaster.finish(now)
	}
	for i := range d.peers.links {
		// The links take turns to go first, since the last ones meet the others' packets in the uplink's queue.
		l := d.peers.links[(i+int(d.clock.flushes&math.MaxInt16))%len(d.peers.links)]
		d.send(now, l, d.controls.preface(now, l))
		d.sendStatus(now, l)
	}
	d.proxier.reviewSyncs()
	d.broadcaster.reviewSubscribers(now)
	d.definer.forgetWritten()
	d.tokens.finishPassing()
}

func (d *Driver) send(now time.Duration, l *link, preface []byte) {
	if d.clock.flushes%uint32(d.clock.rate) == 0 {
		l.out.retryWithheld()
	}
	d.sendStructure(l)
	if preface != nil || l.Used() { // in a large room, most never are
		d.packer.sendPackets(now, l, preface)
	}
}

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
	// Abandoned says that some messages are not waited for, since no player is left to take them.
	Abandoned bool
}

// Backlog is World.Undelivered in detail. It leaves out what is for the peers that have quit, and have yet to be removed.
func (d *Driver) Backlog(quit ...int) (b Backlog) {
	for _, l := range d.peers.links {
		if slices.Contains(quit, l.Number) && l != d.outbox.server { // what a server lacks, those whom it serves lack too
			continue
		}
		size, vital := l.undelivered()
		b.Size += size
		if vital {
			b.Peers = append(b.Peers, l.Number)
		}
	}
	d.definer.addBacklog(&b)
	d.broadcaster.addBacklog(&b)
	if slices.ContainsFunc(d.peers.links, func(l *link) bool { return !l.leaving && d.peers.isPresent(l.Number) }) {
		d.addRoles(&b)
		d.messenger.addBacklog(&b)
	} else if d.peers.playerStays(quit) {
		d.messenger.addBacklog(&b) // an absent player may return, and would recover orphans, but not these
	} else {
		b.Abandoned = len(d.messenger.routes.list) > 0
	}
	if b.NeedsHost {
		b.Unplaced++
	}
	b.Size += b.Unplaced
	return b
}

// addRoles adds the groups and singletons that another peer has yet to take over.
func (d *Driver) addRoles(b *Backlog) {
	if d.tokens.agent != nil {
		b.Unplaced, b.NeedsHost = d.tokens.agent.Unsettled()
	}
	if d.singletons.single != nil && d.singletons.single.ours() && d.singletons.single.shape.components != 0 {
		b.NeedsHost = true
	}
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
			size += footprint(f.e.value)
			vital = true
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
