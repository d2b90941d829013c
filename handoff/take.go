package handoff

import (
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica"
)

const (
	// decideWithin is how long an owner's game has to answer a request, and a taker a give.
	decideWithin = 2 * time.Second
	// requestTimeout adds a slow round trip to that.
	requestTimeout = decideWithin + time.Second
	// backoffFor keeps a lasting touch from asking again with every refusal.
	backoffFor = 250 * time.Millisecond
)

// openRequest is our open request for a group.
type openRequest struct {
	owner   authority.Holder
	epoch   authority.Epoch
	since   time.Duration
	members []replica.Entity // to tell of, should they vanish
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
		g, ownership, _ := b.movable(e)
		switch ownership.Role {
		case authority.Owner:
			b.custody.Mark(g, authority.Marks{Locked: ownership.Locked})
			b.ownGroup(g).released = false
		case authority.Unknown: // it has been despawned, and is still being drawn
			b.notifyOf(e, Notice{State: Aborted, From: ownership.Owner.Peer, To: b.self.Peer, Reason: ReasonGone})
		default:
			b.request(g, ownership, 0)
		}
	}
	return nil
}

func (b *Broker) request(g replica.Entity, ownership authority.Ownership, push int) {
	if req := b.requests[g]; req != nil {
		b.custody.Claim(g, b.self, true)
		return
	}
	req := b.newRequest(g, ownership, push)
	why := authority.Claim{Epoch: ownership.Epoch, Push: push}.Consider(ownership, authority.Holding{})
	if _, ok := b.taker(ownership.Owner.Peer); why == 0 && (!ok || b.custody.Full(false) || b.standing(b.self.Peer) != Present || b.members.Void(ownership.Owner, ownership.Terms)) {
		why = authority.Unavailable
	}
	if why == 0 && !b.send(g, req, false) {
		why = authority.Unavailable
	}
	if why != 0 {
		b.abort(g, req, why)
		return
	}
	b.custody.Claim(g, b.self, true)
}

func (b *Broker) newRequest(g replica.Entity, ownership authority.Ownership, push int) *openRequest {
	req := &openRequest{owner: ownership.Owner, epoch: ownership.Epoch, since: b.custody.Now(), members: slices.Collect(b.custody.Members(g)), push: push}
	b.requests[g] = req
	b.notify(g, Notice{State: Requested, From: req.owner.Peer, To: b.self.Peer})
	return req
}

// send posts a request.
func (b *Broker) send(g replica.Entity, req *openRequest, invited bool) bool {
	n := note{kind: kindRequest, group: g, number: req.push, flag: invited}
	n.ownership.Epoch, n.ownership.Owner = req.epoch, b.self
	// If the token names us, the grant is on its way already.
	return req.owner.Space == b.self.Space || b.post(req.owner.Peer, n)
}

// takeGive asks for a group that its owner would give us. We may not have seen the group before.
func (b *Broker) takeGive(from int, n note) {
	known := b.custody.Ownership(n.group)
	if n.ownership.Owner.Peer != from || n.ownership.Before(known.Epoch) || known.Role == authority.Owner || len(b.requests) >= replica.MaxEntities {
		return
	}
	if b.leaving || b.arriving || b.custody.Full(!n.flag) {
		return // the owner keeps it, and its game is told so
	}
	b.custody.Learn(n.group, n.ownership.Token)
	req := b.requests[n.group]
	if req == nil {
		req = b.newRequest(n.group, n.ownership, 0)
	}
	// The game of an owner that is leaving has stopped, so there is nothing for a draft to keep up with.
	if b.send(n.group, req, true) && !n.flag {
		b.custody.Claim(n.group, b.self, false)
	}
}

func (b *Broker) refused(from int, n note) bool {
	why := authority.Refusal(min(n.number, 0xff))
	if req := b.requests[n.group]; why.Valid() && req != nil && req.owner.Peer == from && req.epoch == n.ownership.Epoch {
		b.abort(n.group, req, why)
		b.custody.Abandon(n.group)
	}
	return why.Valid()
}

// granted takes a token, even one that we have given up on: nobody else has it.
func (b *Broker) granted(n note) bool {
	t, known := n.ownership.Token, b.custody.Ownership(n.group)
	switch {
	case t.Owner.Space != b.self.Space || t.Handoffs == 0 || n.ownership.Terms == 0:
		return false
	case b.members.Void(t.Giver, n.ownership.Terms) || b.members.Void(t.Owner, n.ownership.Terms): // the host will award it
		return true
	case b.isLeftBehind(n.ownership):
		return true
	case t.Before(known.Epoch) || t.Epoch == known.Epoch && (known.Role == authority.Owner || known.Ended):
		return true
	}
	return b.assume(n)
}

// isLeftBehind reports whether a grant was made in the lineage that we have just left, and is void in this one.
// We ask for nothing while we are arriving, so it cannot have been made here.
func (b *Broker) isLeftBehind(grant authority.Ownership) bool {
	return b.arriving && b.members.Carry(grant.Owner, grant.Terms) != grant.Owner
}

func (b *Broker) assume(n note) bool {
	g, t, req := n.group, n.ownership.Token, b.requests[n.group]
	if !b.custody.Assume(g, t, n.tick, n.snapshot, n.controllers) {
		return false
	}
	delete(b.requests, g)
	delete(b.stale, g)
	if n.ownership.Terms.Match() < b.closed {
		b.custody.Remove(g, true)
		return true
	}
	if req != nil {
		b.ownGroup(g).push = req.push
	}
	if b.leaving { // our game never had it
		b.ownGroup(g).released = !n.ownership.Frozen
	}
	b.custody.Mark(g, authority.Marks{Locked: req != nil && req.lock, Frozen: n.ownership.Frozen})
	b.notify(g, transferred(t, b.self.Peer))
	return true
}

// reviewRequest gives up on a request that events have overtaken. The world has dropped the draft.
func (b *Broker) reviewRequest(g replica.Entity, req *openRequest, ownership authority.Ownership) {
	switch {
	case ownership.Role == authority.Unknown:
		b.abort(g, req, authority.Gone)
	case ownership.Epoch != req.epoch && ownership.Owner.Space != b.self.Space:
		b.abort(g, req, authority.Contested)
	}
}

func (b *Broker) expireRequests() {
	now := b.custody.Now()
	for g, req := range inOrder(b.requests) {
		switch terms := b.custody.Ownership(g).Terms; {
		case b.members.Void(req.owner, terms) || b.standing(b.self.Peer) != Present:
			b.abort(g, req, authority.Unavailable)
		case now-req.since > requestTimeout:
			b.abort(g, req, authority.Unanswered)
		default:
			continue
		}
		b.custody.Abandon(g)
	}
}

func (b *Broker) abort(g replica.Entity, req *openRequest, why authority.Refusal) {
	delete(b.requests, g)
	if req.push > 0 {
		b.backoff[g] = b.custody.Now() + backoffFor
	}
	for _, e := range req.members {
		b.notifyOf(e, Notice{State: Aborted, From: req.owner.Peer, To: b.self.Peer, Reason: reasons[why]})
	}
}
