package match

import (
	"time"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

// OfferNode tells the other members that we run the room's node, at this port. It may be lost, and counts
// only while we are their host.
func (m *Match) OfferNode(now time.Duration, port uint16) {
	for other := range m.room.Others() {
		m.out.Send(now, other.ID, control.Message{Node: port})
	}
}

// OnNodeOffered names who is told of the host's OfferNode, inside Deliver.
func (m *Match) OnNodeOffered(take func(host wire.ID, port uint16)) { m.takeNode = take }
