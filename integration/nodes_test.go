package integration

import (
	"context"
	"crypto/ed25519"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/nodeclient"
	"github.com/tandem/tandem/internal/nodetest"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p"
)

const clusterKey = "a key for tests, which is long enough"

// server is a node's process, and what it takes to start it again.
type server struct {
	address             string // with its key
	listen, gossip, key string
	process             *exec.Cmd
}

// sparePort is below the ports that the system hands out, so it stays free while its node is down.
func sparePort(t *testing.T) string {
	for range 100 {
		address := fmt.Sprint("127.0.0.1:", 10000+rand.N(20000))
		if l, err := net.Listen("tcp", address); err == nil {
			_ = l.Close()
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}

func newServer(t *testing.T) *server {
	return &server{listen: sparePort(t), gossip: sparePort(t), key: filepath.Join(t.TempDir(), "node.key")}
}

// start runs a lone node if it has no address for gossip.
func (s *server) start(t *testing.T, join ...*server) *server {
	t.Helper()
	args := []string{"--listen", s.listen, "--key", s.key, "--admin", "off", "--log-level", "warn"}
	if s.gossip != "" {
		args = append(args, "--cluster-listen", s.gossip, "--cluster-key", clusterKey)
	}
	for _, other := range join {
		args = append(args, "--cluster-join", other.gossip)
	}
	s.address, s.process = startNodeOn(t, thisMachine{}, args...)
	return s
}

func (s *server) kill(t *testing.T) {
	t.Helper()
	if err := s.process.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = s.process.Wait() // it was killed
}

func startCluster(t *testing.T) (a, b, c *server) {
	t.Helper()
	a = newServer(t).start(t)
	return a, newServer(t).start(t, a), newServer(t).start(t, a)
}

// unhurried ends only for a test that fails.
func unhurried(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	return ctx
}

// atEnd is t.Cleanup for all at once, since each goodbye to a dead node takes a second.
func atEnd(t *testing.T, f func()) {
	done := make(chan struct{})
	context.AfterFunc(t.Context(), func() { f(); close(done) })
	t.Cleanup(func() { <-done })
}

func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	for ctx := unhurried(t); !done(); time.Sleep(20 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("never: %s", what)
		}
	}
}

func relayedBy(nodes string) p2p.Options {
	return p2p.Options{Game: "cluster/1", Rendezvous: nodes, RelayOnly: true}
}

// gamer plays in this process until the test ends.
type gamer struct {
	*p2p.Room
	confirmed atomic.Int64
	parted    atomic.Bool // from another player
}

type stateless struct{}

func (stateless) Save(buf []byte) []byte { return append(buf, 0) }
func (stateless) Load([]byte) error      { return nil }
func (stateless) Step(p2p.Step)          {}

func playing(t *testing.T) func(*p2p.Room, error) *gamer {
	return func(room *p2p.Room, err error) *gamer {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		g := &gamer{Room: room}
		atEnd(t, func() { _ = room.Close() })
		go func() {
			for room.Wait(t.Context()) == nil {
				tick, err := room.Advance(stateless{}, nil)
				if err != nil || slices.ContainsFunc(tick.Events, func(e p2p.Event) bool { return e.Type == p2p.Left || e.Type == p2p.Split }) {
					g.parted.Store(true)
				}
				g.confirmed.Store(int64(tick.Confirmed))
			}
		}()
		return g
	}
}

// playOn waits for more frames than could have been on their way.
func playOn(t *testing.T, gamers ...*gamer) {
	t.Helper()
	var from int64
	for _, g := range gamers {
		from = max(from, g.confirmed.Load())
	}
	waitFor(t, "the match runs", func() bool {
		return !slices.ContainsFunc(gamers, func(g *gamer) bool { return g.confirmed.Load() < from+20 })
	})
	if slices.ContainsFunc(gamers, func(g *gamer) bool { return g.parted.Load() }) {
		t.Fatal("the players have parted")
	}
}

// caller reaches the node of its choice, where a peer's router would choose for it.
type caller struct {
	*stream.Streams
	identity wire.Identity
	node     atomic.Pointer[netip.AddrPort]
}

func newCaller(t *testing.T, node *server) *caller {
	t.Helper()
	_, key, _ := ed25519.GenerateKey(nil)
	c := &caller{identity: wire.IdentityOf(key)}
	c.turnTo(node.listen)
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	c.Streams, err = stream.NewStreams(key, func(_ wire.ID, piece []byte) {
		_, _ = socket.WriteToUDPAddrPort(append([]byte{wire.KindStream}, piece...), *c.node.Load())
	})
	if err != nil {
		t.Fatal(err)
	}
	atEnd(t, func() { c.Close(); _ = socket.Close() })
	go func() {
		for buf := make([]byte, wire.MaxDatagram); ; {
			n, err := socket.Read(buf)
			if err != nil {
				return
			}
			c.Deliver(wire.Node, buf[1:n])
		}
	}()
	return c
}

func (c *caller) turnTo(node string) { c.node.Store(new(netip.MustParseAddrPort(node))) }

func (c *caller) connect(t *testing.T, id wire.ID) *nodetest.Client {
	t.Helper()
	client, err := nodetest.Connect(unhurried(t), c.Streams, nodeclient.Config{
		Self: id, Identity: c.identity,
		OnMoved: func(to signalling.Address) { c.turnTo(fmt.Sprint(to.Host, ":", to.Port)) },
	})
	if err != nil {
		t.Fatal(err)
	}
	atEnd(t, client.Close)
	return client
}

// The messages of internal/signalling/message.go that a test spells out.
const (
	rawRefusal, rawRegister, rawKnock, rawOpened = "\x01\x00", "\x01\x01", "\x01\x03", "\x01\x04"
	// doorsAt is the place of the count in rawOpened, which the statements follow.
	doorsAt, statementSize = 22, 153
)

func (c *caller) say(t *testing.T, request []byte) (answer []byte) {
	t.Helper()
	conn, err := c.Dial(unhurried(t), wire.Node, wire.Identity{})
	if err == nil {
		defer conn.Abort()
		_ = conn.Write(request) // Read reports it
		answer, err = conn.Read()
	}
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

// doorsOf returns the statements of a room's members, if this very node has it.
func (s *server) doorsOf(t *testing.T, room string) (doors [][]byte) {
	t.Helper()
	invitation, err := code.Find(room)
	if err != nil {
		t.Fatal(err)
	}
	knock := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64([]byte(rawKnock), uint64(invitation.Code)), rand.Uint32()|1)
	answer := newCaller(t, s).say(t, append(knock, 0))
	if string(answer[:2]) != rawOpened {
		return nil
	}
	return slices.Collect(slices.Chunk(answer[doorsAt+1:], statementSize))[:answer[doorsAt]]
}
