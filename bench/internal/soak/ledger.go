package soak

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/sync/replica"
)

// ledger is what all the players have done with tokens, and seen of them.
type ledger struct {
	groups  map[replica.Entity]*group // by the root
	roots   []replica.Entity
	writers map[moment][]observer
	events  uint32 // so far
	fashion int
}

type group struct {
	terms     handoff.Terms
	settings  replica.Settings
	round     int
	despawned bool
	denied    []int // peers, at any time
	seenBy    map[*player]bool
	// last is how each token's owner has left the members. Two halves of a match may use one epoch.
	last map[reign]map[replica.Entity]cargo
}

type reign struct {
	authority.Epoch
	space uint32
}

type moment struct {
	entity replica.Entity
	tick   int
}

// observer is a player that has accepted a writer, in one of its incarnations.
type observer struct {
	*player
	incarnation int
	view        int // the number of the one that it had before
	stamp
}

// sight is what one player last saw of an entity.
type sight struct {
	stamp
	tick        int
	incarnation int // the player's own, when it first saw the generation
	view        int
	away        bool // the player was, when it first saw the tick
	visible     bool
	owned       authority.Token
	emitted     int32 // the number of the last event
	missed      int   // since that
	events      map[uint32]bool
}

func (l *ledger) found(root replica.Entity, g *group) {
	if l.groups == nil {
		l.groups, l.writers = map[replica.Entity]*group{}, map[moment][]observer{}
	}
	g.seenBy, g.last = map[*player]bool{}, map[reign]map[replica.Entity]cargo{}
	l.groups[root], l.roots = g, append(l.roots, root)
}

// watch checks what has reached a player, before its game changes anything.
func (r *run) watch(p *player, known []replica.Entity) {
	w := p.World()
	for _, c := range w.Changes() {
		if s := p.sights[c.Entity]; s != nil && c.Kind == replica.Spawned {
			s.visible, s.events = false, map[uint32]bool{} // it gets the ring anew
		}
		if c.Kind == replica.Despawned {
			p.hasLost[c.Entity] = true
		}
	}
	for _, e := range known {
		if p.sights[e] == nil {
			p.sights[e] = &sight{events: map[uint32]bool{}}
		}
	}
	for _, event := range w.Events() {
		r.failOver(p, event.Entity, p.hearEvent(event))
	}
	for _, e := range known {
		r.failOver(p, e, r.inspect(p, e))
	}
	if stats := w.Stats(); stats.Malformed+stats.Unauthorised > 0 {
		r.fail(p, fmt.Errorf("of what honest peers sent, %d were taken for malformed and %d for unauthorised", stats.Malformed, stats.Unauthorised))
	}
}

func (r *run) failOver(p *player, e replica.Entity, err error) {
	if err != nil {
		r.fail(p, fmt.Errorf("entity %x: %w; its ownership is %+v", e, err, p.ownership(e)))
	}
}

// steady reports whether an entity has been in sight with no owner lost. Events go with a lost owner.
func (s *sight) steady(ownership authority.Ownership) bool {
	return s.visible && int(s.Era) == ownership.Generation
}

// lastEvent is the number of the last event that a player has had. A leaving owner's may come before their entity.
func (p *player) lastEvent(e replica.Entity) int32 { return max(p.sights[e].emitted, p.heardAhead[e]) }

func (p *player) hearEvent(event replica.Event) error {
	s, ownership := p.sights[event.Entity], p.ownership(event.Entity)
	id, number := binary.BigEndian.Uint32(event.Data), int32(binary.BigEndian.Uint32(event.Data[4:]))
	if _, known := p.World().Info(event.Entity); !known || s == nil || !s.visible {
		p.heardAhead[event.Entity] = number
	}
	if s == nil || p.ended(event.Entity) {
		return nil
	}
	if s.events[id] {
		return fmt.Errorf("event %d has come twice", number)
	}
	s.events[id] = true
	s.missed += event.Missed
	if number == 0 {
		return nil
	}
	if s.steady(ownership) && (number <= s.emitted || int(number-p.lastEvent(event.Entity)-1) > s.missed) {
		return fmt.Errorf("event %d follows %d, with %d missed", number, s.emitted, s.missed)
	}
	s.emitted, s.missed = number, 0
	return nil
}

func (r *run) inspect(p *player, e replica.Entity) error {
	w, s, ownership := p.World(), p.sights[e], p.ownership(e)
	info, _ := w.Info(e)
	if parent, ok := w.Info(info.Parent); info.Parent != 0 && (!ok || parent.Owner != info.Owner) {
		return fmt.Errorf("it is peer %d's, and its parent is %+v", info.Owner, parent)
	}
	r.ledger.groups[p.root(e)].seenBy[p] = true
	if status, _ := p.Owners().Status(e); status.Writable && ownership.Role != authority.Owner {
		s.visible = s.steady(ownership)
		return nil // the draft hides the copy
	}
	t, _ := tokens.Get(w, e)
	if s.steady(ownership) && int(t.Cargo.Emitted-p.lastEvent(e)) > s.missed {
		return fmt.Errorf("it has had %d events of %d", s.emitted, t.Cargo.Emitted)
	}
	if ownership.Role == authority.Owner {
		return r.checkDelivery(p, e, ownership)
	}
	if ownership.Role == authority.Copy && int(t.Cargo.Denied)-1 == p.Peer() {
		return fmt.Errorf("it is hidden, and yet was sent: %+v", t)
	}
	unstamped := t.Stamp.Writer == drafter || int(t.Stamp.Era) != ownership.Generation
	movedOn := t.Stamp.Writer == drafter && ownership.Role == authority.Stale && len(r.farewells) > 0
	if movedOn || unstamped && r.hasQuit(ownership.Owner.Space, ownership.Giver.Space) {
		return nil // it was granted or awarded after its game had left, and so was never stamped
	}
	return r.accept(p, e, t, info.Tick)
}

// checkDelivery compares what a taker has just got with what its giver last had.
func (r *run) checkDelivery(p *player, e replica.Entity, ownership authority.Ownership) error {
	if p.sights[e].owned == ownership.Token || ownership.Giver == (authority.Holder{}) {
		return nil
	}
	root, got := p.root(e), map[replica.Entity]cargo{}
	for member, t := range tokens.All(p.World()) {
		if p.root(member) == root && !p.ended(member) {
			got[member] = t.Cargo
		}
	}
	before := authority.Epoch{Generation: ownership.Generation, Handoffs: ownership.Handoffs - 1}
	given := r.ledger.groups[root].last[reign{before, ownership.Giver.Space}]
	passedOn := given == nil && r.hasQuit(ownership.Giver.Space)
	if !passedOn && !maps.Equal(got, given) {
		return fmt.Errorf("the giver had %+v, and the taker has %+v", given, got)
	}
	return nil
}

// record notes what a player's game has written.
func (r *run) record(p *player) {
	written := map[replica.Entity]map[replica.Entity]cargo{}
	for e, t := range tokens.All(p.World()) {
		ownership, root := p.ownership(e), p.root(e)
		if ownership.Role != authority.Owner || p.ended(e) {
			continue
		}
		if written[root] == nil {
			written[root] = map[replica.Entity]cargo{}
			r.ledger.groups[root].last[reign{ownership.Epoch, ownership.Owner.Space}] = written[root]
			r.ledger.groups[root].seenBy[p] = true
		}
		if p.sights[e] == nil {
			p.sights[e] = &sight{events: map[uint32]bool{}}
		}
		written[root][e], p.sights[e].owned, p.sights[e].emitted = t.Cargo, ownership.Token, t.Cargo.Emitted
		r.failOver(p, e, r.accept(p, e, t, p.World().Tick()))
	}
}

// accept checks a value against those that its player has had, and the others for the same tick.
func (r *run) accept(p *player, e replica.Entity, t token, tick int) error {
	s, self := p.sights[e], p.member(p)
	was := *s
	if s.visible && s.Era != t.Stamp.Era {
		delete(p.heardAhead, e) // a successor may use the numbers again
	}
	if !s.visible || s.Era != t.Stamp.Era {
		s.emitted = t.Cargo.Emitted
	}
	if s.tick == 0 || s.Era != t.Stamp.Era {
		s.incarnation = self.Incarnation
	}
	if s.tick != tick {
		s.view, s.away = p.view, self.Standing == handoff.Away
	}
	s.stamp, s.tick, s.visible = t.Stamp, tick, true
	// One that was shut out has counted on under a generation that is over.
	// It may hear from the new owner before it learns of that, and no award has waited for it while it was away.
	returned := func() bool {
		then := observer{p, was.incarnation, was.view, was.stamp}
		return was.Era < s.Era && (was.away || !then.stays(p, r.players[s.Writer]) || then.lags(s.Era))
	}
	switch {
	case t.Stamp.Writer == drafter:
		return fmt.Errorf("a draft has been accepted: %+v", t)
	case s.epoch().Before(was.epoch()):
		return fmt.Errorf("an old owner's values %+v have replaced %+v", s.stamp, was.stamp)
	case tick < was.tick && !returned():
		return fmt.Errorf("tick %d of %+v has replaced tick %d of %+v", tick, s.stamp, was.tick, was.stamp)
	case tick == was.tick && s.stamp == was.stamp:
		return nil
	}
	now, at := observer{p, self.Incarnation, p.view, s.stamp}, moment{e, tick}
	if self.Standing == handoff.Away {
		return nil // no award has waited for it, so it may still follow an owner that was shut out with it
	}
	for _, other := range r.ledger.writers[at] {
		if generation := max(other.Era, now.Era); other.Writer == now.Writer || other.lags(generation) || now.lags(generation) {
			continue
		}
		successor := r.players[now.Writer]
		if now.epoch().Before(other.epoch()) {
			successor = r.players[other.Writer]
		}
		if other.stays(p, successor) && now.stays(other.player, successor) && !other.parted(successor) && !now.parted(successor) {
			return fmt.Errorf("player %d wrote tick %d, but for player %d it was player %d", now.Writer, tick, other.name, other.Writer)
		}
	}
	r.ledger.writers[at] = append(r.ledger.writers[at], now)
	return nil
}

// lags reports whether an observer is a spectator that had yet to hear of the barrier before a generation.
// No barrier waits for spectators, so until then one believes an owner that has been shut out.
func (w observer) lags(generation int32) bool { return w.options.Spectate && w.view < int(generation) }

// stays reports whether, for all that some players know, the match has not gone on without an observer.
func (w observer) stays(judges ...*player) bool {
	return !slices.ContainsFunc(judges, func(p *player) bool {
		m := p.member(w.player)
		return m.Space == 0 || m.Incarnation != w.incarnation || m.Standing == handoff.Away
	})
}

// parted reports whether a spectator has gone with a half of the match that q is not in. Both halves
// keep it until it times out, and unlike a player it is never marked as away.
func (p *player) parted(q *player) bool {
	return p.options.Spectate && p.lineage() != q.lineage()
}

// member returns q as p's view has it, if it does.
func (p *player) member(q *player) handoff.Member {
	members := p.Owners().View().Members
	if i := slices.IndexFunc(members, func(m handoff.Member) bool { return m.Space == q.space }); i >= 0 {
		return members[i]
	}
	return handoff.Member{}
}
