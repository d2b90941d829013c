// Package cluster joins rendezvous nodes by memberlist's encrypted gossip. It tells a node which
// others are alive, and carries its questions to them. It stores nothing about rooms.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/tandem/tandem/internal/signalling"
)

const (
	minKey = 32
	// spreadPatience bounds the wait for news of ourselves to go out. Should it not, the others
	// hear later, or notice our silence.
	spreadPatience = time.Second
)

// ErrKey means that the key is missing or short.
var ErrKey = errors.New("a cluster needs a key of at least 32 characters, the same on every node; make one with `openssl rand -base64 32`")

// Config sets up a node's part in a cluster.
type Config struct {
	Listen netip.AddrPort // for gossip, by UDP and TCP
	// Advertise is where the other nodes reach Listen. Its port may be 0, for the same one.
	Advertise netip.AddrPort
	Join      []string // HOST:PORT of other nodes' gossip; a name may stand for several
	Key       string
	Self      signalling.Address // as the peers reach this node
	Answer    func(question []byte) []byte
	Logger    *slog.Logger

	tune func(*memberlist.Config) // for tests
}

// Cluster implements rendezvous.Cluster.
type Cluster struct {
	*roster
	config  Config
	list    *memberlist.Memberlist
	gossip  netip.AddrPort // ours, as advertised
	met     chan struct{}  // closed after the first attempt to join
	inbox   chan envelope  // questions
	life    context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu       sync.Mutex
	asked    uint64
	pending  map[uint64]chan envelope
	streamed map[delivery]bool
}

// Start listens, and from then on keeps trying to join the others.
func Start(config Config) (*Cluster, error) {
	key := strings.TrimSpace(config.Key)
	if len(key) < minKey {
		return nil, ErrKey
	}
	c := &Cluster{
		// A name lasts for one run, so that a restarted node never contends with the memory of itself.
		roster: newRoster(rand.Text(), config.Self, config.Logger), config: config,
		met: make(chan struct{}), inbox: make(chan envelope, maxQuestions),
		pending: map[uint64]chan envelope{}, streamed: map[delivery]bool{},
	}
	if err := c.create(c.settings(sha256.Sum256([]byte(key)))); err != nil {
		return nil, fmt.Errorf("cannot gossip on %v: %w", config.Listen, err)
	}
	c.gossip = c.ownAddr()
	c.life, c.stop = context.WithCancel(context.Background())
	for range answerers {
		c.workers.Go(c.answer)
	}
	c.workers.Go(c.keepJoined)
	return c, nil
}

func (c *Cluster) settings(key [sha256.Size]byte) *memberlist.Config {
	m := memberlist.DefaultLANConfig()
	m.Name, m.SecretKey = c.name, key[:]
	m.BindAddr = c.config.Listen.Addr().String()
	m.BindPort = int(c.config.Listen.Port())
	m.AdvertiseAddr = c.config.Advertise.Addr().String()
	m.AdvertisePort = int(c.config.Advertise.Port())
	m.Delegate, m.Events = delegate{c}, c.roster
	m.Logger = log.New(debugLog{c.config.Logger}, "", 0)
	// A probe allows for a round trip between any two data centres, and a suspect has three probes'
	// time to object. Matches do not wait for this: their members notice a dead node by themselves.
	m.ProbeInterval, m.ProbeTimeout = 800*time.Millisecond, 400*time.Millisecond
	m.SuspicionMult, m.SuspicionMaxTimeoutMult, m.AwarenessMaxMultiplier = 3, 2, 4
	m.GossipInterval, m.PushPullInterval, m.TCPTimeout = 100*time.Millisecond, 10*time.Second, 2*time.Second
	// Compression costs more than a short question does, and would let a length say what it holds.
	m.EnableCompression = false
	if c.config.tune != nil {
		c.config.tune(m)
	}
	return m
}

func (c *Cluster) create(m *memberlist.Config) (err error) {
	sockets, given := m.Transport.(memberlist.NodeAwareTransport)
	if !given {
		sockets, err = listen(m)
		if err != nil {
			return err
		}
	}
	m.Transport = newScreen(sockets)
	m.AdvertisePort = cmp.Or(m.AdvertisePort, m.BindPort)
	c.list, err = memberlist.Create(m)
	if err != nil {
		return errors.Join(err, m.Transport.Shutdown())
	}
	return nil
}

// Self implements rendezvous.Cluster.
func (c *Cluster) Self() signalling.Address { return c.config.Self }

// Addr is where the other nodes reach our gossip.
func (c *Cluster) Addr() netip.AddrPort { return c.gossip }

// Met is closed once the first attempt to join is over, whether or not anyone was there.
func (c *Cluster) Met() <-chan struct{} { return c.met }

// Drain tells the others to send this node no more rooms or seekers.
func (c *Cluster) Drain() {
	c.draining.Store(true)
	if err := c.list.UpdateNode(spreadPatience); err != nil {
		c.log.Debug("the cluster may not have heard that this node drains", "error", err)
	}
}

// Leave says goodbye, so that nobody waits for our answers, and stops. It may be called once.
func (c *Cluster) Leave() error {
	if err := c.list.Leave(spreadPatience); err != nil {
		c.log.Debug("the cluster may not have heard that this node leaves", "error", err)
	}
	return c.halt()
}

func (c *Cluster) halt() error {
	c.stop()
	c.workers.Wait()
	return c.list.Shutdown()
}

// debugLog takes memberlist's lines. They name nodes and addresses, never a key or a message's content.
type debugLog struct{ *slog.Logger }

func (l debugLog) Write(line []byte) (int, error) {
	l.Debug("gossip", "line", strings.TrimSpace(string(line)))
	return len(line), nil
}
