package socket

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/wire"
)

var loopback = netip.MustParseAddrPort("127.0.0.1:0")

func note(heard chan<- wire.Addr) Receiver {
	return func(from wire.Addr, _ []byte) {
		select {
		case heard <- from:
		default:
		}
	}
}

func open(t *testing.T, addr netip.AddrPort) (*Socket, <-chan wire.Addr) {
	t.Helper()
	heard := make(chan wire.Addr, 1)
	s := must(Listen(addr, note(heard)))
	t.Cleanup(func() { _ = s.Close() })
	return s, heard
}

func TestAWildcardSocketSpeaksBothFamiliesWithoutAllocating(t *testing.T) {
	wild, wildHeard := open(t, netip.AddrPort{})
	for _, ip := range []netip.Addr{loopback.Addr(), netip.IPv6Loopback()} {
		probe, err := Listen(netip.AddrPortFrom(ip, 0), nil)
		if err != nil {
			t.Logf("this machine has no %v: %v", ip, err)
			continue
		}
		_ = probe.Close()
		s, heard := open(t, netip.AddrPortFrom(ip, 0))
		to, datagram := wire.Addr{AddrPort: LocalAddrs(wild, ip)[0]}, make([]byte, wire.MaxDatagram)
		allocs := testing.AllocsPerRun(200, func() {
			s.Send(to, datagram)
			from := <-wildHeard
			if wild.Send(from, datagram); from.AddrPort != s.LocalAddr() || <-heard != to {
				t.Fatalf("%v was heard as %v", s.LocalAddr(), from)
			}
		})
		if allocs != 0 {
			t.Errorf("%v: %v allocations a round trip", ip, allocs)
		}
	}
}

func TestExtraSocketsComeAndGoWithinTheirBound(t *testing.T) {
	s, answers := open(t, loopback)
	other, heard := open(t, loopback)
	from := reach(t, s, wire.Addr{AddrPort: other.LocalAddr(), Socket: 7}, heard)
	if got := reach(t, other, from, answers); from.AddrPort == s.LocalAddr() || got.Socket != 7 {
		t.Fatalf("sent from %v, and answered as %v", from, got)
	}
	s.Release(7)
	open(t, from.AddrPort)

	for socket := range uint16(maxExtras + 10) {
		s.Send(wire.Addr{AddrPort: other.LocalAddr(), Socket: socket}, nil)
	}
	if len(s.extras) > maxExtras {
		t.Errorf("%d sockets", len(s.extras))
	}
}

func TestAPortIsInUseUntilClose(t *testing.T) {
	s, _ := open(t, loopback)
	for _, addr := range []netip.AddrPort{s.LocalAddr(), netip.AddrPortFrom(netip.Addr{}, s.LocalAddr().Port())} {
		if _, err := Listen(addr, nil); !errors.Is(err, ErrPortInUse) {
			t.Fatalf("%v: %v", addr, err)
		}
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	open(t, s.LocalAddr())
}

func TestReadingSurvivesErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		script := append(slices.Repeat([]error{syscall.ECONNRESET}, maxReadFailures+1), nil, syscall.ECONNRESET, nil, net.ErrClosed)
		start, received := time.Now(), 0
		readAll(nil, func([]byte) (n int, from wire.Addr, err error) {
			err, script = script[0], script[1:]
			return 0, wire.Addr{}, err
		}, func(wire.Addr, []byte) { received++ })
		if received != 2 || time.Since(start) != readPause {
			t.Fatalf("%d datagrams in %v", received, time.Since(start))
		}
	})
}

// On Windows each datagram that is too long for the buffer is an error, and anyone can send those.
func TestLongDatagramsDoNotSlowReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tooLong := &net.OpError{Op: "read", Err: os.NewSyscallError("wsarecvfrom", wsaemsgsize)}
		script := append(slices.Repeat([]error{tooLong}, 3*maxReadFailures), nil, net.ErrClosed)
		start, received := time.Now(), 0
		readAll(nil, func([]byte) (n int, from wire.Addr, err error) {
			err, script = script[0], script[1:]
			return 0, wire.Addr{}, err
		}, func(wire.Addr, []byte) { received++ })
		if received != 1 || time.Since(start) != 0 {
			t.Fatalf("%d datagrams in %v", received, time.Since(start))
		}
	})
}

func TestAPortIsFoundBeyondAReservedBlock(t *testing.T) {
	const block = 50000
	next := uint16(block)
	if err := findPort(loopback, func(addr netip.AddrPort) error {
		port := addr.Port()
		if port == 0 {
			port, next = next, next+1
		}
		if port >= block && port < block+500 {
			return syscall.EACCES
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestLocalAddrsKeepLoopbackApart(t *testing.T) {
	wild, _ := open(t, netip.AddrPort{})
	local, _ := open(t, loopback)
	for _, s := range []*Socket{wild, local} {
		want := []netip.AddrPort{netip.AddrPortFrom(loopback.Addr(), s.LocalAddr().Port())}
		if got := LocalAddrs(s, loopback.Addr()); !slices.Equal(got, want) {
			t.Errorf("with a node on loopback: %v", got)
		}
		for _, a := range LocalAddrs(s, netip.MustParseAddr("192.0.2.1")) {
			if !a.Addr().IsGlobalUnicast() || a.Port() != s.LocalAddr().Port() {
				t.Errorf("with a node elsewhere: %v", a)
			}
		}
	}
}

func TestEmulatorDelaysInOrderWithinItsBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, n := time.Now(), 0
		e := Emulate(senderFunc(func(_ wire.Addr, b []byte) {
			if b[0] != byte(n) || time.Since(start) != near.Delay {
				t.Errorf("datagram %d is %d, after %v", n, b[0], time.Since(start))
			}
			n++
		}), near, 1)
		datagram := []byte{0}
		for range maxHeld + 10 {
			e.Send(wire.Addr{}, datagram)
			datagram[0]++
		}
		time.Sleep(time.Second)
		if e.Close(); n != maxHeld {
			t.Errorf("%d arrived", n)
		}
	})
}

func TestEmulatorSendsNothingByAReleasedSocket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sockets []uint16
		e := Emulate(senderFunc(func(to wire.Addr, _ []byte) { sockets = append(sockets, to.Socket) }), near, 1)
		for socket := range uint16(4) {
			e.SendShort(wire.Addr{Socket: socket}, nil, 2)
		}
		e.Release(1)
		time.Sleep(time.Second)
		if e.Close(); !slices.Equal(sockets, []uint16{0, 2, 3}) {
			t.Errorf("sent by %v", sockets)
		}
	})
}

func TestEmulatorDoesNotAllocate(t *testing.T) {
	out := make(chan struct{})
	e := Emulate(senderFunc(func(wire.Addr, []byte) { out <- struct{}{} }), emulate.Conditions{}, 1)
	defer e.Close()
	datagram := make([]byte, 100)
	if allocs := testing.AllocsPerRun(200, func() { e.Send(wire.Addr{}, datagram); <-out }); allocs != 0 {
		t.Errorf("%v allocations a datagram", allocs)
	}
}

func TestEmulatorPacesAndDropsBeyondItsQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var times []int64
		out := senderFunc(func(wire.Addr, []byte) {
			times = append(times, time.Since(began).Round(time.Millisecond).Milliseconds())
		})
		e := Emulate(out, emulate.Conditions{Delay: 5 * time.Millisecond, Rate: 100_000, Queue: 25 * time.Millisecond}, 1)
		for range 10 {
			e.Send(wire.Addr{}, make([]byte, 1000-emulate.HeaderBytes))
		}
		time.Sleep(time.Second)
		e.Close()
		if !slices.Equal(times, []int64{15, 25, 35}) {
			t.Errorf("sent at %v ms", times)
		}
	})
}
