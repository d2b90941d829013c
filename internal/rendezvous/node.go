package rendezvous

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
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
}

// Applicant is a peer, as it has introduced itself. Only Identity is proved.
type Applicant struct {
	Identity         wire.Identity
	Game, Credential string
}

// Stats is what a node holds now, and has done since it started.
type Stats struct {
	Connections, Rooms, Members, Joiners int
	PublicRooms, Seekers                 int
	Refusals, Redirects                  uint64
	Refused                              map[string]uint64 // by reason
	Relay                                relay.Stats
}

// Node is a rendezvous node.
type Node struct {
	identity wire.Identity
	log      *slog.Logger
	admit    func(Applicant) error
	expiry   func(string) time.Time
	started  time.Time
	socket   *socket.Listener
	outbox   *socket.Outbox // the relay's, so under mu
	server   *stream.Server
	serving  atomic.Bool // the fields are all set
	rationed atomic.Bool
	life     context.Context
	stop     context.CancelFunc
	workers  sync.WaitGroup
	cluster  atomic.Pointer[Cluster]
	claiming chan struct{} // bounds the claims under way

	mu             sync.Mutex
	directory      *directory
	queues         queues
	moved          map[code.Code]move
	draining       bool
	connections    int
	sources        tally // of the connections
	guesses, lists allowances[netip.Prefix]
	refused        map[string]uint64
	redirects      uint64
}

// Listen starts a node. It fails with socket.ErrPortInUse if the port is taken.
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
	l = l.with(c.Limits)
	n := &Node{
		log: orDiscard(c.Logger), admit: c.Admit, expiry: c.Expiry, started: time.Now(), claiming: make(chan struct{}, maxClaims),
		queues: queues{}, moved: map[code.Code]move{}, sources: tally{}, refused: map[string]uint64{},
		guesses: allowances[netip.Prefix]{rate: rate.Limit(l.GuessesPerMinute) / 60, burst: 3 * l.GuessesPerMinute},
		lists:   allowances[netip.Prefix]{rate: listsPerSecond, burst: listBurst},
	}
	// Some more may connect than may stay, so that they can be told why not.
	doors := wire.ConnLimits{Conns: l.Peers + l.Peers/16 + 16, PerSource: 2*l.PeersPerAddress + 16}
	if n.socket, err = socket.ServeBatches(addr.AddrPort(), doors, n.receive); err != nil {
		return nil, err
	}
	if n.server, err = stream.NewServer(c.Key, doors, n.sendPiece); err != nil {
		_ = n.socket.Close()
		return nil, err
	}
	n.identity = wire.IdentityOf(c.Key)
	n.outbox = n.socket.NewOutbox()
	n.directory = newDirectory(l, relay.New(rand.Reader, n.outbox))
	n.directory.relay.Limit(l.RelayRate)
	n.life, n.stop = context.WithCancel(context.Background())
	n.serving.Store(true)
	n.workers.Go(n.accept)
	n.workers.Go(n.keepHouse)
	return n, nil
}

func (n *Node) now() time.Duration { return time.Since(n.started) }

func (n *Node) accept() {
	for {
		conn, err := n.server.Accept(context.Background())
		if err != nil {
			return
		}
		n.workers.Go(func() { n.serve(conn) })
	}
}

func (n *Node) keepHouse() {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for round := 0; ; round++ {
		select {
		case <-n.life.Done():
			return
		case <-ticker.C:
		}
		n.mu.Lock()
		now := n.now()
		n.directory.separate(now)
		n.queues.match(now)
		n.reviewRooms(now)
		if round%240 == 0 {
			n.guesses.forget()
			n.lists.forget()
			n.directory.failures.forget()
		}
		n.mu.Unlock()
	}
}

// Addr returns the address that the node listens on, which may be unspecified.
func (n *Node) Addr() netip.AddrPort { return n.socket.LocalAddr() }

// Identity returns the key that an address may pin.
func (n *Node) Identity() wire.Identity { return n.identity }

// Stats returns the node's counters.
func (n *Node) Stats() Stats {
	n.mu.Lock()
	defer n.mu.Unlock()
	d := n.directory
	s := Stats{
		Connections: n.connections, Rooms: len(d.rooms), Members: d.members, Joiners: d.joiners,
		Redirects: n.redirects, Refused: maps.Clone(n.refused), Relay: d.relay.Stats(),
	}
	for _, count := range n.refused {
		s.Refusals += count
	}
	for _, rooms := range d.public {
		s.PublicRooms += len(rooms)
	}
	for _, q := range n.queues {
		s.Seekers += len(q)
	}
	return s
}

// Drain readies the node to stop. It opens no more rooms, and sends those that it has to other nodes
// of its cluster, if there are any. It returns once it has no room left, or the context ends.
func (n *Node) Drain(ctx context.Context) {
	n.mu.Lock()
	n.draining = true
	n.mu.Unlock()
	for poll := time.Tick(50 * time.Millisecond); ; {
		n.mu.Lock()
		// Those who were sent away must come back once, to hear where to.
		done := len(n.directory.rooms)+len(n.moved) == 0
		n.mu.Unlock()
		if done {
			return
		}
		select {
		case <-poll:
		case <-ctx.Done():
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
	return n.socket.Close()
}

func orDiscard(l *slog.Logger) *slog.Logger { return cmp.Or(l, slog.New(slog.DiscardHandler)) }
