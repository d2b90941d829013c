package rendezvous

import (
	"slices"
	"sync"

	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/wire"
)

func (n *Node) receive(batch []socket.Arrival) {
	if !n.serving.Load() {
		return
	}
	n.forward(slices.DeleteFunc(batch, func(a socket.Arrival) bool { return n.gateway.Receive(a.From, a.Datagram) }))
}

// receiveOne takes what has come out of a browser's channel.
func (n *Node) receiveOne(from wire.Addr, datagram []byte) {
	n.forward([]socket.Arrival{{From: from, Datagram: datagram}})
}

func (n *Node) forward(batch []socket.Arrival) {
	others := batch[:0]
	for _, a := range batch {
		if len(a.Datagram) > 0 && a.Datagram[0] == wire.KindStream {
			n.server.Deliver(a.From, a.Datagram[1:])
		} else {
			others = append(others, a)
		}
	}
	if len(others) == 0 {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	now := n.now()
	for _, a := range others {
		n.directory.Relay.Receive(now, a.From, a.Datagram)
	}
	n.outbox.Flush()
}

var pieces = sync.Pool{New: func() any { return new([1 + wire.MaxPayload]byte) }}

func (n *Node) sendPiece(to wire.Addr, piece []byte) {
	buf, _ := pieces.Get().(*[1 + wire.MaxPayload]byte)
	defer pieces.Put(buf)
	n.out.Send(to, append(append(buf[:0], wire.KindStream), piece...))
}
