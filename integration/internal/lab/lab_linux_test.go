//go:build !race

package lab

import (
	"net"
	"net/netip"
	"os/exec"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	Privilege()
	m.Run()
}

// socket tells what arrives by sending a marker after it, so that no test has
// to wait out a silence.
type socket struct {
	*net.UDPConn
	t    *testing.T
	addr netip.AddrPort
}

func listen(t *testing.T, h *Host, addr netip.Addr) socket {
	t.Helper()
	s := socket{t: t}
	h.must(func() (err error) {
		s.UDPConn, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(addr, 0)))
		return err
	})
	t.Cleanup(func() { s.Close() })
	s.addr = s.LocalAddr().(*net.UDPAddr).AddrPort()
	return s
}

func (s socket) send(to netip.AddrPort, size int) {
	s.t.Helper()
	if _, err := s.WriteToUDPAddrPort(make([]byte, size), to); err != nil {
		s.t.Fatal(err)
	}
}

func (s socket) next() (from netip.AddrPort, size int) {
	s.t.Helper()
	_ = s.SetReadDeadline(time.Now().Add(startLimit)) // fails only once closed
	size, from, err := s.ReadFromUDPAddrPort(make([]byte, frameRoom))
	if err != nil {
		s.t.Fatal(err)
	}
	return from, size
}

// seenBy returns the address at which a public socket sees this one.
func (s socket) seenBy(server socket) netip.AddrPort {
	s.t.Helper()
	s.send(server.addr, 1)
	from, _ := server.next()
	return from
}

// admits tells whether a datagram gets through to s at its public address,
// ahead of a marker from a socket of the same host that is known to.
func (s socket) admits(public netip.AddrPort, from socket, size int, known socket) bool {
	s.t.Helper()
	from.send(public, size)
	known.send(public, 0)
	if _, got := s.next(); got == 0 {
		return false
	}
	s.next()
	return true
}

func TestEachNATMapsAndFiltersAsItsNameSays(t *testing.T) {
	type behaviour struct{ onePort, otherPort, otherAddress bool }
	for nat, want := range map[NAT]behaviour{
		FullCone:          {true, true, true},
		AddressRestricted: {true, true, false},
		PortRestricted:    {true, false, false},
		Symmetric:         {false, false, false},
	} {
		t.Run(string(nat), func(t *testing.T) {
			t.Parallel()
			l := New(t)
			server, home := l.Host(IPv4), l.Router(Config{NAT: nat}).Host()
			s, known := listen(t, home, home.Addr4), listen(t, server, server.Addr4)
			otherPort, otherAddress := listen(t, server, server.Addr4), listen(t, server, server.AddAddress())
			public := s.seenBy(known)
			got := behaviour{otherPort: s.admits(public, otherPort, 1, known), otherAddress: s.admits(public, otherAddress, 1, known)}
			// Two random ports may be equal; three hardly.
			got.onePort = s.seenBy(otherPort) == public && s.seenBy(otherAddress) == public
			if got != want || public.Addr() != home.Public {
				t.Errorf("got %+v at %v, want %+v at %v", got, public, want, home.Public)
			}
		})
	}
}

func TestAnEarlyPacketTakesThePortOnlyWhereItIsTracked(t *testing.T) {
	t.Parallel()
	for _, tracks := range []bool{false, true} {
		l := New(t)
		server, home := l.Host(IPv4), l.Router(Config{TracksUnsolicited: tracks}).Host()
		s, known, early := listen(t, home, home.Addr4), listen(t, server, server.Addr4), listen(t, server, server.Addr4)
		public := s.seenBy(known)
		if s.admits(public, early, 1, known) || (s.seenBy(early) != public) != tracks {
			t.Errorf("wrong with TracksUnsolicited %v", tracks)
		}
	}
}

func TestRebindAndRenumberChangeThePublicAddress(t *testing.T) {
	t.Parallel()
	l := New(t)
	server, router := l.Host(IPv4), l.Router(Config{})
	home := router.Router(Config{}).Host()
	s, known := listen(t, home, home.Addr4), listen(t, server, server.Addr4)
	first := s.seenBy(known)
	router.Rebind()
	second := s.seenBy(known)
	router.Renumber()
	third := listen(t, home, home.Addr4).seenBy(known)
	if second.Addr() != first.Addr() || second.Port() == first.Port() || third.Addr() == first.Addr() || third.Addr() != home.Public {
		t.Errorf("seen at %v, %v and %v", first, second, third)
	}
}

func TestANarrowCableLosesLongPacketsAndDelaysTheRest(t *testing.T) {
	t.Parallel()
	l := New(t)
	server, home := l.Host(DualStack), l.Router(Config{Family: DualStack}).Host()
	home.Narrow(1280)
	sent := l.Count(server.Site, home.Site)
	for longest, addrs := range map[int][2]netip.Addr{1252: {home.Addr4, server.Addr4}, 1232: {home.Addr6, server.Addr6}} {
		s, known := listen(t, home, addrs[0]), listen(t, server, addrs[1])
		public := s.seenBy(known)
		began := time.Now()
		if !s.admits(public, known, longest, known) || s.admits(public, known, longest+1, known) {
			t.Errorf("the longest datagram to %v is not %d bytes", public, longest)
		}
		if took := time.Since(began); took < 4*Delay {
			t.Errorf("two crossings took %v", took)
		}
	}
	if got := sent(); got != 8 {
		t.Errorf("counted %d packets, want 8", got)
	}
}

func TestProgramsEndWithTheirTest(t *testing.T) {
	t.Parallel()
	cmd := exec.Command("sleep", "60")
	t.Run("lab", func(t *testing.T) {
		if err := New(t).Host(IPv4).Start(cmd); err != nil {
			t.Fatal(err)
		}
	})
	if cmd.Process != nil && cmd.Wait() == nil {
		t.Error("the program ran to its end")
	}
}
