package rendezvous

import (
	"sync"

	"github.com/tandem/tandem/internal/wire"
)

func (n *Node) receive(from wire.Addr, datagram []byte) {
	if !n.serving.Load() {
		return
	}
	if len(datagram) > 0 && datagram[0] == wire.KindStream {
		n.server.Deliver(from, datagram[1:])
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.directory.relay.Receive(n.now(), from, datagram)
}

var pieces = sync.Pool{New: func() any { return new([1 + wire.MaxPayload]byte) }}

func (n *Node) sendPiece(to wire.Addr, piece []byte) {
	buf, _ := pieces.Get().(*[1 + wire.MaxPayload]byte)
	defer pieces.Put(buf)
	n.socket.Send(to, append(append(buf[:0], wire.KindStream), piece...))
}

// Ration says whether the relay's budget is spent. While it is, the relay carries only the little
// that peers need to find a direct path, and relay-only peers are turned away.
func (n *Node) Ration(on bool) { n.rationed.Store(on) }
