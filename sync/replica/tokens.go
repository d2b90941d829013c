package replica

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/tokenwire"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// tokens keeps each group's role in line with its token, and tells the agent of every change.
type tokens struct {
	basics
	outbox   *outbox
	drawing  *drawing
	controls *controls

	agent   Agent // nil if nothing changes hands here
	inbox   []note
	passing []passing
	lostAt  int // the newest tick that we heard from an owner before it was lost
}

type passing struct {
	g     *group
	token authority.Token
}

func (tk *tokens) attach(a Agent) { tk.agent = a }

// changed tells the agent that a group's token or role has changed.
func (tk *tokens) changed(name Entity, was authority.Ownership) {
	if tk.agent != nil && tk.store.ownership(name).Terms != 0 {
		tk.agent.Changed(name, was)
	}
}

// retire lets go of a group, if it has no members left.
func (tk *tokens) retire(g *group, ended bool) {
	if len(g.members) > 0 || g.Role == authority.Unknown {
		return
	}
	was := g.Ownership
	tk.abandon(g)
	tk.store.removeGroup(g)
	g.Ended = ended
	if g.Terms != 0 {
		tk.store.remembered.put(g.name, g.Ownership)
		tk.changed(g.name, was)
	}
}

// learn takes a token for a group, if it is newer. The old owner's stream still counts, for the
// ticks before the cutover, unless the token was taken from it.
func (tk *tokens) learn(g *group, t authority.Token) {
	if !g.Before(t.Epoch) {
		return
	}
	was := g.Ownership
	if g.Role == authority.Owner {
		tk.demote(g)
	}
	if t.Owner.Space != tk.peers.self.Space {
		tk.abandon(g)
	}
	tk.drawing.relink(g, tk.peers.link(t.Owner.Peer), g.drawnAt())
	tk.store.setRole(g, authority.Stale)
	g.Token, g.Marks = t, authority.Marks{}
	for _, e := range g.members {
		if t.Epoch != was.Next() {
			e.detach()
		}
		if e.shown.at(0).Tick < t.First {
			e.shown.dropFrom(t.First)
		}
		tk.drawing.drawDrafts(e)
	}
	tk.changed(g.name, was)
	if !g.rejected.Before(t.Epoch) && t.Owner.Space != tk.peers.self.Space {
		tk.agent.Missed(g.name, t.Owner.Peer)
	}
}

// confirm takes a token of a copy that its last owner or the host has named. It reports
// whether there is such a copy.
func (tk *tokens) confirm(name Entity, t authority.Token) bool {
	g := tk.store.groups[name]
	if g == nil || g.Terms == 0 || g.Role == authority.Owner {
		return false
	}
	tk.learn(g, t)
	return true
}

// cutOff makes a group a stale copy, because its owner is lost.
func (tk *tokens) cutOff(g *group) {
	was := g.Ownership
	if g.Role == authority.Owner {
		tk.demote(g)
	}
	if g.link != nil {
		tk.lostAt = max(tk.lostAt, g.link.tick)
	}
	g.asOf = g.confirmed()
	tk.drawing.relink(g, nil, g.drawnAt())
	tk.store.setRole(g, authority.Stale)
	for _, e := range g.members {
		e.detach()
		tk.controls.strand(e)
	}
	tk.changed(g.name, was)
}

// demote makes one of our groups a copy, to be drawn on from this tick.
func (tk *tokens) demote(g *group) {
	for _, e := range g.members {
		e.shown.count = 0
		// Its last changes show how it was moving. Some ticks have none, since a frame may play two.
		for i := max(0, e.past.len()-3); i < e.past.len(); i++ {
			s := codec.Sample{Tick: e.past.tick(i), Value: e.past.value(i)}
			if i+1 < e.past.len() && e.past.tick(i+1)-s.Tick > restAfter {
				e.shown.add(e.past.tick(i+1)-1, 0, s.Value) // it had been at rest
			} else {
				e.shown.add(s.Tick, 0, s.Value)
			}
		}
		e.shown.add(tk.clock.flushed, 0, e.value)
		e.tick, e.appeared = tk.clock.flushed, true
		e.past.reset()
		tk.outbox.freeSlot(e, viewPassed)
	}
	g.cadence = tk.clock.interval
	tk.drawing.relink(g, nil, float64(tk.clock.flushed))
	tk.store.setRole(g, authority.Stale)
}

// pass has finishPassing make one of our groups a copy. The note with the grant has been posted.
func (tk *tokens) pass(g *group, t authority.Token) {
	if l := tk.peers.link(t.Owner.Peer); l != nil {
		l.notes.grants = true
	}
	tk.passing = append(tk.passing, passing{g, t})
}

// finishPassing follows the sending of a tick, which was the last for the groups that were passed on in it.
func (tk *tokens) finishPassing() {
	for _, p := range tk.passing {
		tk.learn(p.g, p.token)
	}
	clear(tk.passing)
	tk.passing = tk.passing[:0]
}

// abandon discards our draft of a group, if there is one. The copy is blended back in.
func (tk *tokens) abandon(g *group) {
	if g.claim == nil {
		return
	}
	for _, e := range g.members {
		if e.current() != e {
			tk.drawing.startFade(e)
		}
	}
	tk.endClaim(g)
}

func (tk *tokens) endClaim(g *group) {
	// The slots are free in the order in which a grant takes them again.
	for _, d := range slices.Backward(g.claim.draft.members) {
		if e := tk.store.byID[d.id]; e.current() == d {
			e.draft = nil
		}
		tk.outbox.freeSlot(d, viewOutdated)
	}
	g.claim = nil
}

// miss tells the agent of a stream that we have turned down, but should follow: we know no later token of an owner
// that still counts.
func (tk *tokens) miss(s *stream) {
	if s == nil || s.e != nil || s.owner == nil || s.waiting != nil || s.draft || s.terms == 0 || tk.agent == nil {
		return
	}
	known := tk.store.ownership(s.group)
	if !tk.peers.members.Accounts(known, s.token, s.terms) {
		return
	}
	if known.Before(s.token.Epoch) && !tk.peers.members.Trusts(known, s.owner.Space) {
		if g := tk.store.groups[s.group]; g.rejected.Before(s.token.Epoch) {
			g.rejected = s.token.Epoch
		}
		return
	}
	if known.Terms == 0 || known.Before(s.token.Epoch) || known.Token == s.token && !known.Ended || tk.peers.members.Lacks(known.Owner, known.Terms) {
		tk.agent.Missed(s.group, s.owner.Number)
	}
}

// A copy follows a new owner only once the last one or the host has confirmed its token. That comes on
// another link than the new owner's definition, and may come second. So a structure message begins by
// naming the tokens that it depends on, and waits a moment for them to be confirmed.

// confirmPatience covers a few losses. A definition whose token has not been confirmed by then is turned
// down, and asked for again if it is confirmed later.
const confirmPatience = 400 * time.Millisecond

// dependency is a token, of a group that has changed hands, under which a message defines something.
type dependency struct {
	group Entity
	epoch authority.Epoch
}

// dependOn notes the token of a group that is being written.
func (r *definitionCoder) dependOn(g *group) {
	next := dependency{g.name, g.Epoch}
	if n := len(r.dependencies); g.Epoch != (authority.Epoch{}) && !g.draft() && (n == 0 || r.dependencies[n-1] != next) {
		r.dependencies = append(r.dependencies, next)
	}
}

// finish returns the message that has been written, with its dependencies first.
func (r *definitionCoder) finish(written *wire.BitWriter) []byte {
	bits, message := written.Len(), written.Finish()
	binary.LittleEndian.PutUint16(message[4:], binary.LittleEndian.Uint16(message[4:])|r.flags)
	if len(r.dependencies) == 0 {
		return message
	}
	var out wire.BitWriter
	out.Append(message, structureHeader*8)
	out.Uint(opDepends, 0)
	out.Uint(len(r.dependencies), 0)
	for _, d := range r.dependencies {
		tokenwire.WriteName(&out, d.group)
		tokenwire.WriteEpoch(&out, d.epoch)
	}
	out.Append(message[structureHeader:], bits-structureHeader*8)
	return out.Finish()
}

// readDependencies reports whether any of them has yet to be confirmed.
func (tk *tokens) readDependencies(l *link, in *wire.BitReader) (lacking bool) {
	for n := in.Uint(0); n > 0 && !in.Failed(); n-- {
		known := tk.store.ownership(tokenwire.ReadName[Entity](in))
		lacking = known.Before(tokenwire.ReadEpoch(in)) && !tk.peers.members.Trusts(known, l.Space) || lacking
	}
	return lacking
}

// awaitsConfirmation reports whether a peer's next structure message is to wait.
func (tk *tokens) awaitsConfirmation(l *link, message []byte) bool {
	if len(message) <= structureHeader || binary.LittleEndian.Uint16(message[4:]) == 0 {
		return false
	}
	in := wire.ReadBits(message[structureHeader:])
	return in.Uint(0) == opDepends && tk.readDependencies(l, &in)
}
