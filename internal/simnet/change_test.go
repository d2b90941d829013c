package simnet

import (
	"testing"

	"github.com/tandem/tandem/internal/wire"
)

// pair returns two homes and where a server sees them.
func pair(natA, natB NAT) (n *Network, a, b *station, publicA, publicB wire.Addr) {
	n = New(1, clean)
	a, b = newStation(n, natA), newStation(n, natB)
	server := newStation(n, Public)
	publicA, _ = a.reaches(server, server.addr())
	publicB, _ = b.reaches(server, server.addr())
	return n, a, b, publicA, publicB
}

func TestAnEarlyPacketTakesThePortUnlessItIsShort(t *testing.T) {
	for ttl, want := range map[int]bool{1: false, 2: true, defaultHops + 1: true, defaultHops + 2: false, 64: false} {
		n, a, b, publicA, publicB := pair(PortRestricted, PortRestricted)
		b.TrackUnsolicited()
		a.SendShort(publicB, nil, ttl)
		n.Run(100 * ms)
		if _, got := b.reaches(a, publicA); got != want {
			t.Errorf("after a TTL of %d the answer got in: %v", ttl, got)
		}
	}
}

func TestRebindKeepsAConeACone(t *testing.T) {
	n, a, b, before, publicB := pair(PortRestricted, Public)
	a.Rebind()
	after, _ := a.reaches(b, publicB)
	other := newStation(n, Public)
	elsewhere, _ := a.reaches(other, other.addr())
	_, byOld := b.reaches(a, before)
	_, byNew := b.reaches(a, after)
	if after.AddrPort.Addr() != before.AddrPort.Addr() || elsewhere != after || byOld || !byNew {
		t.Errorf("from %v to %v and %v; reached by the old %v, by the new %v", before, after, elsewhere, byOld, byNew)
	}
}

func TestIPv6HasAFirewallAndNoNAT(t *testing.T) {
	_, a, b, _, _ := pair(Symmetric, Symmetric)
	atB := wire.Addr{AddrPort: b.AddIPv6()}
	atA := wire.Addr{AddrPort: a.AddIPv6()}
	_, unasked := a.reaches(b, atB)
	if source, answered := b.reaches(a, atA); unasked || !answered || source != atB || !atB.AddrPort.Addr().Is6() {
		t.Errorf("let in unasked %v, as an answer %v, from %v", unasked, answered, source)
	}
}

func TestAMappedPortAnswersFromThatPort(t *testing.T) {
	_, a, b, _, _ := pair(Symmetric, Symmetric)
	mapped := wire.Addr{AddrPort: b.MapPort()}
	source, _ := a.reaches(b, mapped)
	if back, _ := b.reaches(a, source); back != mapped {
		t.Errorf("the answer came from %v, want %v", back, mapped)
	}
}

func TestMoveBeside(t *testing.T) {
	_, a, b, _, _ := pair(PortRestricted, PortRestricted)
	old := b.addr()
	b.MoveBeside(a.Machine)
	_, byOld := a.reaches(b, old)
	if _, byNew := a.reaches(b, b.addr()); byOld || !byNew {
		t.Errorf("reached at the old address %v, at the new %v", byOld, byNew)
	}
}

func TestSocketsAreLimitedAndReleased(t *testing.T) {
	_, a, b, _, publicB := pair(PortRestricted, Public)
	a.LimitSockets(1)
	first, _ := a.reaches(b, wire.Addr{AddrPort: publicB.AddrPort, Socket: 1})
	_, second := a.reaches(b, wire.Addr{AddrPort: publicB.AddrPort, Socket: 2})
	a.Release(1)
	if _, open := b.reaches(a, first); second || open || a.Sockets() != 0 {
		t.Errorf("a second opened %v, the first is still open %v", second, open)
	}
}
