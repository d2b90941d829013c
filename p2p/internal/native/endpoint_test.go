package native

import (
	"crypto/ed25519"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match"
)

// With no connection open, nothing else would make Close wait.
func TestCloseLetsTheEmulatorSendWhatItHolds(t *testing.T) {
	far, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer far.Close()
	to := netip.MustParseAddrPort(far.LocalAddr().String())
	_, key, _ := ed25519.GenerateKey(nil)
	e := newEndpoint(nil)
	c := driver.Config{Player: match.Player{Key: key}, Emulate: emulate.Conditions{Delay: 100 * time.Millisecond, Reorder: 1}}
	if err := e.start(t.Context(), Network{}, c, driver.Platform{FirstAddrs: []netip.AddrPort{to}}, netip.AddrPort{}); err != nil {
		t.Fatal(err)
	}
	e.emulator.Send(wire.Addr{AddrPort: to}, []byte("bye"))
	_ = e.Close()
	_ = far.SetReadDeadline(time.Now().Add(3 * time.Second))
	for buf, size := make([]byte, 1500), 0; string(buf[:size]) != "bye"; {
		if size, err = far.Read(buf); err != nil {
			t.Fatal(err)
		}
	}
}
