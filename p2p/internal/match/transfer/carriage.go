package transfer

import (
	"encoding/binary"
	"time"

	"github.com/tandem/tandem/internal/conduit"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/wire"
)

// Paths is what a transfer needs of a path.Router.
type Paths interface {
	Room(now time.Duration, to wire.ID, channel path.Channel) int
	SendPaced(now time.Duration, to wire.ID, channel path.Channel, payload []byte)
	Send(now time.Duration, to wire.ID, channel path.Channel, payload []byte)
}

// A payload on path.Bulk is [1 direction][4 transfer][a packet of that transfer's conduit].
const (
	fromDonor byte = iota
	toDonor

	prefixSize = 5
)

// The donor sends this often, and the receiver acknowledges.
const sendEvery, ackEvery = 2 * time.Millisecond, 10 * time.Millisecond

// Packet is a payload that has come on path.Bulk.
type Packet struct {
	ToDonor  bool
	transfer uint32
	body     []byte
}

// ParsePacket points into b.
func ParsePacket(b []byte) (p Packet, ok bool) {
	if len(b) <= prefixSize || b[0] > toDonor {
		return p, false
	}
	return Packet{b[0] == toDonor, binary.BigEndian.Uint32(b[1:]), b[prefixSize:]}, true
}

// carriage is one end of the conduit that takes one transfer's chunks to the receiver, reliably and in order.
type carriage struct {
	*conduit.Conduit
	paths   Paths
	to      wire.ID
	payload []byte // begins with the prefix
}

func newCarriage(paths Paths, to wire.ID, direction byte, transfer uint32) *carriage {
	return &carriage{
		Conduit: conduit.New(conduit.Config{Budget: MaxState}), paths: paths, to: to,
		payload: binary.BigEndian.AppendUint32([]byte{direction}, transfer),
	}
}

// hasRoom reports whether a packer's next chunks can be queued.
func (c *carriage) hasRoom() bool {
	return c.Backlog(conduit.Ordered) < maxBacklog && c.CanQueue(conduit.Ordered, 3*chunkSize)
}

// flush sends what is due: chunks as far as the link has room, or acknowledgements.
func (c *carriage) flush(now time.Duration) {
	send := c.paths.Send
	if c.payload[0] == fromDonor {
		send = c.paths.SendPaced
		room := c.paths.Room(now, c.to, path.Bulk)
		if room <= 0 {
			return
		}
		c.Limit(room)
	}
	for {
		packet, _ := c.Begin(now, false)
		if !c.Finish(now, packet) {
			return
		}
		c.payload = append(c.payload[:prefixSize], packet...)
		send(now, c.to, path.Bulk, c.payload)
	}
}
