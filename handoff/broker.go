package handoff

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/handoff/internal/arbiter"
	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/sync/replica"
)

type (
	// Terms are an entity's rules of ownership, which never change:
	//
	//	Policy Policy        // who may take it; by default Fixed
	//	Orphan Orphan        // what becomes of it without its owner; by default Despawn
	//	Elect  bool          // it moves to the peer that the Election scores highest
	//	Rest   time.Duration // if set, it returns to the host once unchanged for so long
	Terms = authority.Terms
	// Policy says who may take an entity from its owner.
	Policy = authority.Policy
	// Orphan says what becomes of an entity whose owner is lost.
	Orphan = authority.Orphan
)

// The policies.
const (
	Fixed     = authority.Fixed     // nobody takes it, though the owner may give it away
	OnRequest = authority.OnRequest // the owner's game grants or refuses each request
	Free      = authority.Free      // the first to ask for it, or to touch it, gets it
)

// The fates of an orphan. The first two befall it when its owner has left, and the others as soon
// as the match goes on without that.
const (
	Despawn = authority.Despawn // it is despawned
	Freeze  = authority.Freeze  // the host keeps it as it is, until somebody takes it
	Adopt   = authority.Adopt   // a survivor is elected
	Inherit = authority.Inherit // it goes to the host, and from each host to the next
)

var (
	// ErrNoTerms means that an entity was spawned by the World, not the Broker, and so cannot move.
	ErrNoTerms = errors.New("the entity cannot change hands; spawn it with terms")
	// ErrSpectator means that a spectator has tried to own what can change hands.
	ErrSpectator = errors.New("a spectator cannot own an entity that changes hands")
)

// Broker deals with the other peers' brokers over who owns the entities of one World.
//
// What it is asked to do with an entity, it does with that entity's whole group. A call returns at
// once, and Notices tells how it went.
type Broker struct {
	world  *replica.World
	keeper custody.Keeper
	self   custody.Holder
	view   View
	newest uint32 // the highest space in any view so far
	closed int    // the rounds before this one have finished

	leaving  bool
	election Election
	asks     map[custody.Name]*ask    // ours, of other owners
	tenures  map[custody.Name]*tenure // of ours
	promised []custody.Name           // those of them with a taker, in the order of the promises
	shunned  map[custody.Name]time.Duration
	strays   map[custody.Name]*stray
	early    earlyNotes
	inquests map[custody.Name]*inquest
	inquired int         // the number of the last
	awarded  map[int]int // by peer, in this tick
	swept    time.Duration

	news, told []Notice
}

// New returns the broker of a world, which then calls it in Begin and Flush. A world takes one
// broker, so with a p2p.Room use its Owners. A caller with a transport of its own calls SetView before
// any use, and again whenever the members or the host change.
func New(w *replica.World) *Broker {
	b := new(Broker)
	b.reset(w)
	return b
}

func (b *Broker) reset(w *replica.World) {
	*b = Broker{
		world: w, keeper: custody.KeeperOf(w),
		asks: map[custody.Name]*ask{}, tenures: map[custody.Name]*tenure{}, shunned: map[custody.Name]time.Duration{},
		strays: map[custody.Name]*stray{}, inquests: map[custody.Name]*inquest{}, awarded: map[int]int{},
	}
	b.self.Peer, b.self.Space = b.keeper.Self()
	b.keeper.SetAgent(agent{b})
}

// Spawn makes an entity that can change hands. Those that World.Spawn adds to its group, as
// children or otherwise, share its terms and move with it.
func (b *Broker) Spawn(s replica.Spawn, t Terms) (replica.Entity, error) {
	if err := t.Validate(); err != nil {
		return 0, err
	}
	if s.Parent != 0 || s.With != 0 {
		return 0, fmt.Errorf("%w spawn: a child or a member has its group's terms; use World.Spawn", replica.ErrInvalid)
	}
	if b.standing(b.self.Peer) == Watching {
		return 0, ErrSpectator
	}
	e, err := b.world.Spawn(s)
	if err == nil {
		b.keeper.Found(custody.Name(e), arbiter.Pack(t, b.view.Match), b.self)
	}
	return e, err
}

// Status describes an entity's ownership.
type Status struct {
	Terms
	// Owner writes it from the World.Tick Since on.
	Owner, Since int
	// State is Requested while a request or an offer of ours, or a request to us, is open, and
	// Transferring until the new owner has been heard from. Otherwise it is empty.
	State State
	// Writable means that we own it, or have asked for it: Set will work, and Due counts its ticks.
	Writable       bool
	Locked, Frozen bool
}

// Status describes an entity, if we know it.
func (b *Broker) Status(e replica.Entity) (Status, bool) {
	g := b.keeper.GroupOf(custody.Name(e))
	title := b.keeper.Title(g)
	s := Status{Owner: title.Owner.Peer, Since: title.First, Writable: b.keeper.Writes(custody.Name(e)), Locked: title.Locked, Frozen: title.Frozen}
	s.Terms, _ = arbiter.Unpack(title.Terms)
	if info, ok := b.world.Info(e); ok && title.Role == custody.Unknown { // it is being drawn to its end
		s.Owner = info.Owner
	}
	switch a, t := b.asks[g], b.tenures[g]; {
	case a != nil:
		s.State, s.Locked = Requested, a.lock
	case t != nil && t.promise != none:
		s.State = Requested
	case title.Role == custody.Adrift:
		s.State = Transferring
	}
	return s, g != 0
}

// movable returns an entity's group.
func (b *Broker) movable(e replica.Entity) (custody.Name, custody.Title, error) {
	g := b.keeper.GroupOf(custody.Name(e))
	title := b.keeper.Title(g)
	switch {
	case g == 0:
		return 0, title, fmt.Errorf("%w: %d", replica.ErrNoEntity, uint64(e))
	case title.Terms == 0:
		return 0, title, fmt.Errorf("%w: %d", ErrNoTerms, uint64(e))
	}
	return g, title, nil
}

func (b *Broker) owned(e replica.Entity) (custody.Name, custody.Title, error) {
	g, title, err := b.movable(e)
	if err == nil && title.Role != custody.Owner {
		err = fmt.Errorf("%w of %d: peer %d is", replica.ErrNotOwner, uint64(e), title.Owner.Peer)
	}
	return g, title, err
}

// inOrder yields a map's entries by name, so that its own order never reaches the wire. The loop
// may delete any of them.
func inOrder[V any](m map[custody.Name]*V) iter.Seq2[custody.Name, *V] {
	return func(yield func(custody.Name, *V) bool) {
		if len(m) == 0 {
			return
		}
		for _, g := range slices.Sorted(maps.Keys(m)) {
			if v := m[g]; v != nil && !yield(g, v) {
				return
			}
		}
	}
}

// agent implements custody.Agent, which documents the methods.
type agent struct{ *Broker }

func (a agent) Begin() {
	clear(a.awarded)
	a.reportStrays()
}

func (a agent) Begun() {
	a.reviewEarly()
	a.expireAsks()
	a.told, a.news = a.news, a.told[:0]
}

func (a agent) Flush() {
	if a.leaving {
		a.offerAll()
	} else {
		a.sweep()
	}
	a.keepPromises()
}

func (a agent) Changed(g custody.Name, was custody.Title) {
	title := a.keeper.Title(g)
	if title.Role != custody.Owner {
		delete(a.tenures, g)
	}
	if ask := a.asks[g]; ask != nil {
		a.reviewAsk(g, ask, title)
	}
	if delete(a.strays, g); title.Role == custody.Adrift {
		a.strays[g] = a.newStray(title)
	}
	switch {
	case was.Role == custody.Unknown || title.Role == custody.Unknown:
	case title.Role == custody.Copy:
		a.notify(g, Notice{State: Transferred, From: title.Giver.Peer, To: title.Owner.Peer, Tick: title.First}.by(title.Token))
	case title.Epoch != was.Epoch && title.Giver != (custody.Holder{}):
		a.notify(g, Notice{State: Transferring, From: title.Giver.Peer, To: title.Owner.Peer, Tick: title.First})
	}
}
