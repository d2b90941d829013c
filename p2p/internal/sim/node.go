package sim

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/directory"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

// node runs a directory on a simulated machine, as package rendezvous does on sockets.
type node struct {
	*simnet.Machine
	directory *directory.Directory
	streams   streams
	clients   map[wire.Conn]*directory.Client
	timer     *simnet.Timer
	nextTick  time.Duration // of the directory
	buf       [1 + wire.MaxPayload]byte
}

func newNode(w *World) *node {
	n := &node{clients: map[wire.Conn]*directory.Client{}}
	n.Machine = w.Add(simnet.Public, func(from wire.Addr, datagram []byte) {
		if len(datagram) > 0 && datagram[0] == wire.KindStream {
			n.streams.receive(wire.Node, from, datagram[1:])
			n.arm()
		} else {
			n.directory.Relay.Receive(w.Now(), from, datagram)
		}
	})
	n.directory = directory.New(directory.Config{Entropy: w.entropy, Out: n.Machine})
	n.streams = streams{
		handler: n, now: w.Now, due: clock.Never,
		send: func(s *stream, segment []byte) {
			n.Send(s.addr, append(append(n.buf[:0], wire.KindStream), segment...))
		},
	}
	n.timer = w.NewTimer(func() {
		if w.Now() >= n.nextTick {
			n.nextTick = w.Now() + directory.TickEvery
			n.directory.Tick(w.Now())
		}
		n.streams.tick(w.Now())
		n.arm()
	})
	n.arm()
	return n
}

func (n *node) arm() { n.timer.Reset(min(n.nextTick, n.streams.due)) }

func (n *node) Opened(now time.Duration, c wire.Conn, identity wire.Identity) {
	s, _ := c.(*stream)
	n.clients[c] = n.directory.Connect(now, identity, wire.SourceOf(s.addr.AddrPort.Addr()), c.Abort)
}

func (n *node) Received(now time.Duration, c wire.Conn, request []byte) {
	answer, last := n.directory.Serve(now, n.clients[c], request)
	c.Post(answer)
	if last {
		c.Close()
	}
}

func (n *node) Closed(now time.Duration, c wire.Conn, _ error) {
	if client := n.clients[c]; client != nil {
		delete(n.clients, c)
		n.directory.Disconnect(now, client)
	}
}
