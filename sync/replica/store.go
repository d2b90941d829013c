package replica

import (
	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// store is what exists: the entities and groups that this peer knows, whoever owns them, and what the
// game has yet to be told of them.
type store struct {
	clock  *ticker
	peers  *peers
	schema *Schema
	shapes map[components]*shape

	byID    map[Entity]*entity
	all     []*entity
	groups  map[Entity]*group
	stale   int    // how many of those have that role
	spawned uint32 // the names that we have given
	visits  uint64 // counts the walks over groups, each of which marks them with its number

	origins map[origin]birth // of the entities that a Step has lately spawned
	births  queue[birth]     // the same, in the order of their ticks

	gone recent[struct{}] // copies, so that no message waits for them
	// ended has the ticks in which the last copies were despawned, and lastSeen how new those were that went
	// otherwise. Both are kept only once served is set, since under a serving host a definition or a final may come by
	// two ways.
	ended      generations[int]
	lastSeen   generations[sighting]
	served     bool
	remembered generations[authority.Ownership] // of groups that have gone
	news, told news
}

// sighting is the tick of a copy's values, and the epoch under which they came.
type sighting struct {
	epoch authority.Epoch
	tick  int
}

// news is what has come since the last Begin.
type news struct {
	changes  []Change
	events   []Event
	messages []Message
	last     map[Entity]*entity // the values of those that were despawned
}

// newName returns one that no entity has had. The caller has checked that there is one left.
func (st *store) newName() Entity {
	st.spawned++
	return Entity(st.peers.self.Space)<<32 | Entity(st.spawned)
}

// usesUnissuedName reports whether a definition uses a name that we have yet to give. Spawn would give it twice.
func (st *store) usesUnissuedName(d *definition) bool {
	last := Entity(st.peers.self.Space)<<32 | Entity(st.spawned)
	unissued := func(id Entity) bool { return id>>32 == last>>32 && id > last }
	return unissued(d.id) || unissued(d.group)
}

func (st *store) list(e *entity) {
	e.index = len(st.all)
	st.all = append(st.all, e)
	st.byID[e.id] = e
}

func (st *store) unlist(e *entity) {
	last := len(st.all) - 1
	st.all[e.index] = st.all[last]
	st.all[e.index].index = e.index
	st.all[last], st.all = nil, st.all[:last]
	delete(st.byID, e.id)
}

func (st *store) members(name Entity) []*entity {
	if g := st.groups[name]; g != nil {
		return g.members
	}
	return nil
}

// maxRemembered is how many tokens of groups that have gone are kept, at least. They keep an old
// owner's late definition from bringing one back.
const maxRemembered = 1 << 15

func (st *store) ownership(name Entity) authority.Ownership {
	if g := st.groups[name]; g != nil {
		return g.Ownership
	}
	return st.remembered.at(name)
}

// carry names each token's owner as it counts in another lineage.
func (st *store) carry(m authority.Membership) {
	for _, g := range st.groups {
		g.Owner = m.Carry(g.Owner, g.Terms)
	}
	for _, remembered := range []map[Entity]authority.Ownership{st.remembered.newer, st.remembered.older} {
		for name, known := range remembered {
			known.Owner = m.Carry(known.Owner, known.Terms)
			remembered[name] = known
		}
	}
}

func (st *store) addGroup(g *group, role authority.Role) {
	st.groups[g.name] = g
	st.setRole(g, role)
}

func (st *store) removeGroup(g *group) {
	st.setRole(g, authority.Unknown)
	delete(st.groups, g.name)
}

// beginWalk starts a walk over groups, in which none has been visited yet.
func (st *store) beginWalk() { st.visits++ }

func (st *store) setRole(g *group, role authority.Role) {
	if g.Role == authority.Stale {
		st.stale--
	}
	g.Role = role
	if role == authority.Stale {
		st.stale++
	}
}

func (st *store) register(o origin, id Entity) {
	if st.births.len() < maxOrigins {
		st.origins[o] = birth{o, id, st.clock.tick}
		st.births.push(st.origins[o])
	}
}

func (st *store) unregister(o origin) { delete(st.origins, o) }

// expireOrigins frees the keys that are older than keyLife.
func (st *store) expireOrigins() {
	for st.births.len() > 0 && st.clock.tick-st.births.first().tick >= int(st.clock.ticks(keyLife)) {
		if b := st.births.pop(); st.origins[b.origin] == b { // the key may have been used again
			st.unregister(b.origin)
		}
	}
}

// These add to what the game is told at the next Begin.
func (st *store) tell(c Change)          { st.news.changes = append(st.news.changes, c) }
func (st *store) tellEvent(e Event)      { st.news.events = append(st.news.events, e) }
func (st *store) tellMessage(m Message)  { st.news.messages = append(st.news.messages, m) }
func (st *store) retell(i int, c Change) { st.news.changes[i] = c }

// reshapeCopy gives a copy other components, and tells the game.
func (st *store) reshapeCopy(e *entity, to *shape, first codec.Value) {
	if e.shape.components == to.components {
		return
	}
	st.noteComponents(e, Removed, e.shape.components&^to.components)
	st.noteComponents(e, Added, to.components&^e.shape.components)
	e.refit(to, first)
	if e.change != nil && e.guess != nil {
		e.guess.refit(to, first)
	}
}

func (st *store) noteComponents(e *entity, kind ChangeKind, set components) {
	for i := range set.all() {
		if !e.singleton {
			st.tell(Change{Kind: kind, Entity: e.id, Component: st.schema.specs[i].Name})
		}
	}
}

func (st *store) reportDespawn(last *entity) {
	if st.news.last == nil {
		st.news.last = map[Entity]*entity{}
	}
	last.shown = history{}
	st.news.last[last.id] = last
	st.tell(Change{Kind: Despawned, Entity: last.id})
}

// publish ends a Begin. What has come since the last is what the game is told until the next.
func (st *store) publish() {
	st.gone.forget(st.clock.now)
	clear(st.told.events)
	clear(st.told.messages)
	st.told, st.news = st.news, news{changes: st.told.changes[:0], events: st.told.events[:0], messages: st.told.messages[:0]}
}

func (st *store) noteServed() { st.served = true }

// noteGone remembers that a copy has gone, and the tick in which it was despawned, which is 0 if it was not.
func (st *store) noteGone(e *entity, endedAt int) {
	st.gone.put(st.clock.now, e.id, struct{}{})
	if !st.served {
		return
	}
	st.ended.put(e.id, endedAt)
	if endedAt == 0 {
		st.lastSeen.put(e.id, sighting{e.valuesEpoch(), e.tick})
	}
}
