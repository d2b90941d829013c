package native

import (
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"testing"

	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match"
)

// gate stands before a new node, and lets one peer's datagrams through if pass says so.
func gate(t *testing.T, pass func(datagram []byte) bool) string {
	node, err := rendezvous.Listen(rendezvous.NodeConfig{Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = node.Close() })
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	go func() {
		var peer netip.AddrPort
		for buf := make([]byte, wire.MaxDatagram); ; {
			switch n, from, err := socket.ReadFromUDPAddrPort(buf); {
			case err != nil:
				return
			case from == node.Addr():
				_, _ = socket.WriteToUDPAddrPort(buf[:n], peer)
			case pass(buf[:n]):
				peer = from
				_, _ = socket.WriteToUDPAddrPort(buf[:n], node.Addr())
			}
		}
	}()
	return socket.LocalAddr().String()
}

func TestANodeMayDieDuringTheHandshake(t *testing.T) {
	var mu sync.Mutex
	pieces := 0
	// The first lives for one flight of the handshake, and only then does the second answer.
	lives := func(first bool) func([]byte) bool {
		return func(datagram []byte) bool {
			mu.Lock()
			defer mu.Unlock()
			if first && datagram[0] == wire.KindStream {
				pieces++
			}
			return first == (pieces <= 2)
		}
	}
	c := driver.Config{Rendezvous: gate(t, lives(true)) + "," + gate(t, lives(false)), Player: match.Player{Game: "test/1", Logger: slog.New(slog.DiscardHandler)}}
	if err := driver.Visit(t.Context(), Network{}, c, func(ask driver.Ask) error {
		_, err := ask(signalling.Query{Limit: 1})
		return err
	}); err != nil {
		t.Error(err)
	}
}
