package handoff

import (
	"slices"

	"github.com/tandem/tandem/handoff/internal/arbiter"
	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/sync/replica"
)

// View is who is in the room. All peers must be given the same views in the same order, though one
// may be behind another, and may skip some.
type View struct {
	// Number rises with each change.
	Number int
	// Match rises each time that a match of the room finishes, as p2p.Lobby.Match does.
	Match int
	// Host is the peer that awards orphans.
	Host    int
	Members []Member // ourselves among them
}

// Member is one peer of a View. One that joins later must have a higher Space.
type Member struct {
	_ struct{} // keeps literals keyed, so that fields can be added

	replica.Peer
	Standing Standing
	// Stint rises each time that the match goes on without it, which makes orphans of what it
	// owns under Adopt and Inherit.
	Stint int
}

// Standing is a member's part in ownership.
type Standing uint8

// The standings.
const (
	Present  Standing = iota // it can take entities, and is heard before an orphan is awarded
	Away                     // it is absent, or catching up
	Watching                 // it is a spectator
)

// SetView says who is in the room. It is for the caller that drives the world, after AddPeer,
// RemovePeer and SetHost; a p2p.Room does that itself. It keeps v.
func (b *Broker) SetView(v View) {
	if b.view.Members != nil && b.view.Host == b.self.Peer && v.Host != b.self.Peer {
		for g := range b.keeper.Owned() {
			b.tenure(g).hosted = true
		}
	}
	b.view = v
	for _, m := range v.Members {
		if b.newest = max(b.newest, m.Space); m.Space == b.self.Space {
			b.self.Stint = m.Stint
		}
	}
	b.keeper.Fence()
	clear(b.inquests)
	for g, s := range b.strays {
		*s = *b.newStray(b.keeper.Title(g))
	}
}

// View returns who is in the room, and so who can be given an entity. Its members must not be changed.
func (b *Broker) View() View { return b.view }

// Finish ends a match. It despawns all that we own, but for what another peer has spawned for the next
// match already. What is granted to us later is despawned too, if it was spawned before the view's Match.
// The caller that drives the world calls it after SetView has raised that.
func (b *Broker) Finish() {
	b.closed = b.view.Match
	clear(b.asks)
	b.keeper.Finish(b.closed)
	for g := range inOrder(b.strays) {
		if _, round := arbiter.Unpack(b.keeper.Title(g).Terms); round < b.closed {
			b.keeper.Forget(g, true)
		}
	}
}

// Finished implements custody.Agent.
func (a agent) Finished(matches int) bool { return a.view.Match >= matches }

func (b *Broker) member(peer int) *Member {
	if i := slices.IndexFunc(b.view.Members, func(m Member) bool { return m.Number == peer }); i >= 0 {
		return &b.view.Members[i]
	}
	return nil
}

func (b *Broker) standing(peer int) Standing {
	if m := b.member(peer); m != nil {
		return m.Standing
	}
	return Away
}

// holder returns a member that can take a token now.
func (b *Broker) holder(peer int) (custody.Holder, bool) {
	if m := b.member(peer); m != nil && m.Standing == Present {
		return custody.Holder{Peer: peer, Space: m.Space, Stint: m.Stint}, true
	}
	return custody.Holder{}, false
}

// taker is holder, for a member that is not leaving.
func (b *Broker) taker(peer int) (custody.Holder, bool) {
	if b.keeper.Leaving(peer) {
		return custody.Holder{}, false
	}
	return b.holder(peer)
}

// Present implements custody.Agent.
func (a agent) Present(peer int) bool { return a.standing(peer) == Present }

// Stint implements custody.Agent.
func (a agent) Stint(peer int) int {
	if m := a.member(peer); m != nil {
		return m.Stint
	}
	return 0
}

// Void implements custody.Agent.
func (a agent) Void(h custody.Holder, packed custody.Terms) bool { return a.void(h, packed) }

func (b *Broker) void(h custody.Holder, packed custody.Terms) bool {
	return b.voidUpTo(b.newest, h, packed)
}

// voidUpTo reports whether a holder has lost its say. One that is no member has left, unless its space
// is above the newest that has been seen: then we have yet to hear of it.
func (b *Broker) voidUpTo(newest uint32, h custody.Holder, packed custody.Terms) bool {
	m := b.member(h.Peer)
	if m == nil || m.Space != h.Space {
		return h.Space <= newest
	}
	terms, _ := arbiter.Unpack(packed)
	return m.Stint > h.Stint && (terms.Orphan == Adopt || terms.Orphan == Inherit)
}
