package socket

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/internal/vector"
	"github.com/tandem/tandem/internal/wire"
)

// patience is only ever used up by a test that fails.
const patience = 10 * time.Second

func listening(t *testing.T, addr netip.AddrPort, limits wire.ConnLimits) (*Listener, <-chan wire.Addr) {
	heard := make(chan wire.Addr, 1)
	l := must(Serve(addr, limits, note(heard)))
	t.Cleanup(func() { _ = l.Close() })
	return l, heard
}

// reach sends until the other side hears, and returns whom it heard.
func reach(t *testing.T, s wire.Sender, to wire.Addr, heard <-chan wire.Addr) wire.Addr {
	t.Helper()
	for start := time.Now(); time.Since(start) < patience; {
		s.Send(to, []byte("hello"))
		select {
		case from := <-heard:
			return from
		case <-time.After(staleAfter):
		}
	}
	t.Fatalf("nothing reaches %v", to)
	return wire.Addr{}
}

func TestTCPConnectsAgainAndDoesNotAllocate(t *testing.T) {
	s, answers := open(t, loopback)
	first, heard := listening(t, loopback, wire.ConnLimits{Conns: 9, PerSource: 9})
	node := wire.Addr{AddrPort: first.LocalAddr(), TCP: true}
	reach(t, s, node, heard)
	_ = first.Close()
	l, heard := listening(t, node.AddrPort, wire.ConnLimits{Conns: 9, PerSource: 9})
	from := reach(t, s, node, heard)

	datagram := make([]byte, wire.MaxDatagram)
	if allocs := testing.AllocsPerRun(200, func() {
		s.Send(node, datagram)
		if l.Send(<-heard, datagram); <-answers != node {
			t.Fatal("the answer came from elsewhere")
		}
	}); allocs != 0 || !from.TCP {
		t.Errorf("%v allocations a round trip with %v", allocs, from)
	}

	s.Lose([]netip.Addr{loopback.Addr()})
	for start := time.Now(); reach(t, s, node, heard) == from; {
		if time.Since(start) > patience {
			t.Fatal("the connection outlives its address")
		}
	}
}

func TestANodeNeedsItsPortForTCPToo(t *testing.T) {
	taken := must(net.ListenTCP("tcp", net.TCPAddrFromAddrPort(loopback)))
	defer taken.Close()
	if _, err := Serve(tcpAddr(taken.Addr()), wire.ConnLimits{}, nil); !errors.Is(err, ErrPortInUse) {
		t.Fatal(err)
	}
	open(t, tcpAddr(taken.Addr())) // UDP was given back
}

func TestANodeBoundsItsTCPConnections(t *testing.T) {
	for _, limits := range []wire.ConnLimits{{Conns: 1, PerSource: 9}, {Conns: 9, PerSource: 1}} {
		l, heard := listening(t, loopback, limits)
		node := wire.Addr{AddrPort: l.LocalAddr(), TCP: true}
		first, _ := open(t, loopback)
		reach(t, first, node, heard)
		extra := must(net.Dial("tcp", node.AddrPort.String()))
		_ = extra.SetDeadline(time.Now().Add(patience))
		if _, err := extra.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("%+v: %v", limits, err)
		}
		_, _ = extra.Close(), first.Close()
		next, _ := open(t, loopback)
		reach(t, next, node, heard)
	}
}

func TestAStalledPipeDropsWhatIsStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		p := newPipe()
		go p.run(t.Context(), ours, wire.Addr{}, nil)
		for i := range byte(100) {
			p.send([]byte{i})
			time.Sleep(staleAfter/2 - time.Millisecond)
		}
		start := time.Now()
		// The first was already being written.
		if got, _ := io.ReadAll(theirs); !bytes.Equal(got, []byte{0, 1, 0, 0, 1, 98, 0, 1, 99}) {
			t.Errorf("read %v", got)
		}
		if time.Since(start) > tcpIdle {
			t.Errorf("a silent connection lasted %v", time.Since(start))
		}
	})
}

func TestAFullPipeDropsTheOldest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipe()
		for i := range byte(200) {
			p.send(bytes.Repeat([]byte{i}, 1024-stampSize-frameHeader))
		}
		if batch := p.take(nil); batch[frameHeader] != 200-maxQueued/1024 || len(batch) > tcpBatch+1024 {
			t.Errorf("%d bytes, from datagram %d", len(batch), batch[frameHeader])
		}
	})
}

type timeless struct{ io.Reader }

func (timeless) SetReadDeadline(time.Time) error { return nil }

func FuzzReadFrames(f *testing.F) {
	f.Add([]byte{0, 2, 7, 7, 0, 0, 0, 9, 1})
	f.Add(append([]byte{5, 0xdd}, make([]byte, 2000)...))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var again []byte
		readFrames(timeless{bytes.NewReader(stream)}, func(d []byte) {
			again = append(append(again, byte(len(d)>>8), byte(len(d))), d...)
			if len(d) > maxFrame || !bytes.HasPrefix(stream, again) {
				t.Fatalf("%x holds no %x", stream, d)
			}
		})
	})
}

func TestTCPVector(t *testing.T) {
	p := newPipe()
	p.send([]byte("abc"))
	p.send([]byte("de"))
	var stream []byte
	for p.queue.Len() > 0 {
		_, frame := p.pop()
		stream = append(stream, frame...)
	}
	var got string
	readFrames(timeless{bytes.NewReader(vector.Pin(t, "TCP: the datagrams abc and de", stream))}, func(b []byte) { got += string(b) + ";" })
	if got != "abc;de;" {
		t.Errorf("read as %q", got)
	}
}
