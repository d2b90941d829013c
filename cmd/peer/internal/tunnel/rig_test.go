package tunnel

import (
	"bytes"
	"context"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p"
)

const patience = 30 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var local = Config{Options: p2p.Options{Listen: "127.0.0.1:0"}}

// running is an end of a tunnel.
type running struct {
	said   string
	cancel func()
	wait   func() error
}

// start returns once the end has announced itself, or failed.
func start(t *testing.T, c Config, run func(context.Context, Config) error) running {
	ctx, cancel := context.WithTimeout(t.Context(), 4*patience)
	said, ended := make(chan string, 8), make(chan error, 1)
	c.Announce = func(line string) error { said <- line; return nil }
	go func() {
		ended <- run(ctx, c)
		close(said)
	}()
	r := running{<-said, cancel, sync.OnceValue(func() error { return <-ended })}
	t.Cleanup(func() { _ = r.stop() })
	return r
}

func (r running) stop() error {
	r.cancel()
	return r.wait()
}

// rig is a tunnel's host, whose insides a test can see, and the game behind it.
type rig struct {
	running
	t    *testing.T
	host *host
	game *net.UDPConn
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, game: listen(t, 0)}
	c := local
	c.Port = addressOf(r.game).Port()
	room, err := p2p.Host(t.Context(), c.options(), rules)
	if err != nil {
		t.Fatal(err)
	}
	r.running = start(t, c, func(ctx context.Context, c Config) error {
		r.host = newHost(newEndpoint(room, c.options().Logger), c)
		return r.host.serve(ctx)
	})
	return r
}

func (r *rig) tryJoin(c Config) running {
	return start(r.t, c, func(ctx context.Context, c Config) error { return Join(ctx, c, r.said) })
}

func (r *rig) join() (running, netip.AddrPort) {
	r.t.Helper()
	g := r.tryJoin(local)
	if g.said == "" {
		r.t.Fatal(g.wait())
	}
	return g, netip.MustParseAddrPort(g.said)
}

// exchange takes a datagram to the game and another back, and returns the source that the game saw.
func (r *rig) exchange(program *net.UDPConn, mouth netip.AddrPort, size int) netip.AddrPort {
	r.t.Helper()
	question, answer := noise(size), noise(size)
	send(r.t, program, mouth, question)
	source := expect(r.t, r.game, question)
	send(r.t, r.game, source, answer)
	if from := expect(r.t, program, answer); from != mouth {
		r.t.Fatalf("the answer came from %v, not %v", from, mouth)
	}
	return source
}

func (r *rig) until(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		r.host.mu.Lock()
		ok := done()
		r.host.mu.Unlock()
		if ok {
			return
		} else if time.Now().After(deadline) {
			r.t.Fatal("waited in vain for ", what)
		}
	}
}

func listen(t *testing.T, port uint16) *net.UDPConn {
	t.Helper()
	socket, err := net.ListenUDP("udp4", loopback(port))
	if err != nil {
		t.Fatal(err)
	}
	enlargeBuffers(socket)
	t.Cleanup(func() { socket.Close() })
	return socket
}

func addressOf(socket *net.UDPConn) netip.AddrPort {
	return netip.MustParseAddrPort(socket.LocalAddr().String())
}

func send(t *testing.T, from *net.UDPConn, to netip.AddrPort, datagram []byte) {
	t.Helper()
	if _, err := from.WriteToUDPAddrPort(datagram, to); err != nil {
		t.Fatal(err)
	}
}

// expect holds the very next datagram to what is wanted.
func expect(t *testing.T, socket *net.UDPConn, want []byte) netip.AddrPort {
	t.Helper()
	buffer := make([]byte, maxSize)
	_ = socket.SetReadDeadline(time.Now().Add(patience)) // the read reports a closed socket
	n, from, err := socket.ReadFromUDPAddrPort(buffer)
	// A peer of another test may still send one of its four kinds to whoever had this port before.
	for err == nil && n > 0 && buffer[0] >= wire.KindSealed && buffer[0] <= wire.KindSealed+3 && !bytes.Equal(buffer[:n], want) {
		n, from, err = socket.ReadFromUDPAddrPort(buffer)
	}
	if err != nil || !bytes.Equal(buffer[:n], want) {
		t.Fatalf("got %.16q of %d bytes, want %.16q of %d: %v", buffer[:n], n, want, len(want), err)
	}
	return from
}
