package handoff

import (
	"slices"
	"time"

	"github.com/tandem/tandem/handoff/internal/arbiter"
	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/sync/replica"
)

const (
	// decideWithin is how long an owner's game has to answer a request, and a taker an offer.
	decideWithin = 2 * time.Second
	// askPatience adds a slow round trip to that.
	askPatience = decideWithin + time.Second
	// shunFor keeps a lasting contact from asking again with every refusal.
	shunFor = 250 * time.Millisecond
)

// ask is our open request for a group.
type ask struct {
	owner   custody.Holder
	epoch   custody.Epoch
	since   time.Duration
	members []custody.Name // to tell of, should they vanish
	push    int
	lock    bool // once it is ours
}

// Request asks for entities. They can be written at once, and what the game does with them stands
// if they are granted. Transferred or Aborted follows. Asking for one that is ours thaws it.
func (b *Broker) Request(entities ...replica.Entity) error {
	if b.standing(b.self.Peer) == Watching {
		return ErrSpectator
	}
	for _, e := range entities {
		if _, _, err := b.movable(e); err != nil {
			return err
		}
	}
	for _, e := range entities {
		g, title, _ := b.movable(e)
		switch title.Role {
		case custody.Owner:
			b.keeper.Mark(g, custody.Marks{Locked: title.Locked})
			b.tenure(g).released = false
		case custody.Unknown: // it has been despawned, and is still being drawn
			b.notifyOf(e, Notice{State: Aborted, From: title.Owner.Peer, To: b.self.Peer, Reason: ReasonGone})
		default:
			b.request(g, title, 0)
		}
	}
	return nil
}

func (b *Broker) request(g custody.Name, title custody.Title, push int) {
	if a := b.asks[g]; a != nil {
		b.keeper.Claim(g, b.self, true)
		return
	}
	a := b.newAsk(g, title, push)
	why := arbiter.Claim{Epoch: title.Epoch, Push: push}.Consider(title, arbiter.Holding{})
	if _, ok := b.taker(title.Owner.Peer); why == 0 && (!ok || b.keeper.Full() || b.standing(b.self.Peer) != Present || b.void(title.Owner, title.Terms)) {
		why = arbiter.Unavailable
	}
	if why == 0 && !b.send(g, a, false) {
		why = arbiter.Unavailable
	}
	if why != 0 {
		b.abort(g, a, why)
		return
	}
	b.keeper.Claim(g, b.self, true)
}

func (b *Broker) newAsk(g custody.Name, title custody.Title, push int) *ask {
	a := &ask{owner: title.Owner, epoch: title.Epoch, since: b.keeper.Now(), members: slices.Collect(b.keeper.Members(g)), push: push}
	b.asks[g] = a
	b.notify(g, Notice{State: Requested, From: a.owner.Peer, To: b.self.Peer})
	return a
}

// send posts a request.
func (b *Broker) send(g custody.Name, a *ask, invited bool) bool {
	n := note{kind: kindRequest, group: g, number: a.push, flag: invited}
	n.title.Epoch, n.title.Owner = a.epoch, b.self
	// If the token names us, the grant is on its way already.
	return a.owner.Space == b.self.Space || b.post(a.owner.Peer, n)
}

// offered takes an owner up on its offer. We may not have seen the group before.
func (b *Broker) offered(from int, n note) {
	known := b.keeper.Title(n.group)
	if n.title.Owner.Peer != from || n.title.Before(known.Epoch) || known.Role == custody.Owner || len(b.asks) >= replica.MaxEntities {
		return
	}
	if b.leaving || b.keeper.Full() || b.keeper.Burdened() && !n.flag {
		return // the owner keeps it, and its game is told so
	}
	b.keeper.Learn(n.group, n.title.Token)
	a := b.asks[n.group]
	if a == nil {
		a = b.newAsk(n.group, n.title, 0)
	}
	// The game of an owner that is leaving has stopped, so there is nothing for a draft to keep up with.
	if b.send(n.group, a, true) && !n.flag {
		b.keeper.Claim(n.group, b.self, false)
	}
}

func (b *Broker) refused(from int, n note) bool {
	why := arbiter.Refusal(min(n.number, 0xff))
	if a := b.asks[n.group]; why.Valid() && a != nil && a.owner.Peer == from && a.epoch == n.title.Epoch {
		b.abort(n.group, a, why)
		b.keeper.Abandon(n.group)
	}
	return why.Valid()
}

// granted takes a token, even one that we have given up on: nobody else has it.
func (b *Broker) granted(from int, n note) bool {
	t, known := n.title.Token, b.keeper.Title(n.group)
	switch {
	case t.Giver.Peer != from:
		b.keeper.Blame(from, "a grant in another's name")
		return false
	case t.Owner.Space != b.self.Space || t.Handoffs == 0 || n.title.Terms == 0:
		return false
	case b.void(t.Giver, n.title.Terms) || b.void(t.Owner, n.title.Terms): // the host will award it
		return true
	case t.Before(known.Epoch) || t.Epoch == known.Epoch && (known.Role == custody.Owner || known.Ended):
		return true
	}
	return b.assume(n)
}

func (b *Broker) assume(n note) bool {
	g, t, a := n.group, n.title.Token, b.asks[n.group]
	if !b.keeper.Assume(g, t, n.tick, n.snapshot, n.controllers) {
		return false
	}
	delete(b.asks, g)
	delete(b.strays, g)
	if _, round := arbiter.Unpack(n.title.Terms); round < b.closed {
		b.keeper.Expire(g)
		return true
	}
	if a != nil {
		b.tenure(g).push = a.push
	}
	if b.leaving { // our game never had it
		b.tenure(g).released = !n.title.Frozen
	}
	b.keeper.Mark(g, custody.Marks{Locked: a != nil && a.lock, Frozen: n.title.Frozen})
	b.notify(g, Notice{State: Transferred, From: t.Giver.Peer, To: b.self.Peer, Tick: t.First}.by(t))
	return true
}

// reviewAsk gives up on a request that events have overtaken. The world has dropped the draft.
func (b *Broker) reviewAsk(g custody.Name, a *ask, title custody.Title) {
	switch {
	case title.Role == custody.Unknown:
		b.abort(g, a, arbiter.Gone)
	case title.Epoch != a.epoch && title.Owner.Space != b.self.Space:
		b.abort(g, a, arbiter.Contested)
	}
}

func (b *Broker) expireAsks() {
	now := b.keeper.Now()
	for g, a := range inOrder(b.asks) {
		switch terms := b.keeper.Title(g).Terms; {
		case b.void(a.owner, terms) || b.standing(b.self.Peer) != Present:
			b.abort(g, a, arbiter.Unavailable)
		case now-a.since > askPatience:
			b.abort(g, a, arbiter.Unanswered)
		default:
			continue
		}
		b.keeper.Abandon(g)
	}
}

func (b *Broker) abort(g custody.Name, a *ask, why arbiter.Refusal) {
	if delete(b.asks, g); a.push > 0 {
		b.shunned[g] = b.keeper.Now() + shunFor
	}
	for _, e := range a.members {
		b.notifyOf(replica.Entity(e), Notice{State: Aborted, From: a.owner.Peer, To: b.self.Peer, Reason: reasons[why]})
	}
}
