package rendezvous

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"net/netip"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/nodeclient"
	"github.com/tandem/tandem/internal/nodetest"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience is only ever used up by a test that fails.
const patience = 20 * time.Second

var loopback = netip.MustParseAddrPort("127.0.0.1:0")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func codeOf(room ed25519.PrivateKey) code.Code { return code.Of(ed25519.PublicKey(room[32:])) }

func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("never: %s", what)
		}
	}
}

func startNode(t *testing.T, c NodeConfig) *Node {
	if c.Listen == "" {
		c.Listen = loopback.String()
	}
	n := must(Listen(c))
	t.Cleanup(func() { _ = n.Close() })
	return n
}

// peer is wired as a game's is, with a socket, a router and libp2p.
type peer struct {
	id      wire.ID
	key     ed25519.PrivateKey
	streams *stream.Streams
	born    time.Time
	hidden  bool

	mu      sync.Mutex
	router  *path.Router
	client  *nodetest.Client
	tickets int
	held    int // calls of OnHeld
}

func newPeer(t *testing.T, node netip.AddrPort, id wire.ID, key ed25519.PrivateKey) *peer {
	p := &peer{id: id, key: key, born: time.Now()}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.streams = must(stream.NewStreams(key, func(to wire.ID, piece []byte) {
		p.locked(func(now time.Duration) { p.router.Send(now, to, path.Stream, piece) })
	}))
	socket := must(socket.Listen(loopback, func(from wire.Addr, datagram []byte) {
		p.locked(func(now time.Duration) {
			if d, ok := p.router.Receive(now, from, datagram); ok {
				p.streams.Deliver(d.From, d.Payload)
			}
			if p.client != nil && p.router.Node(now).Rejected {
				p.client.Renew()
			}
		})
	}))
	p.router = path.New(path.Config{Self: id, Node: node, Out: socket, Entropy: rand.Reader})

	stop := make(chan struct{})
	go func() {
		for ticks := time.Tick(20 * time.Millisecond); ; {
			select {
			case <-ticks:
				p.locked(p.router.Tick)
			case <-stop:
				return
			}
		}
	}()
	t.Cleanup(func() { p.streams.Close(); close(stop); _ = socket.Close() })
	return p
}

func (p *peer) locked(f func(now time.Duration)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f(time.Since(p.born))
}

func (p *peer) config() nodeclient.Config {
	return nodeclient.Config{Self: p.id, Hidden: p.hidden, Identity: wire.IdentityOf(p.key), OnTicket: func(t relay.Ticket) {
		p.locked(func(now time.Duration) { p.tickets++; p.router.SetTicket(now, t) })
	}, OnHeld: func() { p.locked(func(time.Duration) { p.held++ }) }}
}

func (p *peer) connect(t *testing.T) *peer {
	c := must(nodetest.Connect(soon(t), p.streams, p.config()))
	t.Cleanup(c.Close)
	p.locked(func(time.Duration) { p.client = c })
	return p
}

func (p *peer) register(t *testing.T, room ed25519.PrivateKey, host bool) error {
	_, err := p.client.Register(soon(t), room, signalling.Role{Host: host}, nil)
	return err
}

func (p *peer) ticketCount() (n int) {
	p.locked(func(time.Duration) { n = p.tickets })
	return n
}

func connected(t *testing.T, n *Node, id wire.ID) *peer {
	return newPeer(t, n.Addr(), id, newKey()).connect(t)
}

func hostRoom(t *testing.T, n *Node, id wire.ID) (*peer, ed25519.PrivateKey) {
	host, room := connected(t, n, id), newKey()
	check(t, host.register(t, room, true))
	return host, room
}

// rawAnswer sends the node one message that no Client would.
func rawAnswer(t *testing.T, p *peer, request []byte) []byte {
	conn := must(p.streams.Dial(soon(t), wire.Node, wire.Identity{}))
	defer conn.Close()
	check(t, conn.Write(request))
	return must(conn.Read())
}

// fakeNode gives one answer to everything.
func fakeNode(t *testing.T, answer []byte) netip.AddrPort {
	return standIn(t, func(conn *stream.Conn) {
		if _, err := conn.Read(); err == nil {
			_ = conn.Write(answer)
		}
	})
}

// standIn takes connections as a node does, and serves them one at a time.
func standIn(t *testing.T, serve func(*stream.Conn)) netip.AddrPort {
	var udp *socket.Socket
	ready := make(chan struct{})
	server := must(stream.NewServer(newKey(), wire.ConnLimits{Conns: 9, PerSource: 9}, func(to wire.Addr, piece []byte) {
		<-ready
		udp.Send(to, append([]byte{wire.KindStream}, piece...))
	}))
	udp = must(socket.Listen(loopback, func(from wire.Addr, datagram []byte) { server.Deliver(from, datagram[1:]) }))
	close(ready)
	go func() {
		for conn, err := server.Accept(t.Context()); err == nil; conn, err = server.Accept(t.Context()) {
			serve(conn)
		}
	}()
	t.Cleanup(func() { server.Close(); _ = udp.Close() })
	return udp.LocalAddr()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

// exchange makes one request on a bare connection, and says no hello.
func exchange(ctx context.Context, conn *stream.Conn, request signalling.Message) (signalling.Answer, error) {
	defer context.AfterFunc(ctx, conn.Abort)()
	_ = conn.Write(signalling.Encode(request)) // Read reports a failure
	answer, err := conn.Read()
	if err != nil {
		return signalling.Answer{}, err
	}
	return signalling.CheckAnswer(request, answer)
}
