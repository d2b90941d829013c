package replica

import (
	"fmt"
	"slices"

	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// claim is our hope of owning a group. The copy goes on following its owner, while the game reads
// and writes a draft, which is sent like any group of ours.
type claim struct {
	copy, draft *group
	act         bool
	base        []codec.Value // what each member of the draft began from
	emitted     []emission
}

// emission is an event that waits for the grant: the ring's numbers are the giver's until then.
type emission struct {
	id              Entity
	component, blob int
	item            []byte
}

func (c *claim) hold(e emission) error {
	const most = 1024
	if len(c.emitted) == most {
		return fmt.Errorf("%w: %d events wait for the entity to be granted", ErrBusy, most)
	}
	c.emitted = append(c.emitted, e)
	return nil
}

// Claim implements custody.Keeper.
func (k keeper) Claim(name custody.Name, self custody.Holder, act bool) bool {
	w, g := k.World, k.groups[Entity(name)]
	switch {
	case g == nil || g.Role == custody.Owner:
		return false
	case g.claim != nil:
		g.claim.act = g.claim.act || act
		return true
	case !w.hasSlots(len(g.members)):
		return false
	}
	draft := &group{Settings: g.Settings, every: g.every, name: g.name}
	draft.Token, draft.Terms = custody.Token{Epoch: g.Next(), Owner: self, First: w.tick}, g.Terms
	g.claim = &claim{copy: g, draft: draft, act: act, base: make([]codec.Value, len(g.members))}
	draft.claim = g.claim
	for i, e := range g.members {
		d := &entity{id: e.id, group: draft, parent: e.parent, controller: e.controller, shape: e.shape, played: w.played}
		assign(&d.value, e.value)
		assign(&g.claim.base[i], e.value)
		if newest := e.shown.before(e.tick); newest >= 0 && !e.shown.resting(newest) {
			d.played -= w.behind(e.tick)
		}
		w.startFade(e)
		w.takeSlot(d)
		e.changing().draft, draft.members = d, append(draft.members, d)
	}
	return true
}

// behind is how many ticks a value must be simulated to be up to date. One that has not been
// replaced for a second has been at rest.
func (w *World) behind(tick int) int {
	if w.idle || w.tick-tick > w.rate {
		return 0
	}
	return max(0, w.tick-tick)
}

// abandon discards our draft of a group, if there is one. The copy is blended back in.
func (w *World) abandon(g *group) {
	if g.claim == nil {
		return
	}
	for _, e := range g.members {
		if e.current() != e {
			w.startFade(e)
		}
	}
	w.endClaim(g)
}

func (w *World) endClaim(g *group) {
	// The slots are free in the order in which a grant takes them again.
	for _, d := range slices.Backward(g.claim.draft.members) {
		if e := w.byID[d.id]; e.current() == d {
			e.draft = nil
		}
		w.freeSlot(d, viewStale)
	}
	g.claim = nil
}

// Snapshot implements custody.Keeper. It is a definition for each member, with all its fields.
func (k keeper) Snapshot(name custody.Name) []byte {
	var out wire.BitWriter
	var said recital
	for _, e := range k.members(name) {
		said.write(&out, e, codec.Every)
	}
	return out.Finish()
}

func (w *World) readSnapshot(name Entity, snapshot []byte) (members []definition) {
	in := wire.ReadBits(snapshot)
	var said recital
	named := map[Entity]bool{}
	for !in.Done() {
		d := said.read(w, &in, codec.Every, codec.Every)
		e, g := w.byID[d.id], w.groups[name]
		if in.Failed() || len(members) == MaxGroup || named[d.id] || d.group != name || d.terms == 0 ||
			e != nil && e.group != g || g != nil && g.Terms != d.terms || w.squats(&d) {
			return nil
		}
		members, named[d.id] = append(members, d), true
	}
	return members
}

// Assume implements custody.Keeper.
func (k keeper) Assume(name custody.Name, t custody.Token, asOf int, snapshot []byte, controllers map[int][]byte) bool {
	w, members := k.World, k.readSnapshot(Entity(name), snapshot)
	g := w.groups[Entity(name)]
	switch {
	case len(members) == 0 || g != nil && g.Role == custody.Owner || (g == nil || g.claim == nil) && !w.hasSlots(len(members)):
		return false
	case w.ownBytes > (len(w.links)+2)*w.share(ownShare):
		return false // more than all the others, and one that has left, could have handed on
	case g == nil:
		g = &group{name: Entity(name)}
		w.groups[g.name] = g
	}
	for peer, snapshot := range controllers { // no two touch one member
		for _, theirs := range w.readSnapshot(g.name, snapshot) {
			if i := slices.IndexFunc(members, func(d definition) bool { return d.id == theirs.id }); i >= 0 && members[i].controller == peer {
				d := &members[i]
				d.shape.Copy(d.value, convert(theirs.value, theirs.shape, d.shape, d.value), codec.Private|codec.ToOwner)
			}
		}
	}
	w.reach(t.First)
	if t.Giver == (custody.Holder{}) {
		w.abandon(g)
	}
	c := g.claim
	for _, e := range g.members {
		if e.change == nil || e.draft == nil { // a draft is blended as it is merged
			w.startFade(e)
		}
	}
	if c != nil {
		w.endClaim(g)
	}
	first := &members[0]
	g.Settings, g.every = first.Settings, first.every
	played := w.played - w.catchUp(g, t, asOf)
	old := g.members
	g.members = nil
	for i := range members {
		d := &members[i]
		if e := w.byID[d.id]; e != nil {
			g.members = append(g.members, e)
		}
		w.inherit(w.enrol(g, d), d.value, t, played, c)
	}
	for _, e := range old {
		if !e.ours() {
			g.members = append(g.members, e)
			w.removeCopies(g, true, func(m *entity) bool { return m == e })
		}
	}
	w.setRole(g, custody.Owner)
	g.Token, g.Terms, g.Marks, g.link = t, first.terms, custody.Marks{}, nil
	g.stirred, g.asOf = w.tick, min(asOf, w.tick)
	if c != nil {
		w.emitHeld(c)
	}
	return true
}

// inherit makes a copy ours, from its last owner's last value and our draft, if we have one.
func (w *World) inherit(e *entity, last codec.Value, t custody.Token, played int, c *claim) {
	if e.controller == w.self.Number && e.tick != 0 {
		e.shape.Copy(last, e.value, codec.ToOwner)
	}
	w.noteEvents(e, last)
	e.played = played
	if w.inUse {
		e.changing().inherited = true
	}
	if c != nil {
		if i := slices.IndexFunc(c.draft.members, func(d *entity) bool { return d.id == e.id }); i >= 0 {
			w.reconcileDraft(e, last, t.First-1, c.draft.members[i], c.base[i], c.act)
		}
	}
	assign(&e.value, last)
	e.detach()
	e.unsure, e.written, e.shown.count, e.born = 0, 0, 0, w.flushes
	w.takeSlot(e)
}

// reconcileDraft makes what should be kept of a draft part of last, the giver's value of a tick.
func (w *World) reconcileDraft(e *entity, last codec.Value, tick int, draft *entity, base codec.Value, act bool) {
	guess := base
	if i := draft.past.before(tick); i >= 0 {
		guess = draft.past.at(i).Value
	}
	if !act || equal(draft.value, base) {
		// The game simulates the ticks since then once more.
		w.nudge(e, convert(guess, draft.shape, e.shape, last), last)
		return
	}
	for i := range (draft.shape.components & e.shape.components).all() {
		mine := func(v codec.Value) codec.Value { return draft.shape.part(v, i) }
		w.schema.layouts[i].Merge(e.shape.part(last, i), mine(base), mine(guess), mine(draft.value))
	}
	w.nudge(e, convert(draft.value, draft.shape, e.shape, last), last)
	e.played, e.inherited = draft.played, false
}

// emitHeld emits the events of a draft that was the game's own act. Any other is simulated again.
func (w *World) emitHeld(c *claim) {
	for _, item := range c.emitted {
		if e := w.byID[item.id]; c.act && e != nil && e.shape.has(item.component) {
			_ = w.schema.layouts[item.component].Push(e.shape.part(e.value, item.component), item.blob, item.item) // Emit has tried it
			w.watchRings(e)
		}
	}
}
