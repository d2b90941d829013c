package main

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"io"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/tandem/tandem/cmd/peer/internal/sidecar"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/rpc"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p"
)

// laterNode welcomes everyone with versions 2 and 3, and says no more.
func laterNode(t *testing.T) string {
	var (
		mu     sync.Mutex
		server *stream.Server
		stun   *relay.Relay
	)
	mu.Lock()
	defer mu.Unlock()
	limits := wire.ConnLimits{Conns: 99, PerSource: 99}
	socket, err := socket.Serve(netip.MustParseAddrPort("127.0.0.1:0"), limits, func(from wire.Addr, datagram []byte) {
		mu.Lock()
		defer mu.Unlock()
		if len(datagram) > 0 && datagram[0] == wire.KindStream {
			server.Deliver(from, datagram[1:])
		} else {
			stun.Receive(0, from, datagram)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	_, key, _ := ed25519.GenerateKey(nil)
	stun = relay.New(rand.Reader, socket)
	if server, err = stream.NewServer(key, limits, func(to wire.Addr, piece []byte) { socket.Send(to, append([]byte{wire.KindStream}, piece...)) }); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close(); _ = socket.Close() })
	go func() {
		for conn, err := server.Accept(t.Context()); err == nil; conn, err = server.Accept(t.Context()) {
			_ = conn.Write([]byte("\x01\x06" + `{"versions":[2,3]}`))
		}
	}()
	return socket.LocalAddr().String()
}

// Any wait for more than the welcome would end in another error.
func TestANodeOfLaterVersionsIsExplained(t *testing.T) {
	const both = "the node speaks versions 2, 3 of the rendezvous protocol, and this program version 1"
	options := p2p.Options{Game: "test/1", Rendezvous: laterNode(t)}
	_, hosting := p2p.Host(t.Context(), options, p2p.Rules{Players: 2})
	_, joining := p2p.Join(t.Context(), options, "K7QX-M2PA-9TRD")
	for _, err := range []error{hosting, joining} {
		if !errors.Is(err, p2p.ErrMismatch) || !strings.Contains(err.Error(), both) {
			t.Errorf("p2p: %v", err)
		}
	}

	out, err := execute(t, doctorCommand(), "--rendezvous", options.Rendezvous)
	if err == nil || !strings.Contains(err.Error(), both) || !strings.Contains(strings.Join(strings.Fields(out), " "), both) {
		t.Errorf("the doctor: %v, after\n%s", err, out)
	}

	calls, game := io.Pipe()
	answers, peer := io.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() { peer.CloseWithError(sidecar.Serve(t.Context(), calls, peer, rpc.Config{Options: options})) })
	_, _ = io.WriteString(game, `{"jsonrpc":"2.0","id":1,"method":"join","params":{"game":"test/1","code":"K7QX-M2PA-9TRD"}}`+"\n")
	if line, err := bufio.NewReader(answers).ReadString('\n'); !strings.Contains(line, both) || !strings.Contains(line, `"reason":"mismatch"`) {
		t.Errorf("the side-car: %s, %v", line, err)
	}
	_ = game.Close()
	serving.Wait()
}
