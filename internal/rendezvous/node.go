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

	"github.com/tandem/tandem/internal/directory"
	"github.com/tandem/tandem/internal/gateway"
	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
)

type (
	// Limits are an operator's.
	Limits = directory.Limits
	// Applicant is a peer that asks to be admitted.
	Applicant = directory.Applicant
	// Stats is what a node holds and has done.
	Stats = directory.Stats
	// Sibling is another node of the cluster.
	Sibling = directory.Sibling
)

// NodeConfig sets up a node.
type NodeConfig struct {
	Listen string             // [HOST]:PORT; empty is DefaultPort on every address
	Key    ed25519.PrivateKey // nil makes a fresh one
	Logger *slog.Logger       // nil logs nothing
	Limits Limits
	// Admit, if it is set, is asked about each connection, from any goroutine. It returns nil, or
	// ErrWrongGame, ErrNoTunnels, ErrNotAdmitted or ErrExpired.
	Admit func(Applicant) error
	// Expiry, if it is set, says when a credential that has been admitted runs out, or is zero.
	Expiry func(credential string) time.Time
	// Embedded says that the node runs inside a member of its room, whose host may then replace it.
	Embedded bool

	joinerLife time.Duration // a test may shorten it
}

func (c NodeConfig) admit(a Applicant) (life time.Duration, refusal error) {
	if c.Admit != nil {
		refusal = c.Admit(a)
	}
	if refusal == nil && c.Expiry != nil {
		if at := c.Expiry(a.Credential); !at.IsZero() {
			life = max(time.Second, time.Until(at))
		}
	}
	return life, refusal
}

// Node is a rendezvous node.
type Node struct {
	identity wire.Identity
	started  time.Time
	socket   *socket.Listener
	gateway  *gateway.Gateway
	out      wire.Sender // the socket, by way of the gateway
	server   *stream.Server
	serving  atomic.Bool // the fields are all set
	life     context.Context
	stop     context.CancelFunc
	workers  guard.Group
	cluster  atomic.Pointer[cluster]

	mu        sync.Mutex
	directory *directory.Directory
	outbox    *socket.Outbox // the relay's
}

// Listen starts a node. It fails with socket.ErrPortInUse if the port is taken.
func Listen(c NodeConfig) (*Node, error) {
	addr, err := net.ResolveUDPAddr("udp", cmp.Or(c.Listen, fmt.Sprint(":", signalling.DefaultPort)))
	if err != nil {
		return nil, fmt.Errorf("%w: cannot listen on %q: %w; write HOST:PORT or :PORT", signalling.ErrBadAddress, c.Listen, err)
	}
	if c.Key == nil {
		_, c.Key, _ = ed25519.GenerateKey(nil) // it never fails
	}
	n := &Node{started: time.Now()}
	// Some more may connect than may stay, so that they can be told why not.
	l := c.Limits.OrDefault()
	conns := wire.ConnLimits{Conns: l.Peers + l.Peers/16 + 16, PerSource: 2*l.PeersPerAddress + 16}
	n.socket, err = socket.ServeBatches(addr.AddrPort(), conns, n.receive)
	if err != nil {
		return nil, err
	}
	// A browser has two channels while it replaces one, or tries UDP and TCP.
	n.gateway = gateway.New(gateway.Config{Out: n.socket, Deliver: n.receiveOne, Limits: wire.ConnLimits{Conns: 2 * conns.Conns, PerSource: 2 * conns.PerSource}})
	n.out = n.gateway.Before(n.socket)
	n.server, err = stream.NewServer(c.Key, conns, n.sendPiece)
	if err != nil {
		_ = n.socket.Close()
		return nil, err
	}
	n.identity = wire.IdentityOf(c.Key)
	n.outbox = n.socket.NewOutbox()
	n.directory = directory.New(directory.Config{
		Limits: l, Entropy: rand.Reader, Out: n.gateway.Before(n.outbox), Admit: c.admit, Embedded: c.Embedded, JoinerLife: c.joinerLife, Logger: c.Logger,
	})
	n.life, n.stop = context.WithCancel(context.Background())
	n.serving.Store(true)
	n.workers.Go(n.accept)
	n.workers.Go(func() {
		for sleep(n.life, directory.TickEvery) {
			n.locked(n.directory.Tick)
		}
	})
	return n, nil
}

func (n *Node) now() time.Duration { return time.Since(n.started) }

// locked makes a call of the directory.
func (n *Node) locked(call func(now time.Duration)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	call(n.now())
}

// sleep reports false if the context ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// Addr returns the address that the node listens on, which may be unspecified.
func (n *Node) Addr() netip.AddrPort { return n.socket.LocalAddr() }

// Identity returns the key that an address may pin.
func (n *Node) Identity() wire.Identity { return n.identity }

// Stats returns the node's counters.
func (n *Node) Stats() (s Stats) {
	n.locked(func(time.Duration) { s = n.directory.Stats() })
	return s
}

// Browsers counts the data channels that are open.
func (n *Node) Browsers() int { return n.gateway.Channels() }

// Ration says whether the relay's budget is spent; see [directory.Directory.Ration].
func (n *Node) Ration(on bool) { n.locked(func(time.Duration) { n.directory.Ration(on) }) }

// Drain readies the node to stop. It opens no more rooms, and sends those that it has to other nodes
// of its cluster, if there are any. It returns once it has no room left, or the context ends.
func (n *Node) Drain(ctx context.Context) {
	for {
		var done bool
		n.locked(func(time.Duration) { done = n.directory.Drain() })
		if done || !sleep(ctx, 50*time.Millisecond) {
			return
		}
	}
}

// Close stops the node. It tells the clients, who then look for its successor
// at once, and waits up to a second for them to hear.
func (n *Node) Close() error {
	n.stop()
	n.server.Close()
	n.workers.Wait()
	n.gateway.Close()
	return n.socket.Close()
}
