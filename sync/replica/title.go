package replica

import (
	"slices"

	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// maxRemembered is how many tokens of groups that have gone are kept, at least. They keep an old
// owner's late word from bringing one back.
const maxRemembered = 1 << 15

// dealings is what a World needs for groups that change hands.
type dealings struct {
	agent         custody.Agent
	inbox         []note
	recent, older map[Entity]custody.Title // of groups that have gone
	adrift        int
	finished      int // the matches that have, as far as we know
	lostAt        int // the newest tick that we heard from an owner before it was lost
	passing       []passing
	gliding       []*group
	thinned       []*group // a new owner's definitions of them are coming in
}

type passing struct {
	g     *group
	token custody.Token
}

// change is what an entity needs when it changes hands.
type change struct {
	draft *entity   // ours of it, while we claim it
	bids  []*stream // others'
	fade  fade

	inherited bool // it has become ours, and Steps has yet to catch it up
	stranded  bool // it is in World.stranded

	undone []undone
	edits  []edit

	mode  Mode
	guess *entity // our prediction of it
}

func (e *entity) changing() *change {
	if e.change == nil {
		e.change = &change{}
	}
	return e.change
}

// current is the version of an entity, which may be nil, that the game reads and writes.
func (e *entity) current() *entity {
	switch {
	case e == nil || e.change == nil:
	case e.draft != nil:
		return e.draft
	case e.guess != nil && !e.ours():
		e = e.guess
	}
	if e != nil && e.life != nil && e.life.absent {
		return nil
	}
	return e
}

func (w *World) title(name Entity) custody.Title {
	if g := w.groups[name]; g != nil {
		return g.Title
	}
	if title, ok := w.recent[name]; ok {
		return title
	}
	return w.older[name]
}

func (w *World) remember(name Entity, title custody.Title) {
	if w.recent == nil || len(w.recent) == maxRemembered {
		w.recent, w.older = map[Entity]custody.Title{}, w.recent
	}
	w.recent[name] = title
}

func (w *World) void(h custody.Holder, terms custody.Terms) bool {
	return terms != 0 && w.agent != nil && w.agent.Void(h, terms)
}

// takesPart reports whether a peer is present in the match just now.
func (w *World) takesPart(peer int) bool {
	return w.mailboxOf(peer) != nil && (w.agent == nil || w.agent.Present(peer))
}

func (w *World) stint(peer int) int {
	if w.agent == nil {
		return 0
	}
	return w.agent.Stint(peer)
}

func (w *World) report(name Entity, was custody.Title) {
	if w.agent != nil && w.title(name).Terms != 0 {
		w.agent.Changed(custody.Name(name), was)
	}
}

func (w *World) setRole(g *group, role custody.Role) {
	if g.Role == custody.Adrift {
		w.adrift--
	}
	if g.Role = role; role == custody.Adrift {
		w.adrift++
	}
}

// retire lets go of a group, if it has no members left.
func (w *World) retire(g *group, ended bool) {
	if len(g.members) > 0 || g.Role == custody.Unknown {
		return
	}
	was := g.Title
	w.abandon(g)
	w.setRole(g, custody.Unknown)
	delete(w.groups, g.name)
	if g.Ended = ended; g.Terms != 0 {
		w.remember(g.name, g.Title)
		w.report(g.name, was)
	}
}

// learn takes a token for a group, if it is newer. The old owner's stream still counts, for the
// ticks before the cutover, unless the token was taken from it.
func (w *World) learn(g *group, t custody.Token) {
	if !g.Before(t.Epoch) {
		return
	}
	was := g.Title
	if g.Role == custody.Owner {
		w.demote(g)
	}
	if t.Owner.Space != w.self.Space {
		w.abandon(g)
	}
	w.relink(g, w.link(t.Owner.Peer), g.drawnAt())
	w.setRole(g, custody.Adrift)
	g.Token, g.Marks = t, custody.Marks{}
	for _, e := range g.members {
		if t.Epoch != was.Next() {
			e.detach()
		}
		if e.shown.at(0).Tick < t.First {
			e.shown.dropFrom(t.First)
		}
		w.drawBids(e)
	}
	w.report(g.name, was)
	if !g.spurned.Before(t.Epoch) && t.Owner.Space != w.self.Space {
		w.agent.Missed(custody.Name(g.name), t.Owner.Peer)
	}
}

// castAdrift cuts a group off from an owner that is lost.
func (w *World) castAdrift(g *group) {
	was := g.Title
	if g.Role == custody.Owner {
		w.demote(g)
	}
	if g.link != nil {
		w.lostAt = max(w.lostAt, g.link.tick)
	}
	g.asOf = g.confirmed()
	w.relink(g, nil, g.drawnAt())
	w.setRole(g, custody.Adrift)
	for _, e := range g.members {
		e.detach()
		w.strand(e)
	}
	w.report(g.name, was)
}

// demote makes one of our groups a copy, to be drawn on from this tick.
func (w *World) demote(g *group) {
	for _, e := range g.members {
		e.shown.count = 0
		// Its last changes show how it was moving. Some ticks have none, since a frame may play two.
		for i := max(0, e.past.count-3); i < e.past.count; i++ {
			s := e.past.at(i)
			if i+1 < e.past.count && e.past.at(i+1).Tick-s.Tick > restAfter {
				e.shown.add(e.past.at(i+1).Tick-1, 0, s.Value) // it had been at rest
			} else {
				e.shown.add(s.Tick, 0, s.Value)
			}
		}
		e.shown.add(w.flushed, 0, e.value)
		e.tick, e.appeared, e.past.count = w.flushed, true, 0
		w.freeSlot(e, viewPassed)
	}
	g.cadence = w.interval
	w.relink(g, nil, float64(w.flushed))
	w.setRole(g, custody.Adrift)
}

// letGo follows the sending of a tick, which was the last for the groups that were passed on in it.
func (w *World) letGo() {
	for _, p := range w.passing {
		w.learn(p.g, p.token)
	}
	clear(w.passing)
	w.passing = w.passing[:0]
}

// maxBid is the most ticks of a claimant's draft that are kept. The cutover is at most a round trip back.
const maxBid = 64

// takeBid keeps a value of a claimant's draft. That is drawn only once the claimant has the token, and
// only from the token's first tick.
func (w *World) takeBid(s *stream, value codec.Sample) {
	e := w.byID[s.id]
	if e == nil || e.ours() || s.token.Before(e.group.Epoch) {
		return
	}
	if c := e.changing(); !slices.Contains(c.bids, s) {
		c.bids = append(c.bids, s)
	}
	if s.drafts.count == maxBid {
		s.drafts.dropOldest()
	}
	s.drafts.add(value.Tick, 0, value.Value)
	w.drawBids(e)
}

// drawBids shows the motion of the claimant that has won. Its other fields are guesses until the
// giver's last state has reached it, so they wait for its definition.
func (w *World) drawBids(e *entity) {
	g := e.group
	if e.change == nil || w.void(g.Owner, g.Terms) {
		return
	}
	for _, bid := range e.bids {
		if bid.token.Epoch != g.Epoch || bid.token.Owner != g.Owner {
			continue
		}
		for ; bid.drafts.count > 0; bid.drafts.dropOldest() {
			if s := bid.drafts.at(0); s.Tick >= g.First && bid.shape.components == e.shape.components {
				assign(&w.canvas[0], e.shown.at(max(0, e.shown.before(s.Tick))).Value)
				e.shape.CopyMotion(w.canvas[0], s.Value)
				w.show(e, codec.Sample{Tick: s.Tick, Value: w.canvas[0]})
			}
		}
	}
}
