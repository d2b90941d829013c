package replica

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/internal/fault"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
	"github.com/tandem/tandem/sync/replica/internal/conduit"
)

const (
	// MaxPacket is the size of the largest packet that a World sends.
	MaxPacket = conduit.MaxPacket
	// MaxEntities is the most that one peer owns at a time.
	MaxEntities = 1 << 18
)

// ErrInvalid means that a setting or an argument is out of range. It is the same error as p2p.ErrInvalid.
var ErrInvalid = fault.ErrInvalid

// Options tune what one peer sends. The zero value gives the defaults.
type Options struct {
	_ [0]func() // rules out == and unkeyed literals, so that any field can be added

	// SendRate is how many times a second values are sent. The default is every tick.
	SendRate int
	// Budget is the most bytes a second to each peer, from 1 KiB to 64 MiB. It is lowered
	// while the link is congested. The default is 128 KiB.
	Budget int
	// Extrapolate is how far Draw runs on beyond the newest value of a smooth entity. The
	// default is 100 ms; a negative one is none.
	Extrapolate time.Duration
	// Smoothing is how long Draw takes to blend a jump away, as when an entity is taken, or a
	// request for it refused. The default is 200 ms; a negative one is none.
	Smoothing time.Duration
	// DrawOffset, of up to a second, makes Draw show everything that much earlier. With none, what
	// this peer steps is drawn at the present, running on between ticks. With a tick's length it is
	// only ever interpolated.
	DrawOffset time.Duration

	// MaxReplay is how far a prediction is stepped again to correct it. One that is further ahead of
	// its owner snaps back. The default is a second, which is also the most.
	MaxReplay time.Duration
	// ShareInputs sends our inputs to every peer, so that they can predict what we control. By
	// default only the host and its owners get them.
	ShareInputs bool
	// Rewind, of up to a second, is how late an input may be for us to go back and step our entities
	// again with it. By default the one before it takes its place.
	Rewind time.Duration
	// Lookback is the furthest into the past that Step.Seen lets a controller aim, whatever it claims.
	// The default is 500 ms, and the most a second.
	Lookback time.Duration
}

// Validate returns an error that wraps ErrInvalid if an option is out of range.
func (o Options) Validate() error {
	switch {
	case o.SendRate < 0 || o.SendRate > 1000:
		return fmt.Errorf("%w send rate %d: choose from 1 a second to the tick rate", ErrInvalid, o.SendRate)
	case o.Budget != 0 && (o.Budget < 1<<10 || o.Budget > 64<<20):
		return fmt.Errorf("%w budget %d: choose from 1,024 bytes a second to 64 MiB", ErrInvalid, o.Budget)
	}
	for _, d := range [...]time.Duration{o.DrawOffset, o.MaxReplay, o.Rewind, o.Lookback} {
		if d < 0 || d > time.Second {
			return fmt.Errorf("%w time %v: the draw offset, replay, rewind and lookback are each from 0 to a second", ErrInvalid, d)
		}
	}
	return nil
}

// Peer is one process that has a World.
type Peer struct {
	_ struct{} // keeps literals keyed, so that fields can be added

	// Number is what the game calls it.
	Number int
	// Space is in the names of the entities that it spawns. It must be above 0, and never
	// be used for another process, not even this one restarted.
	Space uint32
}

// Config describes one peer's World.
type Config struct {
	Options
	Schema   *Schema
	Self     Peer
	TickRate int
	// Memory is the most bytes that one peer's entities may take at another, from 16 MiB to 1 GiB.
	// It must be the same on every peer. The default is 100 MiB.
	Memory int
	// Merge, if it is set, combines an input that came too late with the seat's next, and appends
	// that to merged.
	Merge func(merged []byte, seat int, late, next []byte) []byte
	// Send is called during Flush. It must neither keep the packet nor call the World.
	Send func(peer int, packet []byte)
}

// World holds the entities that one peer owns, and its copies of the others'.
type World struct {
	schema   *Schema
	options  Options
	self     Peer
	host     int
	send     func(peer int, packet []byte)
	blamed   func(peer int, space uint32, what string)
	period   time.Duration
	rate     int // ticks a second
	interval int // ticks between sends

	memoryLimit int
	ownBytes    int // that our entities count for

	now, arrived              time.Duration // of the last Begin, and the last Receive
	tick, flushed, lastValues int
	played                    int  // the ticks that the game was to simulate
	idle                      bool // the last ticks were not among them
	loan                      loan
	flushes                   uint32
	leaving                   bool
	links                     []*link
	shapes                    map[components]*shape

	byID     map[Entity]*entity
	all      []*entity
	groups   map[Entity]*group
	own      []*entity // by slot
	free     []int     // slots
	views    *viewTable
	spawned  uint32
	layouts  uint32    // so far
	touched  []*entity // ours, changed since the last flush
	departed []*link   // whose last messages the game has yet to be handed
	emitters []*entity // ours, whose event rings may hold more than their lengths
	written  []*entity // others', whose fields that flow to the owner have
	single   *entity   // holds the singletons
	visible  func(Entity, int) bool
	gone     recent[struct{}] // so that no message waits for them
	// foretold are the numbers of the last events that a leaving owner has sent ahead of their entities.
	foretold recent[map[ring]int]
	swept    int
	onSend   [MaxComponents]hook
	onArrive [MaxComponents]hook
	hooked   components // those with an onArrive

	lingering  lingering
	loopback   *mailbox
	routes     routes
	succession succession
	tap        func(custody.Intake)
	live       *World // that this one trails

	dealings
	controls
	stepping
	news, told news
	stats      Stats

	sender  sender
	staged  []staged
	writer  wire.BitWriter
	scratch codec.Value
	canvas  [2]codec.Value // for Draw
	past    []codec.Sample
}

// news is what has come since the last Begin.
type news struct {
	changes  []Change
	events   []Event
	messages []Message
	last     map[Entity]*entity // the values of those that were despawned
}

// Stats counts from the making of a World.
type Stats struct {
	// Bytes and Packets have been sent, without the transport's headers.
	Bytes, Packets uint64
	// Records are the values that were sent, and Encodings how many of them had to be coded
	// rather than copied from another receiver's.
	Records, Encodings uint64
	// Malformed counts what no World would send, and Unauthorised the values from a peer that
	// may not set them. Both are dropped.
	Malformed, Unauthorised uint64
	// Corrections counts the times that a predicted group was wrong, and Snaps those of them that
	// were beyond MaxReplay. Replayed counts the ticks stepped again, for that or for a late input.
	Corrections, Snaps, Replayed uint64
	// LateInputs counts those that came after we had stepped their tick with another.
	LateInputs uint64
}

// NewWorld returns an empty world, for a caller with a transport of its own. That checks the
// peers' fingerprints, calls AddPeer for each, and then once a tick: Receive for what has
// arrived, Begin, the game's own work, and Flush.
func NewWorld(c Config) (*World, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if c.TickRate < 1 || c.TickRate > 1000 || c.Self.Space == 0 {
		return nil, fmt.Errorf("%w config: it needs a tick rate from 1 to 1,000, and a space above 0", ErrInvalid)
	}
	if c.Memory != 0 && (c.Memory < custody.MinMemory || c.Memory > custody.MaxMemory) {
		return nil, fmt.Errorf("%w memory of %d bytes: choose from %d to %d MiB", ErrInvalid, c.Memory, custody.MinMemory>>20, custody.MaxMemory>>20)
	}
	return newWorld(c), nil
}

func newWorld(c Config) *World {
	c.Budget, c.Extrapolate = cmp.Or(c.Budget, 128<<10), cmp.Or(c.Extrapolate, 100*time.Millisecond)
	c.Smoothing = cmp.Or(c.Smoothing, 200*time.Millisecond)
	c.MaxReplay, c.Lookback = cmp.Or(c.MaxReplay, time.Second), cmp.Or(c.Lookback, 500*time.Millisecond)
	rate := cmp.Or(c.SendRate, c.TickRate)
	return &World{
		schema: cmp.Or(c.Schema, &Schema{}), options: c.Options, self: c.Self, send: c.Send, host: -1,
		period: time.Second / time.Duration(c.TickRate), interval: max(1, (c.TickRate+rate/2)/rate),
		rate: c.TickRate, tick: 1, shapes: map[components]*shape{}, byID: map[Entity]*entity{}, groups: map[Entity]*group{},
		controls: controls{merge: c.Merge}, stepping: stepping{origins: map[origin]birth{}, guessGroup: group{guess: true}},
		memoryLimit: cmp.Or(c.Memory, custody.DefaultMemory), views: &viewTable{}, loopback: newMailbox(c.Self.Number, nil),
		lingering: lingering{byID: map[Entity]*remnant{}}, routes: routes{byKey: map[routeKey]*route{}},
	}
}

// AddPeer begins to exchange with a peer, which is sent all that it may see. It takes the
// place of any other with the same number.
func (w *World) AddPeer(p Peer) {
	w.RemovePeer(p.Number)
	l := &link{Peer: p, interval: 1, keptTick: longAgo, views: w.views, column: w.views.takeColumn()}
	l.pursuit, l.mail = clock.NewPursuit(w.period), newMailbox(p.Number, l)
	l.Conduit = conduit.New(conduit.Config{Budget: w.options.Budget, Outcome: l.outcome})
	w.links = append(w.links, l)
	for slot, e := range w.own {
		if e != nil {
			l.review(slot)
		}
	}
}

// RemovePeer takes the last of a peer's messages, and despawns its entities, but for those that
// can change hands.
func (w *World) RemovePeer(number int) {
	l := w.link(number)
	if l == nil {
		return
	}
	for taken := true; taken; taken = l.taken > 0 {
		l.waitsUntil = -1
		l.taken = 0
		w.takeStructure(l)
	}
	w.departed = append(w.departed, l)
	w.views.taken[l.column] = false
	w.links = slices.DeleteFunc(w.links, func(x *link) bool { return x == l })
	w.loseStreams(l)
}

func (w *World) link(number int) *link {
	for _, l := range w.links {
		if l.Number == number {
			return l
		}
	}
	return nil
}

// Begin moves the world on by so many ticks, which may be none, and makes what has arrived
// available from Changes, Events and Messages. To keep up with another peer it may play a few
// ticks early, and then fewer later; Due and Steps allow for that.
func (w *World) Begin(now time.Duration, ticks int) {
	elapsed, played := now-w.now, w.played
	w.now = now
	w.pass(elapsed, max(ticks, 0))
	for _, l := range w.links {
		w.takeStructure(l)
		w.unpark(l)
		l.taken = 0
	}
	w.keepUp()
	w.consultAgent()
	for _, l := range w.links {
		w.takeStructure(l) // which may have waited for what the others have said
	}
	w.reviewSuccession()
	w.dispatchAll()
	ticks = w.played - played
	w.takeInputs(ticks) // before the timelines move on from what the player saw
	w.keepPhase(elapsed, ticks)
	w.matchSpawns()
	w.deliverLast()
	w.deliver(w.loopback, true)
	for _, l := range w.links {
		w.fetch(l)
		w.deliver(l.mail, true)
		l.timeline.advance(w, l.interval, elapsed)
	}
	w.tapMessages()
	w.glideOn(elapsed)
	w.playOut(elapsed)
	w.gone.forget(now)
	w.foretold.forget(now)
	clear(w.told.events)
	clear(w.told.messages)
	w.told, w.news = w.news, news{changes: w.told.changes[:0], events: w.told.events[:0], messages: w.told.messages[:0]}
}

// Skip lets ticks pass that the game does not simulate, as in a pause. Call it before Begin.
func (w *World) Skip(ticks int) {
	if ticks > 0 {
		w.tick += ticks
		w.idle, w.skipped = true, w.tick
	}
}

// Flush sends this tick's work. What is set after it goes with the next tick.
func (w *World) Flush(now time.Duration) {
	if w.flushed == w.tick || w.live != nil {
		return
	}
	w.flushed = w.tick
	w.flushes++
	if w.agent != nil {
		w.agent.Flush()
	}
	w.trimRings()
	w.record()
	w.sweep()
	values := w.tick-w.lastValues >= w.interval
	if values {
		w.lastValues = w.tick
	}
	w.sender.reset()
	w.reviewStranded()
	for _, l := range w.links {
		if w.flushes%uint32(w.rate) == 0 {
			l.retryWithheld()
		}
		w.sendStructure(l)
		w.draftInputs(now, l)
		w.sendPackets(now, l, values)
		w.transmit(l, nil)
	}
	w.written = slices.DeleteFunc(w.written, func(e *entity) bool { return e.written == 0 })
	w.letGo()
}

// Tick is about the same on all peers that exchange anything. It never falls, and may leap.
func (w *World) Tick() int { return w.tick }

// Stats returns the counters.
func (w *World) Stats() Stats { return w.stats }
