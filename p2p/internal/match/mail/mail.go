package match

import (
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/sync/replica"
)

// A room's replica.World belongs to the game's goroutine, so that the game reads and writes its
// entities with no lock. The match only carries its packets.

// maxMail is the most bytes from one member that wait for the game's next call: a tick of the
// largest budget. What is dropped beyond it is sent again, and more slowly.
const maxMail = 1 << 20

// Mail is what the World has to catch up on. It is valid until the next TakeMail.
type Mail struct {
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
func (m *Mail) Data(p Packet) []byte { return m.data[p.start:p.end] }

// mailbox holds the World's packets between two calls of the game.
type mailbox struct {
	room           *roster.Copy
	senders        map[wire.ID]*sender
	waiting, taken Mail
	roster         *roster.Roster // whose peers the World has
	receivers      []wire.ID      // scratch for MulticastMail
}

// sender is another member. Both halves of a split may have admitted it, each with another space for the names
// of its entities. Its packets count only once we know that it uses the space which our roster gives it.
type sender struct {
	confirmed bool
	foreign   bool // it has named another space
	inWorld   bool
	bytes     int // that wait
}

func (b *mailbox) add(id wire.ID)    { b.senders[id] = &sender{} }
func (b *mailbox) forget(id wire.ID) { delete(b.senders, id) }

// confirm takes the space that a member has named.
func (b *mailbox) confirm(member *roster.Member, space int) {
	s := b.senders[member.ID]
	s.confirmed, s.foreign = true, space != member.Space
}

// trust is for a member that speaks in our log, and so has our roster.
func (b *mailbox) trust(id wire.ID) { b.senders[id].confirmed = true }

func (b *mailbox) put(now time.Duration, from *roster.Member, packet []byte) {
	s, w := b.senders[from.ID], &b.waiting
	if s.confirmed && !s.foreign && s.bytes+len(packet) <= maxMail && len(packet) > 0 && len(w.Packets) < maxMail/16 {
		s.bytes += len(packet)
		w.Packets = append(w.Packets, Packet{worldPeer(from), now, len(w.data), len(w.data) + len(packet)})
		w.data = append(w.data, packet...)
	}
}

// take empties it. Unless everyone is linked, a spectator's World has only the host for a peer.
func (b *mailbox) take(everyone bool) *Mail {
	room := b.room
	b.taken, b.waiting = b.waiting, Mail{Packets: b.taken.Packets[:0], data: b.taken.data[:0]}
	b.taken.Self, b.taken.Host = worldPeer(&room.Self), room.Member(room.Host).Peer
	changed := b.roster != room.Roster
	if changed {
		b.roster, b.taken.Peers, b.taken.View = room.Roster, []replica.Peer{}, worldView(room.Roster)
	}
	for other := range room.Others() {
		s := b.senders[other.ID]
		s.bytes = 0
		// A link stays once it is made, since both ends would have to start afresh together.
		if changed && (s.inWorld || everyone || !other.Spectator && !room.Self.Spectator || room.Hosting() || other.ID == room.Host) {
			s.inWorld, b.taken.Peers = true, append(b.taken.Peers, worldPeer(other))
			b.taken.Deliveries = append(b.taken.Deliveries, b.delivery(other))
		}
	}
	return &b.taken
}

// delivery is how a member gets our entities.
func (b *mailbox) delivery(to *roster.Member) replica.Delivery {
	switch {
	case to.Spectator:
		return replica.Broadcast
	case b.room.ServesEntities() || b.room.Self.Spectator:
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
func (b *mailbox) member(peer replica.Peer) *roster.Member {
	if member := b.room.ByPeer(peer.Number); member != nil && member.ID != b.room.Self.ID && worldPeer(member) == peer {
		return member
	}
	return nil
}

// HasMail reports whether another member's World has spoken.
func (m *Match) HasMail() bool { return len(m.mailbox.waiting.Packets) > 0 }

// TakeMail returns what has come since the last call.
func (m *Match) TakeMail() *Mail { return m.mailbox.take(m.links.Replicates()) }

// SendMail sends a packet of the World's.
func (m *Match) SendMail(now time.Duration, to replica.Peer, packet []byte) {
	if member := m.mailbox.member(to); member != nil && !m.mailbox.senders[member.ID].foreign && m.phase != ended {
		m.links.Send(now, member, control.EntityChannel, packet)
		m.meter.SentEntities(len(packet))
	}
}

// MailRoom is how many bytes of such packets the link to a peer has room for.
func (m *Match) MailRoom(now time.Duration, to replica.Peer) int {
	if member := m.mailbox.member(to); member != nil && m.phase != ended {
		return m.links.MailRoom(now, member.ID)
	}
	return 0
}

// MulticastMail sends one packet of the World's to several peers, as one datagram if the node can copy it.
func (m *Match) MulticastMail(now time.Duration, to []replica.Peer, packet []byte) {
	b := &m.mailbox
	b.receivers = b.receivers[:0]
	for _, peer := range to {
		if member := b.member(peer); member != nil && !b.senders[member.ID].foreign && m.phase != ended {
			b.receivers = append(b.receivers, member.ID)
		}
	}
	if len(b.receivers) > 0 {
		m.net.Router.MulticastPaced(now, b.receivers, control.EntityChannel, packet)
	}
}

// MulticastRoom is how many bytes of such packets there is room for.
func (m *Match) MulticastRoom(now time.Duration) int {
	if m.net.Router == nil || m.phase == ended {
		return 0
	}
	return m.net.Router.MulticastRoom(now, control.EntityChannel)
}

// Blame takes the World's word on an offence.
func (m *Match) Blame(now time.Duration, peer replica.Peer, what string) {
	m.now = now
	if member := m.mailbox.member(peer); member != nil && !m.offences.Blamed(member.ID) {
		m.blame(member.ID, what)
	}
}
