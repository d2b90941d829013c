package handoff

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica"
)

// promise is how far one of our groups is on its way to a taker.
type promise uint8

const (
	none     promise = iota
	proposed         // by an election, or to return it to the host; a request overrides that
	given            // by the game, or because we are leaving
	pending          // the taker has asked, and our game has yet to answer
	granted          // it goes when this tick is sent
)

// ownGroup is what we keep of one of our groups.
type ownGroup struct {
	promise   promise
	taker     authority.Holder
	since     time.Duration
	push      int // the tick of the player's act that last moved it
	challenge authority.Challenge
	hosted    bool // we had it as the host, and are that no longer

	// These say where it goes if we leave.
	released  bool // the game has given it up, so it outlives us whatever its terms
	successor authority.Holder
}

func (b *Broker) ownGroup(g replica.Entity) *ownGroup {
	if b.ownGroups[g] == nil {
		b.ownGroups[g] = &ownGroup{}
	}
	return b.ownGroups[g]
}

func (b *Broker) promise(g replica.Entity, p promise, taker authority.Holder) {
	own := b.ownGroup(g)
	if own.promise == none {
		b.promised = append(b.promised, g)
		b.notify(g, Notice{State: Requested, From: b.self.Peer, To: taker.Peer})
	}
	own.promise = p
	own.taker = taker
	own.since = b.custody.Now()
}

// withdraw takes a promise back, if there is one.
func (b *Broker) withdraw(g replica.Entity, why authority.Refusal) {
	if own := b.ownGroups[g]; own != nil && own.promise != none {
		if own.promise >= pending {
			b.refuse(own.taker.Peer, g, b.custody.Ownership(g).Epoch, why)
		}
		own.promise = none
		own.released = own.released && b.leaving
		b.notify(g, Notice{State: Aborted, From: b.self.Peer, To: own.taker.Peer, Reason: reasons[why]})
	}
}

func (b *Broker) refuse(peer int, g replica.Entity, epoch authority.Epoch, why authority.Refusal) {
	n := note{kind: kindRefusal, group: g, number: int(why)}
	n.ownership.Epoch = epoch
	b.post(peer, n) // failing that, its request times out
}

// Give hands entities of ours to a peer, whatever their policy, and unlocks them. We go on writing
// them until Transferring, about a round trip later.
func (b *Broker) Give(peer int, entities ...replica.Entity) error {
	taker, ok := b.holder(peer)
	if !ok && peer != b.self.Peer {
		return fmt.Errorf("%w peer %d: it is not in the match, or is a spectator", replica.ErrInvalid, peer)
	}
	for _, e := range entities {
		if _, _, err := b.owned(e); err != nil {
			return err
		}
	}
	for _, e := range entities {
		g, ownership, _ := b.owned(e)
		b.custody.Mark(g, authority.Marks{Frozen: ownership.Frozen})
		if peer != b.self.Peer {
			b.give(g, given, taker)
		}
	}
	return nil
}

// Release gives entities of ours to the host. What the host itself releases goes to the next host
// when it leaves.
func (b *Broker) Release(entities ...replica.Entity) error {
	if err := b.Give(b.view.Host, entities...); err != nil {
		return err
	}
	for _, e := range entities {
		g, _, _ := b.owned(e)
		b.ownGroup(g).released = true
	}
	return nil
}

func (b *Broker) give(g replica.Entity, p promise, taker authority.Holder) {
	if own := b.ownGroup(g); own.promise != none && own.taker == taker {
		if own.promise == pending {
			own.promise = granted
		}
		own.promise = max(own.promise, p)
		return
	}
	b.withdraw(g, authority.Contested)
	b.promise(g, p, taker)
	if !b.post(taker.Peer, note{kind: kindGive, group: g, ownership: b.custody.Ownership(g), flag: b.leaving}) {
		b.withdraw(g, authority.Unavailable)
	}
}

// Lock keeps an entity of ours from being taken, elected away or returned to the host, as while a
// player holds it. For one that we have requested, it takes effect with the grant.
func (b *Broker) Lock(e replica.Entity, locked bool) error {
	if req := b.requests[b.custody.GroupOf(e)]; req != nil {
		req.lock = locked
		return nil
	}
	g, ownership, err := b.owned(e)
	if err != nil {
		return err
	}
	b.custody.Mark(g, authority.Marks{Locked: locked, Frozen: ownership.Frozen})
	if locked {
		b.withdraw(g, authority.IsLocked)
	}
	return nil
}

// Grant answers a request under OnRequest. One that has had no answer in 2 s is refused.
func (b *Broker) Grant(e replica.Entity) error {
	g, _, err := b.owned(e)
	if own := b.ownGroups[g]; err == nil && own != nil && own.promise == pending {
		own.promise = granted
	}
	return err
}

// Refuse is the other answer. It also takes back a give, or a grant of this tick.
func (b *Broker) Refuse(e replica.Entity) error {
	g, _, err := b.owned(e)
	if err == nil {
		b.withdraw(g, authority.Declined)
	}
	return err
}

func (b *Broker) requested(from int, n note) {
	g := n.group
	ownership := b.custody.Ownership(n.group)
	taker := n.ownership.Owner
	claim := authority.Claim{Epoch: n.ownership.Epoch, Push: min(n.number, b.custody.Tick())}
	own := b.ownGroups[n.group]
	if own == nil {
		own = &ownGroup{}
	}
	mine := own.promise != none && own.taker == taker && ownership.Epoch == claim.Epoch
	why := claim.Consider(ownership, authority.Holding{
		Promised: own.promise > proposed || ownership.Role != authority.Owner, Controlled: b.custody.Controlled(g, -1), Push: b.protectedUntil(g),
	})
	switch holder, ok := b.holder(from); {
	case ownership.Owner == taker && ownership.Epoch == claim.Epoch.Next(), mine && own.promise >= pending: // it has asked twice
	case mine && own.promise == given && ok && holder == taker:
		own.promise = granted
	case b.leaving && ownership.Role == authority.Owner && b.outlivesUs(g) && !n.flag: // a grant follows, to it or to another
	case !ok || holder != taker || b.leaving:
		b.refuse(from, g, claim.Epoch, authority.Unavailable)
	case mine && n.flag && !b.keeps(g, ownership):
		own.promise = granted
	case n.flag: // the give has been taken back
		b.withdraw(g, authority.Contested)
		b.refuse(from, g, claim.Epoch, authority.Contested)
	case why != 0:
		b.refuse(from, g, claim.Epoch, why)
	default:
		b.withdraw(g, authority.Contested)
		if terms := ownership.Terms.Unpack(); terms.Policy == OnRequest {
			b.promise(g, pending, taker)
		} else {
			b.promise(g, granted, taker)
		}
	}
}

// keepPromises passes on what has been granted. The game has written this tick, and the taker
// writes the next.
func (b *Broker) keepPromises() {
	b.promised = slices.DeleteFunc(b.promised, func(g replica.Entity) bool {
		own := b.ownGroups[g]
		if own == nil || own.promise == none {
			return true
		}
		switch holder, _ := b.taker(own.taker.Peer); {
		case holder != own.taker:
			b.withdraw(g, authority.Unavailable)
		case b.custody.Now()-own.since > decideWithin:
			b.withdraw(g, authority.Unanswered)
		case own.promise == granted && b.pass(g, own.taker):
			own.promise = none
		}
		return own.promise == none
	})
}

func (b *Broker) pass(g replica.Entity, taker authority.Holder) bool {
	ownership := b.custody.Ownership(g)
	token := authority.Token{Epoch: ownership.Next(), Owner: taker, Giver: b.self, First: b.custody.Tick() + 1}
	ownership = authority.Ownership{Token: token, Terms: ownership.Terms, Marks: authority.Marks{Frozen: b.freezes(g)}}
	if !b.post(taker.Peer, note{kind: kindGrant, group: g, ownership: ownership, tick: b.custody.Newest(g), snapshot: b.custody.Snapshot(g)}) {
		return false
	}
	b.custody.Issue(g, token)
	return true
}

// repeat defines one of our groups again, for a peer that has turned it down and knows a rival token.
func (b *Broker) repeat(g replica.Entity, rival authority.Token) {
	ours := b.custody.Ownership(g)
	if token, ok := b.members.Outbid(ours, rival, b.custody.Tick()); ok {
		if token != ours.Token {
			b.withdraw(g, authority.Contested)
		}
		b.custody.Issue(g, token)
	}
}
