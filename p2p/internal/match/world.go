package match

import (
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/sync/replica"
)

// A room's replica.World belongs to the game's goroutine, so that the game reads and writes its
// entities with no lock. The match only carries its packets.

// maxMail is the most bytes from one member that wait for the game's next call: a tick of the
// largest budget. What is dropped beyond it is sent again, and more slowly.
const maxMail = 1 << 20

// Mail is what the World has to catch up on. It is valid until the next TakeMail.
type Mail struct {
	Self    replica.Peer
	Host    int
	Peers   []replica.Peer // nil if they are as they were
	View    handoff.View   // comes with Peers
	Packets []Packet
	data    []byte
}

// Packet is one for the World.
type Packet struct {
	From       replica.Peer
	At         time.Duration
	start, end int
}

// Data returns a packet's bytes.
func (m *Mail) Data(p Packet) []byte { return m.data[p.start:p.end] }

type mail struct {
	waiting, taken Mail
	roster         *roster.Roster // whose peers the World has
}

func worldPeer(member *roster.Member) replica.Peer {
	return replica.Peer{Number: member.Peer, Space: uint32(member.Space)}
}

func worldView(r *roster.Roster) handoff.View {
	// The version rises when anyone goes or the host changes, but not when one comes.
	v := handoff.View{Number: r.Version + r.Joins, Match: r.Round, Host: r.Member(r.Host).Peer}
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

func (b *mail) add(now time.Duration, o *other, packet []byte) {
	if w := &b.waiting; !o.foreign && !o.unplaced && o.mailed+len(packet) <= maxMail && len(packet) > 0 && len(w.Packets) < maxMail/16 {
		o.mailed += len(packet)
		w.Packets = append(w.Packets, Packet{worldPeer(&o.Member), now, len(w.data), len(w.data) + len(packet)})
		w.data = append(w.data, packet...)
	}
}

// HasMail reports whether another member's World has spoken.
func (m *Match) HasMail() bool { return len(m.mail.waiting.Packets) > 0 }

// TakeMail returns what has come since the last call.
func (m *Match) TakeMail() *Mail {
	b := &m.mail
	b.taken, b.waiting = b.waiting, Mail{Packets: b.taken.Packets[:0], data: b.taken.data[:0]}
	b.taken.Self, b.taken.Host = worldPeer(&m.self), m.roster.Member(m.roster.Host).Peer
	changed := b.roster != m.roster
	if b.roster = m.roster; changed {
		b.taken.Peers, b.taken.View = []replica.Peer{}, worldView(m.roster)
	}
	for _, o := range m.others {
		// A link stays once it is made, since both ends would have to start afresh together.
		o.inWorld = o.inWorld || changed && (m.replicates() || !o.Spectator && !m.self.Spectator || m.hosting() || o.ID == m.roster.Host)
		if o.mailed = 0; changed && o.inWorld {
			b.taken.Peers = append(b.taken.Peers, worldPeer(&o.Member))
		}
	}
	return &b.taken
}

// SendMail sends a packet of the World's.
func (m *Match) SendMail(now time.Duration, to replica.Peer, packet []byte) {
	for _, o := range m.others {
		if worldPeer(&o.Member) == to && !o.foreign && m.ended == nil {
			m.net.Router.Send(now, o.ID, worldChannel, packet)
		}
	}
}

// replicates reports whether every member may have something to send to every other.
func (m *Match) replicates() bool { return len(m.player.Schema) > 0 || m.roster.Rules.Free }
