package match

import (
	"time"

	"github.com/tandem/tandem/internal/path"
)

// The game's own datagrams pass straight through the match, in every phase. They are no sign of life:
// they say nothing of whether their sender hears us.

// OnDatagram names who gets them, inside Deliver. The payload is valid until it returns.
func (m *Match) OnDatagram(take func(peer int, payload []byte)) { m.takeDatagram = take }

// SendDatagram sends one, or drops it if no other member has that number.
func (m *Match) SendDatagram(now time.Duration, peer int, payload []byte) {
	for _, o := range m.others {
		if o.Peer == peer && m.ended == nil {
			m.net.Router.Send(now, o.ID, datagramChannel, payload)
		}
	}
}

func (m *Match) deliverDatagram(o *other, d path.Delivery) {
	if m.takeDatagram != nil {
		m.takeDatagram(o.Peer, d.Payload)
	}
}
