package replica

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// author makes the game's changes to entities: it spawns, writes and despawns them.
type author struct {
	basics
	outbox   *outbox
	definer  *definer
	tokens   *tokens
	rewinder *rewinder

	onSend  [MaxComponents]hook
	onEmit  func(Event) // nil unless the world is recorded
	scratch codec.Value
}

var (
	errInvalidSpawn = fmt.Errorf("%w spawn", ErrInvalid)
	errTooMany      = fmt.Errorf("%w: a peer can own %d entities at a time, and spawn %d in a room", errInvalidSpawn, MaxEntities, maxCounter)
)

// spawn makes one of our entities. relative is the one that s names as Parent or With, or nil.
func (au *author) spawn(s Spawn, relative *entity) (*entity, error) {
	// One allocation keeps together all that is read when the entity changes.
	block := &struct {
		ints [12]int32
		entity
		group   group
		members [1]*entity
	}{}
	e, g := &block.entity, &block.group
	g.members = block.members[:0]
	if relative == nil {
		if err := au.configure(g, s.Settings); err != nil {
			return nil, err
		}
	} else {
		if s.Priority != 0 || s.Every != 0 || s.ResendAfterLoss || s.Allow != nil || s.Deny != nil {
			return nil, fmt.Errorf("%w spawn: a child or a member has its group's settings, and can have none of its own", ErrInvalid)
		}
		g = relative.group
		if s.Parent != 0 && s.With != 0 || len(g.members) == MaxGroup {
			return nil, fmt.Errorf("%w spawn: give a Parent or a With, whose group has fewer than %d members", ErrInvalid, MaxGroup)
		}
	}
	if !au.outbox.hasSlots(1) || au.store.spawned == maxCounter {
		return nil, errTooMany
	}
	*e = entity{id: au.store.newName(), parent: s.Parent, controller: -1, group: g, played: au.clock.playedSoFar(), born: au.clock.flushes}
	e.value.Ints = block.ints[:0]
	if g.name == 0 {
		g.name = e.id
		g.Owner = au.peers.self.holder()
		au.store.addGroup(g, authority.Owner)
	}
	g.members = append(g.members, e)
	au.outbox.takeSlot(e)
	au.store.reshape(e, 0)
	au.store.list(e)
	return e, nil
}

// found gives terms to a group that we have spawned in this tick.
func (au *author) found(g *group, terms authority.PackedTerms, self authority.Holder) {
	g.Token, g.Terms, g.changedAt = authority.Token{Owner: self, First: au.clock.tick}, terms, au.clock.tick
}

func (au *author) configure(g *group, s Settings) error {
	if err := s.check(); err != nil {
		return err
	}
	s.Priority, s.Allow, s.Deny = cmp.Or(s.Priority, 1), slices.Clone(s.Allow), slices.Clone(s.Deny)
	g.Settings, g.every = s, int((s.Every+au.clock.period/2)/au.clock.period)
	return nil
}

func (au *author) setHook(component int, h hook) { au.onSend[component] = h }

// emitted follows each item that is added to a ring of ours.
func (au *author) emitted(e *entity, component, blob int, item []byte) {
	for _, r := range e.shape.rings {
		if au.onEmit != nil && r.component == component && r.blob == blob {
			au.onEmit(Event{Entity: e.id, Component: au.store.schema.specs[component].Name, Field: r.field, Data: item})
		}
	}
}

// borrow copies a value into scratch memory, which is the caller's until giveBack: a hook may call Set itself.
func (au *author) borrow(v codec.Value) (scratch codec.Value) {
	scratch = au.scratch
	au.scratch = codec.Value{}
	assign(&scratch, v)
	return scratch
}

func (au *author) giveBack(scratch codec.Value) { au.scratch = scratch }

// setPart gives a component of an entity the fields of next that have these flows.
func (au *author) setPart(e *entity, component int, next codec.Value, flows codec.Flow) error {
	if err := au.roomFor(e, component, next); err != nil {
		return err
	}
	if !e.shape.has(component) {
		au.store.reshape(e, e.shape.components|1<<component)
		au.outbox.redefine(e)
	}
	layout := au.store.schema.layouts[component]
	part := e.shape.part(e.value, component)
	changed := layout.Differ(part, next) & flows
	if changed == 0 && !e.unsure.has(component) {
		return nil
	}
	if !e.ours() {
		layout.Copy(part, next, flows)
		au.definer.owe(e, component)
		return nil
	}
	au.rewinder.keepEdit(e, component, part, next)
	layout.Copy(part, next, flows)
	au.outbox.touch(e, changed)
	if len(next.Blobs) > 0 {
		au.outbox.resized(e)
	}
	return nil
}

// roomFor refuses a value that would make the entity's group too large to send, or all ours too large
// to hold.
func (au *author) roomFor(e *entity, component int, next codec.Value) error {
	has := e.shape.has(component)
	if !e.ours() || has && len(next.Blobs) == 0 {
		return nil
	}
	var current codec.Value
	if has {
		current = e.shape.part(e.value, component)
	}
	total := size(next) - size(current)
	if has && total <= 0 {
		return nil
	}
	for _, m := range e.group.members {
		total += size(m.value)
	}
	if total > MaxGroupBytes {
		return fmt.Errorf("%w: with it the entity's group would hold %d bytes, and the limit is %d", ErrValue, total, MaxGroupBytes)
	}
	return au.outbox.roomToOwn(e.footprint()+footprint(next)-footprint(current)-e.charge, ownShare, ErrValue)
}

func (au *author) despawn(e *entity, why uint32) {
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
			au.definer.queueFinal(child, livesOn)
		} else {
			au.definer.queueFinal(child, followsParent)
		}
	}
	au.definer.queueFinal(e, fate)
	for _, m := range family {
		au.store.unlist(m)
		au.outbox.freeSlot(m, why)
	}
	e.group.members = slices.DeleteFunc(e.group.members, func(m *entity) bool { return !m.ours() })
	au.tokens.retire(e.group, true)
}

func (au *author) clear(why uint32, spared func(*group) bool) {
	for slot := range au.outbox.own {
		switch e := au.outbox.own[slot]; {
		case e == nil:
		case e.group.draft():
			au.tokens.abandon(e.group.claim.copy)
		case e.singleton: // were it despawned, the others would keep its values for a next host
			au.store.reshape(e, 0)
			au.outbox.redefine(e)
		case !spared(e.group):
			au.despawn(e, why)
		}
	}
}
