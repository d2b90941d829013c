package replica

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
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

// Spawn describes a new entity.
type Spawn struct {
	Settings
	// Parent makes it a child: it is in the parent's group, and is despawned with it.
	Parent Entity
	// With puts it in another entity's group. A group has the settings of its first member,
	// and its values arrive in the same tick or not at all.
	With Entity
}

// Spawn makes an entity that this peer owns. Give it components with Set; all that is done in
// one tick reaches the others together. It fails with ErrInvalid once this peer's entities take as
// much of the others' memory as the room allows.
func (w *World) Spawn(s Spawn) (Entity, error) {
	w = w.outlet()
	if w.peers.leaving {
		return 0, errLeft
	}
	if err := w.outbox.roomToOwn(entityBytes, spawnShare, errInvalidSpawn); err != nil {
		return 0, err
	}
	var relative *entity
	if kin := cmp.Or(s.Parent, s.With); kin != 0 {
		e, err := w.owned(kin)
		if err != nil {
			return 0, err
		}
		relative = e
	}
	e, err := w.author.spawn(s, relative)
	if err != nil {
		return 0, err
	}
	return e.id, nil
}

// Despawn ends one of our entities, and its children.
func (w *World) Despawn(id Entity) error {
	w = w.home(id)
	e, err := w.owned(id)
	if err == nil {
		w.author.despawn(e, viewEnded)
	}
	return err
}

// Clear despawns all our entities, the singletons too.
func (w *World) Clear() { w.outlet().author.clear(viewEnded, func(*group) bool { return false }) }

// Configure replaces the settings of one of our entities, and so of its whole group.
func (w *World) Configure(id Entity, s Settings) error {
	w = w.home(id)
	e, err := w.owned(id)
	if err != nil {
		return err
	}
	every, listed := e.group.every, e.group.footprint()
	if err := w.outbox.roomToOwn((s.footprint()-listed)*len(e.group.members), ownShare, errInvalidSettings); err != nil {
		return err
	}
	if err := w.author.configure(e.group, s); err != nil {
		return err
	}
	for _, m := range e.group.members {
		// Whoever may have to adopt the group needs its settings.
		w.outbox.reviewAll(m)
		if every != e.group.every || e.group.Terms != 0 {
			w.outbox.redefine(m)
		}
		w.outbox.resized(m)
	}
	return nil
}

// SetController names the one peer that gets an entity's private fields, and sets those that
// flow to the owner. -1, as at first, is none.
func (w *World) SetController(id Entity, peer int) error {
	w = w.home(id)
	e, err := w.owned(id)
	if err == nil && (peer < -1 || peer >= maxCounter) {
		err = fmt.Errorf("%w peer %d", ErrInvalid, peer)
	}
	if err == nil && e.controller != peer {
		e.controller = peer
		w.outbox.redefine(e)
	}
	return err
}

// SetVisibility sets the game's own rule for who sees our entities, beside their lists. A group
// is judged by its first member. The rule is asked before anything is sent, and otherwise about
// 1,024 entities a tick, in turn. It must not change the World.
func (w *World) SetVisibility(visible func(e Entity, peer int) bool) {
	w.outlet().outbox.setVisibility(visible)
}

// Info describes an entity.
type Info struct {
	Owner      int
	Controller int // -1 for none
	Parent     Entity
	// Tick is the World.Tick at which an owner wrote the values that we have.
	Tick int
	// Ended says that its owner has despawned it. It is kept until Draw has shown it to its end.
	Ended bool
}

// Info describes an entity, if we know it.
func (w *World) Info(id Entity) (Info, bool) {
	w = w.home(id)
	e := w.find(id)
	if e.current() == nil {
		return Info{}, false
	}
	info := Info{Owner: e.group.Owner.Peer, Controller: e.controller, Parent: e.parent, Tick: e.tick, Ended: e.group.over}
	if e.ours() {
		info.Tick = w.clock.tick
	}
	return info, true
}

// Due returns how many ticks the game should simulate an entity now, and counts them as done.
// That is none for another peer's, or a frozen one. For one that we have just taken, it
// includes those that its values spent on the way here. It is never more than a second's worth.
func (w *World) Due(id Entity) int {
	w = w.home(id)
	e := w.store.byID[id].current()
	if e == nil || !e.ours() {
		return 0
	}
	due := min(w.clock.played-e.played, w.clock.rate)
	e.played = w.clock.played
	if e.group.Frozen {
		return 0
	}
	return due
}

// Entities yields all that we know, in no particular order. The loop may despawn the one that
// it is at.
func (w *World) Entities() iter.Seq[Entity] {
	return func(yield func(Entity) bool) {
		for i := len(w.store.all) - 1; i >= 0; i = min(i, len(w.store.all)) - 1 {
			if e := w.store.all[i]; !e.singleton && e.current() != nil && !yield(e.id) {
				return
			}
		}
		for _, r := range w.drawing.lingering.list {
			if !yield(r.id) {
				return
			}
		}
		for slot := 0; w.live != nil && slot < len(w.live.outbox.own); slot++ {
			if e := w.live.outbox.own[slot]; e.current() != nil && !yield(e.id) {
				return
			}
		}
	}
}

// outlet is the world that sends what the game does to this one.
func (w *World) outlet() *World { return cmp.Or(w.live, w) }

// home is the world that holds an entity.
func (w *World) home(id Entity) *World {
	if w.live != nil && uint32(id>>32) == w.peers.self.Space {
		return w.live
	}
	return w
}

// find returns an entity that the game knows, or nil.
func (p *parts) find(id Entity) *entity {
	if e := p.drawing.find(id); e != nil || p.live == nil || uint32(id>>32) != p.peers.self.Space {
		return e
	}
	return p.live.find(id)
}

// readable is find, and also returns the last values of an entity that has just been Despawned.
func (w *World) readable(id Entity) *entity {
	if e := w.find(id); e != nil {
		return e
	}
	return w.store.told.last[id]
}

func (w *World) known(id Entity) (*entity, error) {
	if e := w.find(id); e.current() != nil {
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
// whose owner has left, is Despawned. In the tick of that, Get and Draw still give its last values.
// An interpolated entity that its owner despawns is Despawned once Draw has shown it to its end.
const (
	Spawned   ChangeKind = "spawned"
	Despawned ChangeKind = "despawned"
	Added     ChangeKind = "added"
	Removed   ChangeKind = "removed"
	// Matched takes the place of Spawned for an entity that we have predicted under another name.
	Matched ChangeKind = "matched"
)

// Changes lists, in order, what has happened to the others' entities before the last Begin.
func (w *World) Changes() []Change { return w.store.told.changes }
