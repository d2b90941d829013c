package handoff

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/handoff/internal/arbiter"
	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/sync/replica"
)

// promise is how far one of our groups is on its way to a taker.
type promise uint8

const (
	none     promise = iota
	proposed         // by an election or a lapse; a request overrides that
	offered          // by the game
	pending          // the taker has asked, and our game has yet to answer
	granted          // it goes when this tick is sent
)

// tenure is what we keep of one of our groups.
type tenure struct {
	promise   promise
	taker     custody.Holder
	since     time.Duration
	push      int // the tick of the player's act that last moved it
	challenge authority.Challenge
	hosted    bool // we had it as the host, and are that no longer

	// These say where it goes if we leave.
	released bool // the game has given it up, so it outlives us whatever its terms
	heir     custody.Holder
}

func (b *Broker) tenure(g custody.Name) *tenure {
	if b.tenures[g] == nil {
		b.tenures[g] = &tenure{}
	}
	return b.tenures[g]
}

func (b *Broker) promise(g custody.Name, p promise, taker custody.Holder) {
	t := b.tenure(g)
	if t.promise == none {
		b.promised = append(b.promised, g)
		b.notify(g, Notice{State: Requested, From: b.self.Peer, To: taker.Peer})
	}
	t.promise, t.taker, t.since = p, taker, b.keeper.Now()
}

// withdraw takes a promise back, if there is one.
func (b *Broker) withdraw(g custody.Name, why arbiter.Refusal) {
	if t := b.tenures[g]; t != nil && t.promise != none {
		if t.promise >= pending {
			b.refuse(t.taker.Peer, g, b.keeper.Title(g).Epoch, why)
		}
		t.promise, t.released = none, t.released && b.leaving
		b.notify(g, Notice{State: Aborted, From: b.self.Peer, To: t.taker.Peer, Reason: reasons[why]})
	}
}

func (b *Broker) refuse(peer int, g custody.Name, epoch custody.Epoch, why arbiter.Refusal) {
	n := note{kind: kindRefusal, group: g, number: int(why)}
	n.title.Epoch = epoch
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
		g, title, _ := b.owned(e)
		if b.keeper.Mark(g, custody.Marks{Frozen: title.Frozen}); peer != b.self.Peer {
			b.offer(g, offered, taker)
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
		b.tenure(g).released = true
	}
	return nil
}

func (b *Broker) offer(g custody.Name, p promise, taker custody.Holder) {
	if t := b.tenure(g); t.promise != none && t.taker == taker {
		if t.promise == pending {
			t.promise = granted
		}
		t.promise = max(t.promise, p)
		return
	}
	b.withdraw(g, arbiter.Contested)
	if b.promise(g, p, taker); !b.post(taker.Peer, note{kind: kindOffer, group: g, title: b.keeper.Title(g), flag: b.leaving}) {
		b.withdraw(g, arbiter.Unavailable)
	}
}

// Lock keeps an entity of ours from being taken, elected away or returned to the host, as while a
// player holds it. For one that we have requested, it takes effect with the grant.
func (b *Broker) Lock(e replica.Entity, locked bool) error {
	if a := b.asks[b.keeper.GroupOf(custody.Name(e))]; a != nil {
		a.lock = locked
		return nil
	}
	g, title, err := b.owned(e)
	if err != nil {
		return err
	}
	if b.keeper.Mark(g, custody.Marks{Locked: locked, Frozen: title.Frozen}); locked {
		b.withdraw(g, arbiter.IsLocked)
	}
	return nil
}

// Grant answers a request under OnRequest. One that has had no answer in 2 s is refused.
func (b *Broker) Grant(e replica.Entity) error {
	g, _, err := b.owned(e)
	if t := b.tenures[g]; err == nil && t != nil && t.promise == pending {
		t.promise = granted
	}
	return err
}

// Refuse is the other answer. It also takes back an offer, or a grant of this tick.
func (b *Broker) Refuse(e replica.Entity) error {
	g, _, err := b.owned(e)
	if err == nil {
		b.withdraw(g, arbiter.Declined)
	}
	return err
}

func (b *Broker) requested(from int, n note) {
	g, title, taker := n.group, b.keeper.Title(n.group), n.title.Owner
	claim, t := arbiter.Claim{Epoch: n.title.Epoch, Push: min(n.number, b.world.Tick())}, b.tenures[n.group]
	if t == nil {
		t = &tenure{}
	}
	mine := t.promise != none && t.taker == taker && title.Epoch == claim.Epoch
	why := claim.Consider(title, arbiter.Holding{
		Promised: t.promise > proposed || title.Role != custody.Owner, Controlled: b.keeper.Controlled(g, -1), Push: b.guard(g),
	})
	switch holder, ok := b.holder(from); {
	case title.Owner == taker && title.Epoch == claim.Epoch.Next(), mine && t.promise >= pending: // it has asked twice
	case mine && t.promise == offered && ok && holder == taker:
		t.promise = granted
	case b.leaving && title.Role == custody.Owner && b.outlivesUs(g) && !n.flag: // a grant follows, to it or to another
	case !ok || holder != taker || b.leaving:
		b.refuse(from, g, claim.Epoch, arbiter.Unavailable)
	case mine && n.flag && !b.keeps(g, title):
		t.promise = granted
	case n.flag: // the offer has been taken back
		b.withdraw(g, arbiter.Contested)
		b.refuse(from, g, claim.Epoch, arbiter.Contested)
	case why != 0:
		b.refuse(from, g, claim.Epoch, why)
	default:
		b.withdraw(g, arbiter.Contested)
		if terms, _ := arbiter.Unpack(title.Terms); terms.Policy == OnRequest {
			b.promise(g, pending, taker)
		} else {
			b.promise(g, granted, taker)
		}
	}
}

// keepPromises passes on what has been granted. The game has written this tick, and the taker
// writes the next.
func (b *Broker) keepPromises() {
	b.promised = slices.DeleteFunc(b.promised, func(g custody.Name) bool {
		t := b.tenures[g]
		if t == nil || t.promise == none {
			return true
		}
		switch holder, _ := b.taker(t.taker.Peer); {
		case holder != t.taker:
			b.withdraw(g, arbiter.Unavailable)
		case b.keeper.Now()-t.since > decideWithin:
			b.withdraw(g, arbiter.Unanswered)
		case t.promise == granted && b.pass(g, t.taker):
			t.promise = none
		}
		return t.promise == none
	})
}

func (b *Broker) pass(g custody.Name, taker custody.Holder) bool {
	title := b.keeper.Title(g)
	token := custody.Token{Epoch: title.Next(), Owner: taker, Giver: b.self, First: b.world.Tick() + 1}
	title = custody.Title{Token: token, Terms: title.Terms, Marks: custody.Marks{Frozen: b.freezes(g)}}
	if !b.post(taker.Peer, note{kind: kindGrant, group: g, title: title, tick: b.keeper.Newest(g), snapshot: b.keeper.Snapshot(g)}) {
		return false
	}
	b.keeper.Pass(g, token)
	return true
}
