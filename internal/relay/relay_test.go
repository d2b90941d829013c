package relay

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/pion/stun/v2"

	"github.com/tandem/tandem/internal/wire"
)

// rig is a relay whose last datagram is kept.
type rig struct {
	*Relay
	t    testing.TB
	now  time.Duration
	to   wire.Addr
	last []byte
}

func newRig(t testing.TB) *rig {
	g := &rig{t: t}
	g.Relay = New(rand.NewChaCha8([32]byte{}), g)
	return g
}

func (g *rig) Send(to wire.Addr, datagram []byte) { g.to, g.last = to, append(g.last[:0], datagram...) }

// feed returns what the relay sends in response.
func (g *rig) feed(from wire.Addr, datagram []byte) []byte {
	g.to, g.last = wire.Addr{}, nil
	g.Receive(g.now, from, bytes.Clone(datagram))
	return g.last
}

func at(port uint16) wire.Addr {
	return wire.Addr{AddrPort: netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), port)}
}

type client struct {
	id   wire.ID
	addr wire.Addr
	key  *Key
	bind Bind
}

func (c *client) request() []byte {
	c.bind.Serial++
	return c.bind.Build(nil, c.key)
}

func (g *rig) ask(c *client, datagram []byte, want Op) Reply {
	g.t.Helper()
	p, err := ParseReply(g.feed(c.addr, datagram), c.key)
	if err != nil || p.Op != want || g.to != c.addr {
		g.t.Fatalf("got %+v, %v at %v; want op %d", p, err, g.to, want)
	}
	c.bind.Cookie = p.Cookie
	return p
}

func (g *rig) join(room Room, id wire.ID, member bool) *client {
	ticket, err := g.Admit(Grant{Room: room, ID: id, Member: member})
	if err != nil {
		g.t.Fatal(err)
	}
	c := &client{id: id, addr: at(uint16(room)*100 + uint16(id)), key: NewKey(ticket), bind: Bind{Nonce: 42}}
	g.ask(c, Hello(nil, 42), OpChallenge)
	g.ask(c, c.request(), OpBound)
	return c
}

func relayed(id wire.ID, size int) []byte {
	b := bytes.Repeat([]byte{wire.KindSealed}, size)
	PutHeader(b, id)
	return b
}

func (g *rig) reaches(from, to *client) bool {
	return bytes.Equal(g.feed(from.addr, relayed(to.id, 40)), relayed(from.id, 40)) && g.to == to.addr
}

func TestHeardFollowsBindsAndPackets(t *testing.T) {
	g := newRig(t)
	a, b := g.join(1, 1, true), g.join(1, 2, true)
	heard := func(c *client) time.Duration {
		_, session := parseBind(c.bind.Build(nil, c.key))
		return g.Heard(session)
	}
	g.now = time.Second
	g.ask(b, b.request(), OpBound)
	g.now = 2 * time.Second
	if !g.reaches(a, b) || heard(a) != 2*time.Second || heard(b) != time.Second || g.Heard(0) != 0 {
		t.Errorf("the sender at %v, the receiver at %v", heard(a), heard(b))
	}
}

func TestWhoReachesWhom(t *testing.T) {
	g := newRig(t)
	host, member, joiner, rival := g.join(1, 1, true), g.join(1, 2, true), g.join(1, 3, false), g.join(1, 4, false)
	outsider := g.join(2, 5, true)
	check := func(name string, from, to *client, reaches, told bool) {
		t.Helper()
		if g.reaches(from, to) != reaches {
			t.Errorf("%s: want forwarding to be %v", name, reaches)
		}
		from.bind.About = to.id
		if p := g.ask(from, from.request(), OpBound); (p.Other == to.addr.AddrPort) != told || p.Own != from.addr.AddrPort {
			t.Errorf("%s: the answer is %+v", name, p)
		}
	}
	check("members", member, host, true, true)
	check("member to joiner", host, joiner, true, false)
	check("joiner to member", joiner, host, true, false)
	check("joiners", joiner, rival, false, false)
	check("another room", outsider, host, false, false)
	g.Promote(joiner.key.session)
	check("promoted", joiner, rival, true, false)
	check("to the promoted", host, joiner, true, true)
	g.Revoke(member.key.session)
	check("to the revoked", host, member, false, false)
	if g.reaches(member, host) {
		t.Error("the revoked can still send")
	}
	if p := g.ask(member, member.request(), OpRefused); p.Echo != 42 || p.Session != member.key.session {
		t.Errorf("the refusal is %+v", p)
	}
	if _, err := g.Admit(Grant{Room: 1, ID: host.id}); !errors.Is(err, ErrTaken) {
		t.Errorf("admitting an ID twice: %v", err)
	}
	g.join(1, member.id, true)
	if s := g.Stats(); s.Sessions != 5 || s.Bound != 5 || s.Forwarded != 5 || s.Undeliverable != 3 || s.Refused != 1 {
		t.Errorf("%+v", s)
	}
}

func TestBindingMovesOnlyForItsOwner(t *testing.T) {
	g := newRig(t)
	a, b := g.join(1, 1, true), g.join(1, 2, true)
	home, thief := a.addr, &client{addr: at(666), key: NewKey(Ticket{Session: a.key.session})}

	raced := a.request()
	g.ask(thief, raced, OpChallenge)
	be.PutUint64(raced[10:], uint64(thief.bind.Cookie))
	g.ask(thief, raced, OpRefused)
	g.ask(thief, thief.request(), OpRefused)
	if !g.reaches(b, a) {
		t.Fatal("a thief moved the binding")
	}

	old := a.request()
	a.addr = at(7)
	if p := g.ask(a, relayed(b.id, 40), OpChallenge); p.Echo != uint64(b.id) {
		t.Errorf("the challenge echoes %d", p.Echo)
	}
	g.ask(a, a.request(), OpBound)
	g.feed(home, old)
	if !g.reaches(b, a) || g.reaches(&client{id: a.id, addr: home}, b) || g.Stats().Replayed != 1 {
		t.Errorf("the binding did not move for good: %+v", g.Stats())
	}
}

func TestBindingsAndCookiesExpire(t *testing.T) {
	g := newRig(t)
	a, b := g.join(1, 1, true), g.join(1, 2, true)
	for ; g.now < 2*cookieEpoch; g.now += bindingLife / 2 {
		g.reaches(b, a)
	}
	if g.reaches(b, a) {
		t.Error("forwarded to an address that has long been silent")
	}
	g.ask(a, a.request(), OpChallenge)
	g.now += cookieEpoch
	g.ask(a, a.request(), OpBound)
}

func TestTamperedAnswerIsRefused(t *testing.T) {
	g := newRig(t)
	a := g.join(1, 1, true)
	answer := g.feed(a.addr, a.request())
	for i := range answer {
		answer[i]++
		if _, err := ParseReply(answer, a.key); err == nil {
			t.Errorf("byte %d is not protected", i)
		}
		answer[i]--
	}
}

func TestSTUN(t *testing.T) {
	g := newRig(t)
	ask := func(from wire.Addr, parts ...stun.Setter) *stun.Message {
		q, answer := stun.MustBuild(append([]stun.Setter{stun.TransactionID, stun.BindingRequest}, parts...)...), new(stun.Message)
		if err := stun.Decode(g.feed(from, q.Raw), answer); err != nil || answer.TransactionID != q.TransactionID {
			t.Fatalf("got %v, %v", answer, err)
		}
		return answer
	}
	for _, from := range []wire.Addr{at(9), {AddrPort: netip.MustParseAddrPort("[2001:db8::1]:9")}} {
		var mapped stun.XORMappedAddress
		answer := ask(from, stun.NewSoftware("test"), stun.Fingerprint)
		err := errors.Join(mapped.GetFrom(answer), stun.Fingerprint.Check(answer))
		if err != nil || answer.Type != stun.BindingSuccess || mapped.String() != from.AddrPort.String() {
			t.Errorf("from %v: %v, %v", from, mapped, err)
		}
	}
	answer := ask(at(9), stun.RawAttribute{Type: stun.AttrChangeRequest, Value: []byte{0, 0, 0, 6}})
	if answer.Type != stun.BindingError {
		t.Errorf("asked to answer from elsewhere: %v", answer)
	}
	if g.feed(at(9), answer.Raw) != nil {
		t.Error("answered an answer")
	}
}

func TestForwardingAllocatesNothing(t *testing.T) {
	g := newRig(t)
	a, b := g.join(1, 1, true), g.join(1, 2, true)
	packet := relayed(b.id, 60)
	n := testing.AllocsPerRun(100, func() {
		PutHeader(packet, b.id)
		g.Receive(0, a.addr, packet)
		g.Receive(0, at(666), packet)
	})
	if n != 0 || g.Stats().Forwarded != 101 {
		t.Errorf("%v allocations; %+v", n, g.Stats())
	}
}

func BenchmarkForward(b *testing.B) {
	g := newRig(b)
	from, to := g.join(1, 1, true), g.join(1, 2, true)
	packet := relayed(to.id, 60)
	b.ReportAllocs()
	for b.Loop() {
		PutHeader(packet, to.id)
		g.Receive(0, from.addr, packet)
	}
}

// FuzzReceive checks that a stranger reaches nobody and gains nothing.
func FuzzReceive(f *testing.F) {
	g := newRig(f)
	a, b := g.join(1, 1, true), g.join(1, 2, true)
	f.Add(bytes.Clone(g.last))
	f.Add(a.request())
	f.Add(Hello(nil, 1))
	f.Add(stun.MustBuild(stun.BindingRequest, stun.Fingerprint).Raw)
	for _, size := range []int{HeaderSize, challengeSize - 1, challengeSize, wire.MaxDatagram + 1} {
		f.Add(relayed(b.id, size))
	}
	f.Fuzz(func(t *testing.T, datagram []byte) {
		answer := g.feed(at(666), datagram)
		if answer != nil && (g.to != at(666) || len(answer) > len(datagram) && !wire.IsSTUN(datagram)) {
			t.Errorf("%d bytes from a stranger sent %d to %v", len(datagram), len(answer), g.to)
		}
		g.feed(a.addr, datagram)
		if !g.reaches(a, b) {
			t.Error("the room was disturbed")
		}
		if _, err := ParseReply(datagram, a.key); err != nil && !errors.Is(err, ErrMalformed) && !errors.Is(err, ErrForged) {
			t.Error(err)
		}
	})
}

func TestHiddenAddressIsToldToNobody(t *testing.T) {
	g := newRig(t)
	host, hidden := g.join(1, 1, true), g.join(1, 2, true)
	g.sessions[hidden.key.session].Hidden = true
	host.bind.About = hidden.id
	if p := g.ask(host, host.request(), OpBound); p.Other.IsValid() || !g.reaches(host, hidden) {
		t.Errorf("the answer is %+v, or packets are not forwarded", p)
	}
}
