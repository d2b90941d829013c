package rendezvous

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandem/tandem/internal/link"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

// joinerLife is how long a connection may stay without becoming a member: long
// enough for a host to decide at the door, on the worst of networks.
const joinerLife = time.Minute

// limits are the node's own. Package link bounds connections and the size of messages.
type limits struct {
	rooms      int
	members    int // of a room
	joiners    int // of a room
	wrongCodes int // of a connection
	joinerLife time.Duration
}

var defaultLimits = limits{rooms: 16384, members: 256, joiners: 256, wrongCodes: 16, joinerLife: joinerLife}

// NodeConfig sets up a node.
type NodeConfig struct {
	Listen string             // [HOST]:PORT; empty is DefaultPort on every address
	Key    ed25519.PrivateKey // nil makes a fresh one
	Logger *slog.Logger       // nil logs nothing
}

// Stats is what a node holds now, and has done since it started.
type Stats struct {
	Connections, Rooms, Members, Joiners int
	Refusals                             uint64
	Relay                                relay.Stats
}

// Node is a rendezvous node.
type Node struct {
	identity link.Identity
	log      *slog.Logger
	started  time.Time
	socket   *link.Listener
	server   *link.Server
	serving  atomic.Bool // the fields are all set
	workers  sync.WaitGroup

	mu          sync.Mutex
	directory   *directory
	connections int
	refusals    uint64
}

// Listen starts a node. It fails with link.ErrPortInUse if the port is taken.
func Listen(c NodeConfig) (*Node, error) { return listen(c, defaultLimits) }

func listen(c NodeConfig, l limits) (*Node, error) {
	addr, err := net.ResolveUDPAddr("udp", cmp.Or(c.Listen, fmt.Sprint(":", DefaultPort)))
	if err != nil {
		return nil, fmt.Errorf("%w: cannot listen on %q: %w; write HOST:PORT or :PORT", ErrBadAddress, c.Listen, err)
	}
	if c.Key == nil {
		if _, c.Key, err = ed25519.GenerateKey(nil); err != nil {
			return nil, err
		}
	}
	n := &Node{log: orDiscard(c.Logger), started: time.Now()}
	if n.socket, err = link.Serve(addr.AddrPort(), n.receive); err != nil {
		return nil, err
	}
	if n.server, err = link.NewServer(c.Key, n.sendPiece); err != nil {
		_ = n.socket.Close()
		return nil, err
	}
	n.identity = link.IdentityOf(c.Key)
	n.directory = newDirectory(l, relay.New(rand.Reader, n.socket))
	n.serving.Store(true)
	n.workers.Go(n.accept)
	return n, nil
}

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
	now := n.now()
	n.directory.separate(now)
	n.directory.relay.Receive(now, from, datagram)
}

func (n *Node) now() time.Duration { return time.Since(n.started) }

var pieces = sync.Pool{New: func() any { return new([1 + wire.MaxPayload]byte) }}

func (n *Node) sendPiece(to wire.Addr, piece []byte) {
	buf, _ := pieces.Get().(*[1 + wire.MaxPayload]byte)
	defer pieces.Put(buf)
	n.socket.Send(to, append(append(buf[:0], wire.KindStream), piece...))
}

func (n *Node) accept() {
	for {
		conn, err := n.server.Accept(context.Background())
		if err != nil {
			return
		}
		n.workers.Go(func() { n.serve(conn) })
	}
}

// Addr returns the address that the node listens on, which may be unspecified.
func (n *Node) Addr() netip.AddrPort { return n.socket.LocalAddr() }

// Identity returns the key that an address may pin.
func (n *Node) Identity() link.Identity { return n.identity }

// Stats returns the node's counters.
func (n *Node) Stats() Stats {
	n.mu.Lock()
	defer n.mu.Unlock()
	d := n.directory
	return Stats{n.connections, len(d.rooms), d.members, d.joiners, n.refusals, d.relay.Stats()}
}

// Close stops the node. It tells the clients, who then look for its successor
// at once, and waits up to a second for them to hear.
func (n *Node) Close() error {
	n.server.Close()
	n.workers.Wait()
	return n.socket.Close()
}

func orDiscard(l *slog.Logger) *slog.Logger { return cmp.Or(l, slog.New(slog.DiscardHandler)) }
