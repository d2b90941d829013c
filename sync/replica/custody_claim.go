package replica

import (
	"fmt"
	"math"
	"slices"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// claim is our request for a group. The copy goes on following its owner, while the game reads
// and writes a draft, which is sent like any group of ours.
type claim struct {
	copy, draft *group
	act         bool          // the game has asked for the group; see Claim
	base        []codec.Value // what each member of the draft began from
	baseJump    []int         // and the last teleport in that
	emitted     []emission
}

// emission is an event of a draft. It waits for the grant, since only the owner may number a ring's items.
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

// Claim lets the game write a draft of a copy while we ask for it, and streams that to the others. With act, the game
// has asked, and a grant keeps its changes. Without, we are being given the group, and the draft is replaced.
func (c *Custody) Claim(name Entity, self authority.Holder, act bool) {
	g := c.store.groups[name]
	switch {
	case g == nil || g.Role == authority.Owner || g.claim == nil && !c.outbox.hasSlots(len(g.members)):
		return
	case g.claim != nil:
		g.claim.act = g.claim.act || act
		return
	}
	draft := &group{Settings: g.Settings, every: g.every, name: g.name}
	draft.Token = authority.Token{Epoch: g.Next(), Owner: self, First: c.clock.tick}
	draft.Terms = g.Terms
	g.claim = &claim{copy: g, draft: draft, act: act, base: make([]codec.Value, len(g.members))}
	draft.claim = g.claim
	for i, e := range g.members {
		d := &entity{id: e.id, group: draft, parent: e.parent, controller: e.controller, shape: e.shape, played: c.clock.played}
		assign(&d.value, e.value)
		assign(&g.claim.base[i], e.value)
		g.claim.baseJump = append(g.claim.baseJump, e.lastJump())
		if newest := e.shown.before(e.tick); newest >= 0 && !e.shown.resting(newest) {
			d.played -= c.clock.behind(e.tick)
		}
		c.drawing.startFade(e)
		c.outbox.takeSlot(d)
		e.changing().draft = d
		draft.members = append(draft.members, d)
	}
}

// Abandon discards the draft.
func (c *Custody) Abandon(name Entity) {
	if g := c.store.groups[name]; g != nil {
		c.tokens.abandon(g)
	}
}

// Snapshot is all that we hold of a group: a definition of each member, with its hidden fields too.
func (c *Custody) Snapshot(name Entity) []byte {
	var out wire.BitWriter
	var coder definitionCoder
	for _, e := range c.store.members(name) {
		coder.write(&out, e, codec.Every)
	}
	return out.Finish()
}

func (st *store) readSnapshot(name Entity, snapshot []byte) (members []definition) {
	in := wire.ReadBits(snapshot)
	var coder definitionCoder
	named := map[Entity]bool{}
	for !in.Done() {
		d := coder.read(st, &in, codec.Every, codec.Every)
		e, g := st.byID[d.id], st.groups[name]
		if in.Failed() || len(members) == MaxGroup || named[d.id] || d.group != name || d.terms == 0 ||
			e != nil && e.group != g || g != nil && g.Terms != d.terms || st.usesUnissuedName(&d) {
			return nil
		}
		members = append(members, d)
		named[d.id] = true
	}
	return members
}

// Assume makes us the owner, from a snapshot of the tick asOf. Further snapshots, by peer, give the fields
// that only a controller holds. It fails if the first is malformed, or we have no room.
func (c *Custody) Assume(name Entity, t authority.Token, asOf int, snapshot []byte, controllers map[int][]byte) bool {
	members := c.store.readSnapshot(name, snapshot)
	g := c.store.groups[name]
	switch {
	case len(members) == 0 || g != nil && g.Role == authority.Owner || (g == nil || g.claim == nil) && !c.outbox.hasSlots(len(members)):
		return false
	case c.outbox.ownBytes > (len(c.peers.links)+2)*c.limit.share(ownShare):
		return false // more than all the others, and one that has left, could have handed on
	case g == nil:
		g = &group{name: name}
		c.store.addGroup(g, authority.Unknown)
	}
	for peer, snapshot := range controllers { // no two touch one member
		for _, theirs := range c.store.readSnapshot(g.name, snapshot) {
			if i := slices.IndexFunc(members, func(d definition) bool { return d.id == theirs.id }); i >= 0 && members[i].controller == peer {
				d := &members[i]
				d.shape.Copy(d.value, convert(theirs.value, theirs.shape, d.shape, d.value), codec.Private|codec.ToOwner)
			}
		}
	}
	c.clock.reach(t.First)
	if t.Giver == (authority.Holder{}) {
		c.tokens.abandon(g)
	}
	claimed := g.claim
	for _, e := range g.members {
		if e.change == nil || e.draft == nil { // a draft is blended as it is merged
			c.drawing.startFade(e)
		}
	}
	if claimed != nil {
		c.tokens.endClaim(g)
	}
	first := &members[0]
	g.Settings, g.every = first.Settings, first.every
	played := c.clock.played - c.tokens.catchUp(g, t, asOf)
	old := g.members
	g.members = nil
	for i := range members {
		d := &members[i]
		if e := c.store.byID[d.id]; e != nil {
			g.members = append(g.members, e)
		}
		e := c.copies.findOrAdd(g, d)
		e.takeJump(d.jump)
		c.copies.inherit(e, d.value, t, played, claimed)
		c.outbox.takeSlot(e)
	}
	for _, e := range old {
		if !e.ours() {
			g.members = append(g.members, e)
			c.copies.removeCopies(g, true, 0, func(m *entity) bool { return m == e })
		}
	}
	c.store.setRole(g, authority.Owner)
	g.Token = t
	g.Terms = first.terms
	g.Marks = authority.Marks{}
	g.link = nil
	g.changedAt, g.asOf = c.clock.tick, min(asOf, c.clock.tick)
	if claimed != nil {
		c.author.emitHeld(claimed)
	}
	return true
}

// catchUp returns how many ticks a group that becomes ours is behind. Its values are of the tick asOf.
func (tk *tokens) catchUp(g *group, t authority.Token, asOf int) int {
	given := t.Giver != authority.Holder{}
	switch {
	case !tk.clock.stepping && given:
		return tk.clock.behind(asOf)
	case !tk.clock.stepping && tk.clock.idle:
		return 0
	case !tk.clock.stepping: // it goes on from where everyone has drawn it
		return max(0, min(tk.clock.tick-asOf, int(math.Ceil(tk.clock.ticks(tk.options.Extrapolate)))))
	case !given:
		// If nothing came of it while its owner was still heard, it was at rest.
		asOf = max(asOf, tk.lostAt-2*max(g.every, g.cadence)-int(tk.clock.ticks(holdFor)))
	}
	return max(0, min(tk.clock.tick-max(asOf, tk.clock.skipped), maxCatchUp))
}

// inherit makes a copy ours, from its last owner's last value and our draft, if we have one.
func (cp *copies) inherit(e *entity, last codec.Value, t authority.Token, played int, claimed *claim) {
	if e.controller == cp.peers.self.Number && e.tick != 0 {
		e.shape.Copy(last, e.value, codec.ToOwner)
	}
	cp.noteEvents(e, last, t.First)
	e.played = played
	if cp.clock.stepping {
		e.changing().inherited = true
	}
	if claimed != nil {
		if i := slices.IndexFunc(claimed.draft.members, func(d *entity) bool { return d.id == e.id }); i >= 0 {
			cp.reconcileDraft(e, last, t.First-1, claimed, i)
		}
	}
	assign(&e.value, last)
	e.detach()
	e.unsure = 0
	e.written = 0
	e.shown.count = 0
	e.born = cp.clock.flushes
}

// reconcileDraft makes what should be kept of a draft part of last, the giver's value of a tick.
func (cp *copies) reconcileDraft(e *entity, last codec.Value, tick int, claimed *claim, member int) {
	draft, base := claimed.draft.members[member], claimed.base[member]
	// A teleport by the giver outweighs whatever motion was drafted in the old place.
	outdated := e.lastJump() > claimed.baseJump[member] && !draft.hasJumped()
	guess := base
	if i := draft.past.before(tick); i >= 0 {
		guess = draft.past.value(i)
	}
	if !claimed.act || equal(draft.value, base) {
		// The game simulates the ticks since then once more.
		if !outdated {
			cp.drawing.nudge(e, convert(guess, draft.shape, e.shape, last), last)
		}
		return
	}
	var given codec.Value
	assign(&given, last)
	for i := range (draft.shape.components & e.shape.components).all() {
		mine := func(v codec.Value) codec.Value { return draft.shape.part(v, i) }
		cp.store.schema.layouts[i].Merge(e.shape.part(last, i), mine(base), mine(guess), mine(draft.value))
	}
	if outdated {
		e.shape.CopyMotion(last, given)
	} else {
		cp.drawing.nudge(e, convert(draft.value, draft.shape, e.shape, last), last)
	}
	e.played, e.inherited = draft.played, false
	if draft.lastJump() != 0 {
		e.takeJump(cp.clock.flushed + 1)
	}
}

// emitHeld emits the events of a draft that was the game's own act. Any other is simulated again.
func (au *author) emitHeld(claimed *claim) {
	for _, item := range claimed.emitted {
		if e := au.store.byID[item.id]; claimed.act && e != nil && e.shape.has(item.component) {
			_ = au.store.schema.layouts[item.component].Push(e.shape.part(e.value, item.component), item.blob, item.item) // Emit has tried it
			au.outbox.watchRings(e)
			au.emitted(e, item.component, item.blob, item.item)
		}
	}
}
