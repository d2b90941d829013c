package match

import (
	"time"

	"github.com/tandem/tandem/p2p/internal/match/control"
)

// OnDatagram names who gets the game's own datagrams, inside Deliver. The payload is valid until it returns.
// They pass in every phase, and are no sign of life, since they say nothing of whether their sender hears us.
func (m *Match) OnDatagram(take func(peer int, payload []byte)) { m.takeDatagram = take }

// SendDatagram sends one, or drops it if no other member has that number.
func (m *Match) SendDatagram(now time.Duration, peer int, payload []byte) {
	if to := m.room.ByPeer(peer); to != nil && to.ID != m.net.Self && m.phase != ended {
		m.links.Send(now, to, control.DatagramChannel, payload)
	}
}
