package handoff

import (
	"github.com/tandem/tandem/handoff/internal/arbiter"
	"github.com/tandem/tandem/internal/custody"
)

// When a match splits, each half awards the orphans under eras of its own, and a peer may hear from
// both before it has settled in one. So it follows no owner that its view cannot account for, and
// asks again for what it has turned down once its view can.

// Premature implements custody.Agent. Only a present member is given a token, though one that
// is away may keep what we know it to have had.
func (a agent) Premature(t custody.Token, known custody.Title) bool {
	m := a.member(t.Owner.Peer)
	switch {
	case m == nil || t.Epoch == custody.Epoch{}:
		return false
	case m.Standing == Present:
		return t.Owner.Stint > m.Stint
	}
	return t.Owner.Stint >= m.Stint || known.Terms != 0 && t.Era > known.Era
}

// Missed implements custody.Agent.
func (a agent) Missed(g custody.Name, owner int) {
	a.post(owner, note{kind: kindMissed, group: g, title: custody.Title{Token: a.keeper.Title(g).Token}})
}

// repeat defines one of our groups again, for a peer that knows a rival token. If that is from
// another half, and no older than ours, the peer will take nothing less than a later era.
func (b *Broker) repeat(g custody.Name, rival custody.Token) {
	const maxEra = 1 << 29 // leaves room to rise
	switch title := b.keeper.Title(g); {
	case title.Role != custody.Owner || title.Terms == 0:
	case rival.Before(title.Epoch) || rival.Epoch == title.Epoch && (rival.Owner == title.Owner || rival.Owner == custody.Holder{}):
		b.keeper.Renew(g, title.Token)
	case rival.Era < maxEra && b.void(rival.Owner, title.Terms):
		b.withdraw(g, arbiter.Contested)
		b.keeper.Renew(g, custody.Token{Epoch: custody.Epoch{Era: rival.Era + 1}, Owner: title.Owner, First: b.world.Tick()})
	}
}
