package handoff

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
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
	world   *replica.World
	custody *replica.Custody
	agent   *agent
	driven  bool // by a Driver, and so not through SetView and Finish
	self    authority.Holder
	view    View
	members authority.Membership // the view, as the world and package authority take it
	closed  int                  // the matches before this one have finished

	arriving   bool // we have gone over to another lineage, and have yet to be present in it
	leaving    bool
	election   Election
	requests   map[replica.Entity]*openRequest // that we have made of other owners
	ownGroups  map[replica.Entity]*ownGroup
	promised   []replica.Entity // our groups that have a taker, in the order of the promises
	backoff    map[replica.Entity]time.Duration
	stale      map[replica.Entity]*staleCopy
	early      earlyNotes
	recoveries map[replica.Entity]*recovery
	recovered  int         // the number of the last of those
	awarded    map[int]int // how many groups each peer has been chosen for in this tick
	swept      time.Duration

	news, told []Notice
}

// New returns the broker of a world, which calls it in Begin and Flush. A world has one broker, so a second
// call returns the same, and for a p2p.Room's world that is its Owners. A caller with a transport of its own
// calls SetView before any use, and again whenever the members or the host change.
func New(w *replica.World) *Broker {
	if a, ok := new(Broker).attach(w).(*agent); ok {
		return a.Broker
	}
	return nil // the game has given the world an agent of its own making
}

// attach starts afresh as a world's broker, unless that has an agent. It returns the world's agent.
func (b *Broker) attach(w *replica.World) (attached replica.Agent) {
	*b = Broker{
		world: w, agent: &agent{b},
		requests: map[replica.Entity]*openRequest{}, ownGroups: map[replica.Entity]*ownGroup{}, backoff: map[replica.Entity]time.Duration{},
		stale: map[replica.Entity]*staleCopy{}, recoveries: map[replica.Entity]*recovery{}, awarded: map[int]int{},
	}
	b.custody, attached = replica.NewCustody(w, b.agent)
	if b.custody != nil {
		b.self = authority.Holder{Peer: b.custody.Self.Number, Space: b.custody.Self.Space}
	}
	return attached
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
		b.custody.Found(e, authority.Pack(t, b.view.Match), b.self)
	}
	return e, err
}

// Status describes an entity's ownership.
type Status struct {
	Terms
	// Owner writes it from the World.Tick Since on.
	Owner, Since int
	// State is Requested while a request or a give of ours, or a request to us, is open, and
	// Transferring until the new owner has been heard from. Otherwise it is empty.
	State State
	// Writable means that we own it, or have asked for it: Set will work, and Due counts its ticks.
	Writable       bool
	Locked, Frozen bool
}

// Status describes an entity, if we know it.
func (b *Broker) Status(e replica.Entity) (Status, bool) {
	g := b.custody.GroupOf(e)
	ownership := b.custody.Ownership(g)
	s := Status{Owner: ownership.Owner.Peer, Since: ownership.First, Writable: b.custody.Writes(e), Locked: ownership.Locked, Frozen: ownership.Frozen}
	s.Terms = ownership.Terms.Unpack()
	if info, ok := b.world.Info(e); ok && ownership.Role == authority.Unknown { // it is being drawn to its end
		s.Owner = info.Owner
	}
	switch req, own := b.requests[g], b.ownGroups[g]; {
	case req != nil:
		s.State, s.Locked = Requested, req.lock
	case own != nil && own.promise != none:
		s.State = Requested
	case ownership.Role == authority.Stale:
		s.State = Transferring
	}
	return s, g != 0
}

// Ownership returns an entity's group, and the token that this peer knows for that. It is for finding out why
// peers disagree. For an entity that has gone the group is 0, and the token is the last of the group of its name.
func (b *Broker) Ownership(e replica.Entity) (group replica.Entity, known authority.Ownership) {
	group = b.custody.GroupOf(e)
	return group, b.custody.Ownership(cmp.Or(group, e))
}

// movable returns an entity's group, or an error unless that can change hands.
func (b *Broker) movable(e replica.Entity) (replica.Entity, authority.Ownership, error) {
	g := b.custody.GroupOf(e)
	ownership := b.custody.Ownership(g)
	switch {
	case g == 0:
		return 0, ownership, fmt.Errorf("%w: %d", replica.ErrNoEntity, uint64(e))
	case ownership.Terms == 0:
		return 0, ownership, fmt.Errorf("%w: %d", ErrNoTerms, uint64(e))
	}
	return g, ownership, nil
}

func (b *Broker) owned(e replica.Entity) (replica.Entity, authority.Ownership, error) {
	g, ownership, err := b.movable(e)
	if err == nil && ownership.Role != authority.Owner {
		err = fmt.Errorf("%w of %d: peer %d is", replica.ErrNotOwner, uint64(e), ownership.Owner.Peer)
	}
	return g, ownership, err
}

// inOrder yields a map's entries by name, so that its own order never reaches the wire. The loop
// may delete any of them.
func inOrder[V any](m map[replica.Entity]*V) iter.Seq2[replica.Entity, *V] {
	return func(yield func(replica.Entity, *V) bool) {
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
