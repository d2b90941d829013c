package socket

import (
	"bytes"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// echoing returns batches through an Outbox, but only while the gate is unlocked. Each answer
// follows one that the system refuses.
func echoing(t *testing.T, addr netip.AddrPort) (port uint16, gate *sync.Mutex, largest *int) {
	gate, largest = new(sync.Mutex), new(int)
	gate.Lock()
	defer gate.Unlock()
	var out *Outbox
	l := must(ServeBatches(addr, wire.ConnLimits{Conns: 9, PerSource: 9}, func(batch []Arrival) {
		gate.Lock()
		defer gate.Unlock()
		*largest = max(*largest, len(batch))
		for _, a := range batch {
			out.Send(wire.Addr{AddrPort: netip.AddrPortFrom(a.From.AddrPort.Addr(), 0)}, a.Datagram)
			out.Send(a.From, a.Datagram)
		}
		out.Flush()
	}))
	out = l.NewOutbox()
	t.Cleanup(func() { _ = l.Close() })
	return l.LocalAddr().Port(), gate, largest
}

func TestBatchesComeBackInOrderFromTheAddressThatWasAsked(t *testing.T) {
	const burst = 2*batchSize + 9
	for _, c := range []struct {
		listen netip.AddrPort
		ask    string
	}{{loopback, "127.0.0.1"}, {netip.AddrPort{}, "127.0.0.2"}, {netip.AddrPort{}, "::1"}} {
		port, gate, largest := echoing(t, c.listen)
		// A connected socket hears no other address.
		conn, err := net.DialUDP("udp", nil, &net.UDPAddr{IP: net.ParseIP(c.ask), Port: int(port)})
		if err != nil {
			t.Logf("this machine has no %s: %v", c.ask, err)
			continue
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(patience))
		buf := make([]byte, 2*slotSize)
		gate.Lock()
		must(conn.Write(buf)) // too long, and not to be taken for a shorter one
		for i := range burst {
			must(conn.Write(bytes.Repeat([]byte{byte(i)}, i)))
		}
		gate.Unlock()
		for i := range burst {
			if n, err := conn.Read(buf); err != nil || !bytes.Equal(buf[:n], bytes.Repeat([]byte{byte(i)}, i)) {
				t.Fatalf("%s: answer %d has %d bytes, %v", c.ask, i, n, err)
			}
		}
		// A lone datagram waits for no other.
		allocs := testing.AllocsPerRun(100, func() {
			must(conn.Write(buf[:80]))
			must(conn.Read(buf))
		})
		gate.Lock()
		if allocs != 0 || *largest != batchSize {
			t.Errorf("%s: %v allocations a round trip, and batches of up to %d", c.ask, allocs, *largest)
		}
		gate.Unlock()
	}
}
