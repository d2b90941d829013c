package realtime

import (
	"crypto/ed25519"
	"net/netip"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match"
)

type awaitingBye struct {
	wire.Sockets
	heard atomic.Bool
}

func (s *awaitingBye) Send(_ wire.Addr, datagram []byte) {
	if string(datagram) == "bye" {
		s.heard.Store(true)
	}
}

// With no connection open, nothing else would make Close wait.
func TestCloseLetsTheEmulatorSendWhatItHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, key, _ := ed25519.GenerateKey(nil)
		r, out, to := New(), new(awaitingBye), netip.MustParseAddrPort("127.0.0.1:7654")
		c := driver.Config{Player: match.Player{Key: key}, Emulate: emulate.Conditions{Delay: 100 * time.Millisecond, Reorder: 1}}
		if err := r.Start(c, driver.Platform{Sockets: out, FirstAddrs: []netip.AddrPort{to}}, nil); err != nil {
			t.Fatal(err)
		}
		r.emulator.Send(wire.Addr{AddrPort: to}, []byte("bye"))
		if err := r.Close(); err != nil || !out.heard.Load() {
			t.Errorf("Close gave %v, and the datagram was sent: %v", err, out.heard.Load())
		}
	})
}
