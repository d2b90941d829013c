package handoff

import (
	"slices"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica"
)

// View is who is in the room. All peers must be given the same views in the same order, though one
// may be behind another, and may skip some.
type View struct {
	// Number rises with each change.
	Number int
	// Match rises each time that a match of the room finishes, as p2p.Lobby.Match does.
	Match int
	// Lineage changes when the match splits, and tells its halves apart. Leave it 0 if yours cannot split.
	Lineage uint32
	// Host is the peer that awards orphans.
	Host    int
	Members []Member // ourselves among them
}

// Member is one peer of a View. One that joins later must have a higher Space.
type Member struct {
	_ struct{} // keeps literals keyed, so that fields can be added

	replica.Peer
	Standing Standing
	// Incarnation rises each time that the match goes on without it, which makes orphans of what it
	// owns under Adopt and Inherit.
	Incarnation int
}

// Standing is a member's part in ownership.
type Standing uint8

// The standings.
const (
	Present  Standing = iota // it can take entities, and is heard before an orphan is awarded
	Away                     // it is absent, or catching up
	Watching                 // it is a spectator
)

// SetView says who is in the room. It is for a caller with a transport of its own, after AddPeer,
// RemovePeer and SetHost. It keeps v. On a p2p.Room's broker it does nothing.
func (b *Broker) SetView(v View) {
	if !b.driven {
		b.setView(v)
	}
}

func (b *Broker) setView(v View) {
	if b.view.Members != nil && b.view.Host == b.self.Peer && v.Host != b.self.Peer {
		for g := range b.custody.Owned() {
			b.ownGroup(g).hosted = true
		}
	}
	moved := b.view.Members != nil && v.Lineage != b.view.Lineage
	b.view = v
	b.arriving = (b.arriving || moved) && b.standing(b.self.Peer) == Away
	members := authority.Membership{Newest: b.members.Newest, Matches: v.Match}
	for _, m := range v.Members {
		holder := authority.Holder{Peer: m.Number, Space: m.Space, Incarnation: m.Incarnation}
		members.Members = append(members.Members, authority.Member{Holder: holder, Present: m.Standing == Present, Watching: m.Standing == Watching})
		members.Newest = max(members.Newest, m.Space)
		if m.Space == b.self.Space {
			b.self.Incarnation = m.Incarnation
		}
	}
	b.members = members
	if moved {
		b.custody.Carry(members)
	}
	b.custody.SetMembers(members)
	clear(b.recoveries)
	for g, s := range b.stale {
		*s = *b.newStaleCopy(b.custody.Ownership(g))
	}
}

// View returns who is in the room, and so who can be given an entity. Its members must not be changed.
func (b *Broker) View() View { return b.view }

// Finish ends a match. It despawns all that we own, but for what another peer has spawned for the next
// match already. What is granted to us later is despawned too, if it was spawned before the view's Match.
// Call it after SetView has raised that. On a p2p.Room's broker it does nothing.
func (b *Broker) Finish() {
	if !b.driven {
		b.finish()
	}
}

func (b *Broker) finish() {
	b.closed = b.view.Match
	clear(b.requests)
	b.custody.Finish(b.closed)
	for g := range inOrder(b.stale) {
		if b.custody.Ownership(g).Terms.Match() < b.closed {
			b.custody.Remove(g, true)
		}
	}
}

func (b *Broker) standing(peer int) Standing {
	if i := slices.IndexFunc(b.view.Members, func(m Member) bool { return m.Number == peer }); i >= 0 {
		return b.view.Members[i].Standing
	}
	return Away
}

// holder returns a member that can take a token now.
func (b *Broker) holder(peer int) (authority.Holder, bool) {
	if m := b.members.Member(peer); m.Present {
		return m.Holder, true
	}
	return authority.Holder{}, false
}

// taker is holder, for a member that is not leaving.
func (b *Broker) taker(peer int) (authority.Holder, bool) {
	if b.custody.Leaving(peer) {
		return authority.Holder{}, false
	}
	return b.holder(peer)
}
