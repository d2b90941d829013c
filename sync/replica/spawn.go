package replica

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tandem/tandem/internal/custody"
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
	if w = w.outlet(); w.leaving {
		return 0, errLeft
	}
	if err := w.roomToOwn(entityBytes, spawnShare, errInvalidSpawn); err != nil {
		return 0, err
	}
	e, err := w.spawn(s)
	if err != nil {
		return 0, err
	}
	return e.id, nil
}

var (
	errInvalidSpawn = fmt.Errorf("%w spawn", ErrInvalid)
	errTooMany      = fmt.Errorf("%w: a peer can own %d entities at a time, and spawn %d in a room", errInvalidSpawn, MaxEntities, maxCounter)
)

func (w *World) spawn(s Spawn) (*entity, error) {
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
			return nil, err
		}
	} else {
		relative, err := w.owned(kin)
		if err != nil {
			return nil, err
		}
		if s.Priority != 0 || s.Every != 0 || s.ResendAfterLoss || s.Allow != nil || s.Deny != nil {
			return nil, fmt.Errorf("%w spawn: a child or a member has its group's settings, and can have none of its own", ErrInvalid)
		}
		if g = relative.group; s.Parent != 0 && s.With != 0 || len(g.members) == MaxGroup {
			return nil, fmt.Errorf("%w spawn: give a Parent or a With, whose group has fewer than %d members", ErrInvalid, MaxGroup)
		}
	}
	if !w.hasSlots(1) || w.spawned == maxCounter {
		return nil, errTooMany
	}
	w.spawned++
	*e = entity{id: Entity(w.self.Space)<<32 | Entity(w.spawned), parent: s.Parent, controller: -1, group: g, played: w.played - w.unstepped, born: w.flushes}
	if e.value.Ints = block.ints[:0]; g.name == 0 {
		g.name, g.Role, g.Owner = e.id, custody.Owner, custody.Holder{Peer: w.self.Number, Space: w.self.Space}
		w.groups[g.name] = g
	}
	g.members = append(g.members, e)
	w.takeSlot(e)
	w.reshape(e, 0)
	w.list(e)
	return e, nil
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
		switch v := l.view(e.slot); {
		case v.id != e.id:
		case why == viewStale:
			v.outdate()
		default:
			v.layout = why
		}
	}
	w.reviewAll(e)
	w.charge(e, 0)
	w.own[e.slot], w.free, e.slot = nil, append(w.free, e.slot), none
}

// Despawn ends one of our entities, and its children.
func (w *World) Despawn(id Entity) error {
	w = w.home(id)
	e, err := w.owned(id)
	if err == nil {
		w.despawn(e, viewEnded)
	}
	return err
}

func (w *World) despawn(e *entity, why uint32) {
	fate := despawned
	if why == viewFinished {
		fate = finished
	}
	var family []*entity
	inFamily := e.family()
	for _, m := range e.group.members {
		if inFamily(m) {
			family = append(family, m)
		}
	}
	for _, child := range family[1:] {
		if fate == finished {
			w.queueFinal(child, livesOn)
		} else {
			w.queueFinal(child, followsParent)
		}
	}
	w.queueFinal(e, fate)
	for _, m := range family {
		w.unlist(m)
		w.freeSlot(m, why)
	}
	e.group.members = slices.DeleteFunc(e.group.members, func(m *entity) bool { return !m.ours() })
	w.retire(e.group, true)
}

// family returns a test for e and its descendants. It must be asked about the group's members in
// their order, in which parents come first.
func (e *entity) family() func(*entity) bool {
	var below map[Entity]bool
	return func(m *entity) bool {
		if m == e {
			return true
		}
		if m.parent != e.id && !below[m.parent] {
			return false
		}
		if below == nil {
			below = map[Entity]bool{}
		}
		below[m.id] = true
		return true
	}
}

// Clear despawns all our entities, the singletons too.
func (w *World) Clear() { w.outlet().clear(viewEnded, func(*group) bool { return false }) }

func (w *World) clear(why uint32, spared func(*group) bool) {
	for slot := range w.own {
		switch e := w.own[slot]; {
		case e == nil:
		case e.group.draft():
			w.abandon(e.group.claim.copy)
		case e.singleton: // were it despawned, the others would keep its values for a next host
			w.reshape(e, 0)
			w.redefine(e)
		case !spared(e.group):
			w.despawn(e, why)
		}
	}
}
