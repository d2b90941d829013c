package handoff

import (
	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica"
)

// agent is the broker as its world calls it. It implements replica.Agent, which documents the methods.
type agent struct{ *Broker }

func (a agent) Begin() {
	clear(a.awarded)
	a.askForRecovery()
	a.custody.ReadNotes(a.takeNote)
	a.reviewEarly()
	a.expireRequests()
	a.told, a.news = a.news, a.told[:0]
}

func (a agent) Flush() {
	if a.leaving {
		a.giveAll()
	} else {
		a.sweep()
	}
	a.keepPromises()
}

func (a agent) Changed(g replica.Entity, was authority.Ownership) {
	ownership := a.custody.Ownership(g)
	if ownership.Role != authority.Owner {
		delete(a.ownGroups, g)
	}
	if req := a.requests[g]; req != nil {
		a.reviewRequest(g, req, ownership)
	}
	delete(a.stale, g)
	if ownership.Role == authority.Stale {
		a.stale[g] = a.newStaleCopy(ownership)
	}
	switch {
	case was.Role == authority.Unknown || ownership.Role == authority.Unknown:
	case ownership.Role == authority.Copy:
		a.notify(g, transferred(ownership.Token, ownership.Owner.Peer))
	case ownership.Epoch != was.Epoch && ownership.Giver != (authority.Holder{}):
		a.notify(g, Notice{State: Transferring, From: ownership.Giver.Peer, To: ownership.Owner.Peer, Tick: ownership.First})
	}
}

func (a agent) Missed(g replica.Entity, owner int) {
	a.post(owner, note{kind: kindMissed, group: g, ownership: authority.Ownership{Token: a.custody.Ownership(g).Token}})
}

// takeNote acts on a note. See replica.Custody.ReadNotes for its results.
func (b *Broker) takeNote(from int, data []byte) (ok bool, forgery string) {
	n, ok := decode(data)
	switch {
	case !ok:
		return false, ""
	case n.kind == kindGrant && n.ownership.Giver.Peer != from:
		return false, "a grant in another's name"
	case (n.kind == kindGive || n.kind == kindGrant) && b.isEarly(from, &n):
		b.early.add(earlyNote{n, from, len(data), b.custody.Now()})
		return true, ""
	}
	switch n.kind {
	case kindGive:
		b.takeGive(from, n)
	case kindRequest:
		b.requested(from, n)
	case kindRefusal:
		ok = b.refused(from, n)
	case kindGrant:
		ok = b.granted(n)
	case kindStale:
		b.openRecovery(from, n.group)
	case kindQuestion:
		b.report(from, n)
	case kindAnswer:
		b.takeAnswer(from, n)
	case kindVerdict:
		b.followVerdict(from, n)
	case kindDoubt:
		b.doubted(from, n.group)
	case kindHidden:
		b.hidden(from, n)
	case kindMissed:
		b.repeat(n.group, n.ownership.Token)
	case kindAward:
		ok = b.adopt(from, n)
	}
	return ok, ""
}
