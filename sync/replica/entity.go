package replica

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

const (
	// MaxGroup is the most entities in one group or hierarchy.
	MaxGroup = 1024
	// MaxGroupBytes is the most that their values take together, at four for each number.
	MaxGroupBytes = 1 << 20
)

var (
	// ErrNoEntity means that this peer knows no such entity: it has gone, or is hidden.
	ErrNoEntity = errors.New("no such entity")
	// ErrNotOwner means that only an entity's owner, or for a singleton the host, may do that.
	ErrNotOwner = errors.New("this peer is not the owner")
)

// Settings say how an entity, or a whole group, is sent.
type Settings struct {
	// Priority is its share of the budget when that is short. The default is 1.
	Priority float64
	// Every is the least time between two sends, if that is to be longer than the send rate's.
	Every time.Duration
	// ResendAfterLoss sends a value again only once it is known to be lost. That takes fewer
	// bytes for rare changes, and a round trip longer to mend a loss. By default a value is
	// sent until it is acknowledged.
	ResendAfterLoss bool
	// Allow, unless it is nil, lists the only peers that see it. Deny lists some that do not.
	Allow, Deny []int
}

func (s *Settings) check() error {
	if !(s.Priority >= 0 && s.Priority <= math.MaxFloat32) || s.Every < 0 || s.Every > time.Minute {
		return fmt.Errorf("%w settings: the priority %v must not be negative, and the time %v between sends is a minute at most", ErrInvalid, s.Priority, s.Every)
	}
	for _, peers := range [...][]int{s.Allow, s.Deny} {
		if len(peers) > maxListed || slices.ContainsFunc(peers, func(peer int) bool { return peer < 0 || peer >= maxCounter }) {
			return fmt.Errorf("%w settings: a list holds the numbers of up to %d peers", ErrInvalid, maxListed)
		}
	}
	return nil
}

// Spawn describes a new entity.
type Spawn struct {
	Settings
	// Parent makes it a child: it is in the parent's group, and is despawned with it.
	Parent Entity
	// With puts it in another entity's group. A group has the settings of its first member,
	// and its values arrive in the same tick or not at all.
	With Entity
}

// Change says what has happened to the structure of another peer's entity.
type Change struct {
	Kind   ChangeKind
	Entity Entity
	// Component is the name of the one that was added or removed.
	Component string
	// Was is the predicted entity that a Matched one replaces.
	Was Entity
}

// ChangeKind tells changes apart.
type ChangeKind string

// The kinds of Change. An entity that comes into view is Spawned, and one that is hidden, or
// whose owner has left, is Despawned.
const (
	Spawned   ChangeKind = "spawned"
	Despawned ChangeKind = "despawned"
	Added     ChangeKind = "added"
	Removed   ChangeKind = "removed"
	// Matched takes the place of Spawned for an entity that we have predicted under another name.
	Matched ChangeKind = "matched"
)

type entity struct {
	id         Entity
	index      int // in World.all
	slot       int // our short name for it, or none unless we write it
	group      *group
	parent     Entity
	controller int // -1 for none
	singleton  bool
	shape      *shape
	value      codec.Value

	// These are for those that we write.
	past    history    // by the tick of each change
	layout  uint32     // changes when receivers need a new definition
	touched codec.Flow // since the last flush
	listed  bool       // in World.touched
	changed [2]int     // the tick of the last change that others, and that its controller, see
	coded   coded
	played  int // World.played, when the game last simulated it

	// These are for copies.
	from     *stream // nil while the owner sends us nothing
	tick     int
	unsure   components // the owner may hold another controller's values of these
	written  components
	appeared bool    // it has been drawn
	shown    history // after the hooks, for drawing

	*change       // nil until it first changes hands, or is about to
	life    *life // nil unless a Step has spawned or despawned it
}

const none = -1

func (e *entity) ours() bool { return e.slot != none }

// group is the entities that travel together, and have one owner. Most have one member.
type group struct {
	Settings
	every   int // ticks
	members []*entity
	visited uint64
	stirred int // the tick of the last change to ours

	name Entity
	custody.Title
	claim   *claim // for a copy that we hope to own, and for our draft of it
	link    *link  // to the owner of a copy, if we have one
	cadence int    // the ticks between that owner's sends
	glide   glide
	guess   bool // it holds predictions
	checked int  // the tick up to which our predictions of a copy have been
}

func (g *group) draft() bool { return g.claim != nil && g.claim.draft == g }

// Spawn makes an entity that this peer owns. Give it components with Set; all that is done in
// one tick reaches the others together.
func (w *World) Spawn(s Spawn) (Entity, error) {
	// One allocation keeps together all that is read when the entity changes.
	block := &struct {
		entity
		group   group
		members [1]*entity
		ints    [12]int32
	}{}
	e, g := &block.entity, &block.group
	g.members = block.members[:0]
	if kin := cmp.Or(s.Parent, s.With); kin == 0 {
		if err := w.configure(g, s.Settings); err != nil {
			return 0, err
		}
	} else {
		relative, err := w.owned(kin)
		if err != nil {
			return 0, err
		}
		if s.Priority != 0 || s.Every != 0 || s.ResendAfterLoss || s.Allow != nil || s.Deny != nil {
			return 0, fmt.Errorf("%w spawn: a child or a member has its group's settings, and can have none of its own", ErrInvalid)
		}
		if g = relative.group; s.Parent != 0 && s.With != 0 || len(g.members) == MaxGroup {
			return 0, fmt.Errorf("%w spawn: give a Parent or a With, whose group has fewer than %d members", ErrInvalid, MaxGroup)
		}
	}
	if !w.hasSlots(1) || w.spawned == maxCounter {
		return 0, fmt.Errorf("%w spawn: a peer can own %d entities at a time, and spawn %d in a room", ErrInvalid, MaxEntities, maxCounter)
	}
	w.spawned++
	*e = entity{id: Entity(w.self.Space)<<32 | Entity(w.spawned), parent: s.Parent, controller: -1, group: g, played: w.played - w.unstepped}
	if e.value.Ints = block.ints[:0]; g.name == 0 {
		g.name, g.Role, g.Owner = e.id, custody.Owner, custody.Holder{Peer: w.self.Number, Space: w.self.Space}
		w.groups[g.name] = g
	}
	g.members = append(g.members, e)
	w.takeSlot(e)
	w.reshape(e, 0)
	w.list(e)
	return e.id, nil
}

func (w *World) hasSlots(n int) bool { return len(w.own)-len(w.free)+n <= MaxEntities }

// takeSlot begins to send an entity.
func (w *World) takeSlot(e *entity) {
	if n := len(w.free); n > 0 {
		e.slot, w.free = w.free[n-1], w.free[:n-1]
		w.own[e.slot] = e
	} else {
		e.slot, w.own = len(w.own), append(w.own, e)
		w.views.addRow()
	}
	w.redefine(e)
}

// freeSlot ends that, and leaves each receiver's view with the reason.
func (w *World) freeSlot(e *entity, why uint32) {
	for _, l := range w.links {
		if v := l.view(e.slot); v.id == e.id {
			v.layout = why
		}
	}
	w.reviewAll(e)
	w.own[e.slot], w.free, e.slot = nil, append(w.free, e.slot), none
}

// Despawn ends one of our entities, and its children.
func (w *World) Despawn(id Entity) error {
	e, err := w.owned(id)
	if err == nil {
		w.despawn(e)
	}
	return err
}

func (w *World) despawn(e *entity) {
	// Parents come before their children.
	e.group.members = slices.DeleteFunc(e.group.members, func(m *entity) bool {
		if m != e && (m.parent == 0 || w.byID[m.parent] != nil) {
			return false
		}
		w.unlist(m)
		w.freeSlot(m, viewEnded)
		return true
	})
	w.retire(e.group, true)
}

// Clear despawns all our entities, the singletons too.
func (w *World) Clear() {
	for slot := range w.own {
		switch e := w.own[slot]; {
		case e == nil:
		case e.group.draft():
			w.abandon(e.group.claim.copy)
		case e.singleton: // were it despawned, the others would keep its values for a next host
			w.reshape(e, 0)
			w.redefine(e)
		default:
			w.despawn(e)
		}
	}
}

// Configure replaces the settings of one of our entities, and so of its whole group.
func (w *World) Configure(id Entity, s Settings) error {
	e, err := w.owned(id)
	if err != nil {
		return err
	}
	every := e.group.every
	if err := w.configure(e.group, s); err != nil {
		return err
	}
	for _, m := range e.group.members {
		// Whoever may have to adopt the group needs its settings.
		if w.reviewAll(m); every != e.group.every || e.group.Terms != 0 {
			w.redefine(m)
		}
	}
	return nil
}

func (w *World) configure(g *group, s Settings) error {
	if err := s.check(); err != nil {
		return err
	}
	s.Priority, s.Allow, s.Deny = cmp.Or(s.Priority, 1), slices.Clone(s.Allow), slices.Clone(s.Deny)
	g.Settings, g.every = s, int((s.Every+w.period/2)/w.period)
	return nil
}

// SetController names the one peer that gets an entity's private fields, and sets those that
// flow to the owner. -1, as at first, is none.
func (w *World) SetController(id Entity, peer int) error {
	e, err := w.owned(id)
	if err == nil && (peer < -1 || peer >= maxCounter) {
		err = fmt.Errorf("%w peer %d", ErrInvalid, peer)
	}
	if err == nil && e.controller != peer {
		e.controller = peer
		w.redefine(e)
	}
	return err
}

// Info describes an entity.
type Info struct {
	Owner      int
	Controller int // -1 for none
	Parent     Entity
	// Tick is the World.Tick at which an owner wrote the values that we have.
	Tick int
}

// Info describes an entity, if we know it.
func (w *World) Info(id Entity) (Info, bool) {
	e := w.byID[id]
	if e.current() == nil {
		return Info{}, false
	}
	info := Info{Owner: e.group.Owner.Peer, Controller: e.controller, Parent: e.parent, Tick: e.tick}
	if e.ours() {
		info.Tick = w.tick
	}
	return info, true
}

// Due returns how many ticks the game should simulate an entity now, and counts them as done.
// That is none for another peer's, or a frozen one. For one that we have just taken, it
// includes those that its values spent on the way here. It is never more than a second's worth.
func (w *World) Due(id Entity) int {
	e := w.byID[id].current()
	if e == nil || !e.ours() {
		return 0
	}
	due := min(w.played-e.played, w.rate)
	if e.played = w.played; e.group.Frozen {
		return 0
	}
	return due
}

// Entities yields all that we know, in no particular order. The loop may despawn the one that
// it is at.
func (w *World) Entities() iter.Seq[Entity] {
	return func(yield func(Entity) bool) {
		for i := len(w.all) - 1; i >= 0; i = min(i, len(w.all)) - 1 {
			if e := w.all[i]; !e.singleton && e.current() != nil && !yield(e.id) {
				return
			}
		}
	}
}

// Changes lists, in order, what has happened to the others' entities before the last Begin.
func (w *World) Changes() []Change { return w.told.changes }

func (w *World) known(id Entity) (*entity, error) {
	if e := w.byID[id]; e.current() != nil {
		return e, nil
	}
	return nil, fmt.Errorf("%w: %d", ErrNoEntity, uint64(id))
}

func (w *World) owned(id Entity) (*entity, error) {
	e, err := w.known(id)
	if err == nil && !e.ours() {
		return nil, fmt.Errorf("%w of %d: peer %d is", ErrNotOwner, uint64(id), e.group.Owner.Peer)
	}
	return e, err
}

func (w *World) list(e *entity) {
	e.index, w.all, w.byID[e.id] = len(w.all), append(w.all, e), e
}

func (w *World) unlist(e *entity) {
	last := len(w.all) - 1
	w.all[e.index] = w.all[last]
	w.all[e.index].index = e.index
	w.all[last], w.all = nil, w.all[:last]
	delete(w.byID, e.id)
}

// touch notes that values of one of our entities have changed.
func (w *World) touch(e *entity, flows codec.Flow) {
	if e.touched |= flows; !e.listed {
		e.listed, w.touched = true, append(w.touched, e)
	}
}

// redefine notes a change that receivers must be told of reliably.
func (w *World) redefine(e *entity) {
	w.layouts = w.layouts%(viewPassed-1) + 1
	e.layout, e.past.count = w.layouts, 0
	w.touch(e, 0)
	w.reviewAll(e)
}

func (w *World) reviewAll(e *entity) {
	for _, l := range w.links {
		l.review(e.slot)
	}
}
