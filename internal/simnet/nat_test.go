package simnet

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/wire"
)

const ms = time.Millisecond

var clean = emulate.Conditions{Delay: 10 * ms}

// station is a machine that remembers what it receives.
type station struct {
	*Machine
	got []arrival
}

type arrival struct {
	at   time.Duration
	from wire.Addr
	text string
}

func (s *station) record(from wire.Addr, datagram []byte) {
	s.got = append(s.got, arrival{s.net.Now(), from, string(datagram)})
	clear(datagram)
}

func newStation(n *Network, nat NAT) *station {
	s := new(station)
	s.Machine = n.Add(nat, s.record)
	return s
}

func (s *station) addr() wire.Addr { return wire.Addr{AddrPort: s.Local()} }

// reaches sends one datagram, and returns its source as the receiver saw it.
func (s *station) reaches(other *station, at wire.Addr) (source wire.Addr, ok bool) {
	other.got = nil
	s.Send(at, []byte("hello"))
	s.net.Run(100 * ms)
	if len(other.got) == 0 {
		return source, false
	}
	return other.got[0].from, true
}

func TestWhomEachNATLetsIn(t *testing.T) {
	type behaviour struct{ reply, otherPort, stranger, keepsPort, samePort, afterSilence bool }
	for nat, want := range map[NAT]behaviour{
		Public:            {true, true, true, true, true, true},
		FullCone:          {true, true, true, true, true, false},
		AddressRestricted: {true, true, false, true, true, false},
		PortRestricted:    {true, false, false, true, true, false},
		Symmetric:         {true, false, false, false, false, false},
	} {
		n := New(1, clean)
		home, server, stranger := newStation(n, nat), newStation(n, Public), newStation(n, Public)
		var got behaviour
		public, _ := home.reaches(server, server.addr())
		_, got.reply = server.reaches(home, public)
		_, got.otherPort = server.reaches(home, wire.Addr{AddrPort: public.AddrPort, Socket: 1})
		_, got.stranger = stranger.reaches(home, public)
		got.keepsPort = public.AddrPort.Port() == home.Local().Port()
		second, _ := home.reaches(stranger, stranger.addr())
		got.samePort = second == public

		n.Run(29 * time.Second)
		if _, ok := server.reaches(home, public); !ok {
			t.Errorf("%v: the mapping expired early", nat)
		}
		n.Run(time.Second)
		_, got.afterSilence = server.reaches(home, public)
		if got != want {
			t.Errorf("%v:\n got %+v\nwant %+v", nat, got, want)
		}
	}
}

func TestOutgoingTrafficKeepsAMapping(t *testing.T) {
	n := New(1, clean)
	home, server := newStation(n, Symmetric), newStation(n, Public)
	first, _ := home.reaches(server, server.addr())
	for range 10 {
		n.Run(25 * time.Second)
		if source, _ := home.reaches(server, server.addr()); source != first {
			t.Fatalf("moved from %v to %v", first, source)
		}
	}
	for range 100 {
		n.Run(mappingLife)
		if source, ok := home.reaches(server, server.addr()); !ok || source == first {
			t.Fatalf("after silence: %v, %v", source, ok)
		}
	}
	if len(home.router.ports) != 2 || len(home.router.flows) != 1 {
		t.Errorf("kept %d ports and %d flows", len(home.router.ports), len(home.router.flows))
	}
}

func TestCrossingProbesBothGetIn(t *testing.T) {
	n := New(1, clean)
	a, b, server := newStation(n, PortRestricted), newStation(n, PortRestricted), newStation(n, Public)
	publicA, _ := a.reaches(server, server.addr())
	publicB, _ := b.reaches(server, server.addr())
	a.Send(publicB, nil)
	b.Send(publicA, nil)
	if n.Run(time.Second); len(a.got) != 1 || len(b.got) != 1 {
		t.Errorf("got %v and %v", a.got, b.got)
	}
}

func TestNeighboursMeetOnlyOnTheLAN(t *testing.T) {
	n := New(1, clean)
	a, b, server := newStation(n, FullCone), new(station), newStation(n, Public)
	b.Machine = n.AddBeside(a.Machine, b.record)
	publicA, _ := a.reaches(server, server.addr())
	publicB, _ := b.reaches(server, server.addr())
	if publicA.AddrPort.Addr() != publicB.AddrPort.Addr() || publicA == publicB {
		t.Errorf("seen as %v and %v", publicA, publicB)
	}
	if _, ok := server.reaches(b, publicB); !ok || n.Sent(server.Machine, b.Machine).Packets != 1 {
		t.Error("the server's reply did not go to the second machine")
	}
	if source, _ := a.reaches(b, b.addr()); source != a.addr() {
		t.Errorf("on the LAN, seen as %v", source)
	}
	if _, ok := a.reaches(b, publicB); ok {
		t.Error("the NAT hairpins")
	}
	if _, ok := server.reaches(b, b.addr()); ok {
		t.Error("a LAN address was reached from outside")
	}
}

func TestEachSocketHasItsOwnPort(t *testing.T) {
	n := New(1, clean)
	home, server := newStation(n, PortRestricted), newStation(n, Public)
	for _, number := range []uint16{0, 1, 65535} {
		public, _ := home.reaches(server, wire.Addr{AddrPort: server.Local(), Socket: number})
		if source, ok := server.reaches(home, public); !ok || source.Socket != number {
			t.Errorf("the reply to socket %d came as %+v", number, source)
		}
	}
}

func TestRenumberAndRemove(t *testing.T) {
	for _, tcp := range []bool{false, true} {
		n := New(1, clean)
		home, server := newStation(n, FullCone), newStation(n, Public)
		to := wire.Addr{AddrPort: server.Local(), TCP: tcp}
		old, _ := home.reaches(server, to)
		home.Renumber()
		guess := old
		guess.AddrPort = netip.AddrPortFrom(endpointAt(home.router.ip, 0).addrPort().Addr(), old.AddrPort.Port())
		_, byOld := server.reaches(home, old)
		_, byGuess := server.reaches(home, guess)
		fresh, _ := home.reaches(server, to)
		_, byFresh := server.reaches(home, fresh)
		home.Remove()
		_, removedHears := server.reaches(home, fresh)
		_, removedSpeaks := home.reaches(server, to)
		got := []bool{byOld, byGuess, byFresh, removedHears, removedSpeaks}
		if want := []bool{false, false, true, false, false}; !slices.Equal(got, want) {
			t.Errorf("TCP %v: got %v, want %v", tcp, got, want)
		}
	}
}
