package replica

import (
	"slices"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// copies makes, changes and removes our copies of other peers' entities, and tells the game of that.
type copies struct {
	basics
	drawing    *drawing
	tokens     *tokens
	singletons *singletons

	onArrive [MaxComponents]hook
	hooked   components // those with an onArrive
	toPrune  []*group   // a new owner's definitions of them are coming in

	eventsAhead recent[ringsAhead]
}

// setHook sets a component's OnReceive, which may be nil.
func (cp *copies) setHook(component int, h hook) {
	cp.onArrive[component] = h
	cp.hooked &^= 1 << component
	if h != nil {
		cp.hooked |= 1 << component
	}
}

func (cp *copies) dropHooks() { cp.onArrive, cp.hooked = [MaxComponents]hook{}, 0 }

// findOrAdd finds or makes a definition's entity in a group of copies, and gives it its structure.
func (cp *copies) findOrAdd(g *group, d *definition) *entity {
	e := cp.store.byID[d.id]
	if e == nil {
		cp.drawing.stopLingering(cp.drawing.lingering.byID[d.id])
		e = &entity{id: d.id, slot: none, group: g, singleton: d.singleton}
		cp.store.reshape(e, d.shape.components)
		cp.store.list(e)
		if d.origin.by != 0 {
			e.life = &life{origin: d.origin}
		}
		g.members = append(g.members, e)
		if !e.singleton {
			cp.store.tell(Change{Kind: Spawned, Entity: e.id})
		}
	}
	cp.store.reshapeCopy(e, d.shape, d.value)
	e.parent, e.controller = d.parent, d.controller
	return e
}

// apply makes next, which it may change, an entity's current value.
func (cp *copies) apply(e *entity, next codec.Sample) {
	for i := range (cp.hooked & e.shape.components).all() {
		if current, part := e.shape.part(e.value, i), e.shape.part(next.Value, i); !cp.onArrive[i](e.id, current, part) {
			assign(&part, current)
		}
	}
	cp.noteEvents(e, next.Value, next.Tick)
	assign(&e.value, next.Value)
	e.tick = next.Tick
	cp.drawing.pace(e)
	cp.drawing.show(e, next)
}

// applyDefinition gives a copy the values of a definition, whose shape it has.
func (cp *copies) applyDefinition(e *entity, d *definition, tick int) {
	next := codec.Sample{Tick: tick}
	assign(&next.Value, d.value)
	if d.controller == cp.peers.self.Number {
		e.shape.Copy(next.Value, e.value, codec.ToOwner)
	}
	if e.valuesEpoch() != d.token.Epoch {
		e.changing().lastEpoch = d.token.Epoch
	}
	e.shown.dropFrom(tick)
	e.takeJump(d.jump)
	cp.apply(e, next)
}

func (cp *copies) pruneLater(g *group) { cp.toPrune = append(cp.toPrune, g) }

// prune despawns the members that a new owner has not named. It names all in one message.
func (cp *copies) prune() {
	for _, g := range cp.toPrune {
		if g.Role == authority.Copy {
			cp.removeCopies(g, false, 0, func(e *entity) bool { return e.from == nil || e.from.token.Epoch != g.Epoch })
		}
	}
	clear(cp.toPrune)
	cp.toPrune = cp.toPrune[:0]
}

// removeCopies despawns some of a group's copies. ended says that they will never be back. If their owner
// despawned them in the tick endedAt they are drawn up to that, and with 0 they go at once.
func (cp *copies) removeCopies(g *group, ended bool, endedAt int, goes func(*entity) bool) {
	g.members = slices.DeleteFunc(g.members, func(e *entity) bool {
		if !goes(e) {
			return false
		}
		e.detach()
		e.written = 0
		cp.store.unlist(e)
		cp.store.noteGone(e, endedAt)
		if e.singleton {
			cp.singletons.mergeFormerHost(e)
		} else {
			cp.drawing.dismiss(e, endedAt)
		}
		return true
	})
	cp.tokens.retire(g, ended)
}

func (cp *copies) removeGroup(g *group, ended bool) {
	cp.removeCopies(g, ended, 0, func(*entity) bool { return true })
}

// noteEvents tells the game of the items that next has beyond e's current value.
func (cp *copies) noteEvents(e *entity, next codec.Value, tick int) {
	for _, r := range e.shape.rings {
		was, now := r.in(e.shape, e.value), r.in(e.shape, next)
		if e.tick == 0 && was == "" {
			if ahead, _ := cp.eventsAhead.get(e.id); tick < ahead.until {
				was = ahead.rings[r]
			}
		}
		if was == now {
			continue
		}
		seen := newestItem(was)
		begun := seen > 0
		component := cp.store.schema.specs[r.component].Name
		if e.tick == 0 && cp.store.gone.has(e.id) {
			// It has gone and come back. If that took no tick, the game could not tell the repeats.
			for _, event := range cp.store.news.events {
				if event.Entity == e.id && event.Component == component && event.Field == r.field {
					seen, begun = event.number, true
				}
			}
		}
		heard, newest := seen, 0
		for number, item := range codec.Items(now) {
			newest = number
			if number <= seen {
				continue
			}
			if e.heardBefore(r, number, item) {
				seen, begun = number, true
				continue
			}
			event := Event{Entity: e.id, Component: component, Field: r.field, Data: []byte(item), number: number, tick: tick}
			if begun {
				event.Missed = number - seen - 1
			} else if e.tick != 0 {
				event.Missed = number - 1
			}
			seen, begun = number, true
			cp.store.tellEvent(event)
		}
		if newest < heard {
			e.changing().undone = append(slices.DeleteFunc(e.changing().undone, func(u undone) bool { return u.ring == r }), undone{r, was})
		}
	}
}

// undone is an event ring as it was before an older version replaced it: a successor's in the other half of a split
// match, or that of a definition which a final has overtaken. The ring will come back with items that the game has had,
// and must not get again.
type undone struct {
	ring
	items string
}

func (e *entity) heardBefore(r ring, number int, item string) bool {
	if e.change == nil {
		return false
	}
	for _, u := range e.undone {
		for n, old := range codec.Items(u.items) {
			if u.ring == r && n == number && old == item {
				return true
			}
		}
	}
	return false
}
