// Package mail carries the packets of a room's replica.World. That belongs to the game's goroutine, so that the
// game reads and writes its entities with no lock, and what arrives waits here for the game's next call.
package mail

import (
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/links"
	"github.com/tandem/tandem/p2p/internal/match/uplink"
	"github.com/tandem/tandem/sync/replica"
)

// maxMail is the most bytes from one member that wait for the game's next call: a tick of the
// largest budget. What is dropped beyond it is sent again, and more slowly.
const maxMail = 1 << 20

// Batch is what the World has to catch up on. It is valid until the next Take.
type Batch struct {
	Roster     *roster.Roster
	Self       replica.Peer
	Host       int
	Peers      []replica.Peer     // nil if they are as they were
	View       handoff.View       // comes with Peers
	Deliveries []replica.Delivery // for each of Peers
	Packets    []Packet
	data       []byte
}

// Packet is one for the World.
type Packet struct {
	From       replica.Peer
	At         time.Duration
	start, end int
}

// Data returns a packet's bytes.
func (m *Batch) Data(p Packet) []byte { return m.data[p.start:p.end] }

// Box holds the World's packets between two calls of the game, and sends those that it writes.
type Box struct {
	Room  *roster.Copy
	Links *links.Table
	Meter *uplink.Meter
	// Offence is told what a member has sent that no Tandem would.
	Offence func(now time.Duration, id wire.ID, what string)

	senders        map[wire.ID]*sender
	waiting, taken Batch
	roster         *roster.Roster // whose peers the World has
	receivers      []wire.ID      // scratch for Multicast
	closed         bool
}

// sender is another member. Both halves of a split may have admitted it, each with another space for the names
// of its entities. Its packets count only once we know that it uses the space which our roster gives it.
type sender struct {
	confirmed bool
	dropped   bool // one of its packets has been, for want of that
	foreign   bool // it has named another space
	inWorld   bool // it stays so, since both ends of a link would have to start afresh together
	bytes     int  // that wait
}

// Add takes a new member.
func (b *Box) Add(id wire.ID) {
	if b.senders == nil {
		b.senders = map[wire.ID]*sender{}
	}
	b.senders[id] = &sender{}
}

// Forget drops a member that has left.
func (b *Box) Forget(id wire.ID) { delete(b.senders, id) }

// Follow takes a change of the roster. A host and its spectators are each other's peers, even if a game calls too
// seldom to see who hosted in between.
func (b *Box) Follow() {
	for other := range b.Room.Others() {
		if b.Room.Hosting() || other.ID == b.Room.Host {
			b.senders[other.ID].inWorld = true
		}
	}
}

// Close stops the sending, once we are out of the room.
func (b *Box) Close() { b.closed = true }

// Confirm takes the space that a member has named.
func (b *Box) Confirm(member *roster.Member, space int) {
	s := b.senders[member.ID]
	s.confirmed, s.foreign = true, space != member.Space
}

// Trust is for a member that speaks in our log, and so has our roster.
func (b *Box) Trust(id wire.ID) { b.senders[id].confirmed = true }

// Doubts reports whether a member's packets wait for it to name its space, which it does on each new stream. The
// first may have broken too soon, and the link may need no other.
func (b *Box) Doubts(id wire.ID) bool { return b.senders[id].dropped && !b.senders[id].confirmed }

// Put keeps a packet for the World, unless too many wait or its sender is in doubt.
func (b *Box) Put(now time.Duration, from *roster.Member, packet []byte) {
	s, w := b.senders[from.ID], &b.waiting
	s.dropped = s.dropped || !s.confirmed
	if s.confirmed && !s.foreign && s.bytes+len(packet) <= maxMail && len(packet) > 0 && len(w.Packets) < maxMail/16 {
		if !s.inWorld && !from.Spectator && b.Room.Self.Spectator { // it has hosted under a roster that we have skipped
			s.inWorld, b.roster = true, nil
		}
		s.bytes += len(packet)
		w.Packets = append(w.Packets, Packet{worldPeer(from), now, len(w.data), len(w.data) + len(packet)})
		w.data = append(w.data, packet...)
	}
}

// Take returns what has come since the last call. In a game without entities, a spectator's World has only hosts
// for peers.
func (b *Box) Take() *Batch {
	room, everyone := b.Room, b.Links.Replicates()
	b.taken, b.waiting = b.waiting, Batch{Packets: b.taken.Packets[:0], data: b.taken.data[:0]}
	b.taken.Self = worldPeer(&room.Self)
	b.taken.Host = room.Member(room.Host).Peer
	b.taken.Roster = room.Roster
	changed := b.roster != room.Roster
	if changed {
		b.roster = room.Roster
		b.taken.Peers = []replica.Peer{}
		b.taken.View = worldView(room.Roster)
	}
	for other := range room.Others() {
		s := b.senders[other.ID]
		s.bytes = 0
		s.inWorld = s.inWorld || everyone || !other.Spectator && !room.Self.Spectator
		if changed && s.inWorld {
			b.taken.Peers = append(b.taken.Peers, worldPeer(other))
			b.taken.Deliveries = append(b.taken.Deliveries, b.delivery(other))
		}
	}
	return &b.taken
}

// delivery is how a member gets our entities.
func (b *Box) delivery(to *roster.Member) replica.Delivery {
	switch {
	case to.Spectator:
		return replica.Broadcast
	case b.Room.ServesEntities() || b.Room.Self.Spectator:
		return replica.Served
	}
	return replica.Direct
}

func worldPeer(member *roster.Member) replica.Peer {
	return replica.Peer{Number: member.Peer, Space: uint32(member.Space)}
}

func worldView(r *roster.Roster) handoff.View {
	// The version rises when anyone goes or the host changes, but not when one comes.
	v := handoff.View{Number: r.Version + r.Joins, Match: r.Round, Lineage: r.Lineage, Host: r.Member(r.Host).Peer}
	for _, member := range r.Members {
		standing := handoff.Away
		if member.Present {
			standing = handoff.Present
		} else if member.Spectator {
			standing = handoff.Watching
		}
		v.Members = append(v.Members, handoff.Member{Peer: worldPeer(&member), Standing: standing, Incarnation: member.Incarnation})
	}
	return v
}

// member returns the other member that the World knows as a peer, or nil.
func (b *Box) member(peer replica.Peer) *roster.Member {
	if member := b.Room.ByPeer(peer.Number); member != nil && member.ID != b.Room.Self.ID && worldPeer(member) == peer {
		return member
	}
	return nil
}

// receiver is member, for one that may be sent a packet.
func (b *Box) receiver(peer replica.Peer) *roster.Member {
	if member := b.member(peer); member != nil && !b.senders[member.ID].foreign && !b.closed {
		return member
	}
	return nil
}

// HasMail reports whether another member's World has sent a packet.
func (b *Box) HasMail() bool { return len(b.waiting.Packets) > 0 }

// Send sends a packet of the World's.
func (b *Box) Send(now time.Duration, to replica.Peer, packet []byte) {
	if member := b.receiver(to); member != nil {
		b.Links.Send(now, member, control.EntityChannel, packet)
		b.Meter.SentEntities(len(packet))
	}
}

// SendRoom is how many bytes of such packets the link to a peer has room for.
func (b *Box) SendRoom(now time.Duration, to replica.Peer) int {
	if member := b.member(to); member != nil && !b.closed {
		return b.Links.MailRoom(now, member.ID)
	}
	return 0
}

// Multicast sends one packet of the World's to several peers, as one datagram if the node can copy it.
func (b *Box) Multicast(now time.Duration, to []replica.Peer, packet []byte) {
	b.receivers = b.receivers[:0]
	for _, peer := range to {
		if member := b.receiver(peer); member != nil {
			b.receivers = append(b.receivers, member.ID)
		}
	}
	if len(b.receivers) > 0 {
		b.Links.Router.MulticastPaced(now, b.receivers, control.EntityChannel, packet)
	}
}

// MulticastRoom is how many bytes of such packets there is room for.
func (b *Box) MulticastRoom(now time.Duration) int {
	if b.Links.Router == nil || b.closed {
		return 0
	}
	return b.Links.Router.MulticastRoom(now, control.EntityChannel)
}

// Blame takes the World's word on an offence.
func (b *Box) Blame(now time.Duration, peer replica.Peer, what string) {
	if member := b.member(peer); member != nil {
		b.Offence(now, member.ID, what)
	}
}
