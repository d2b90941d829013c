package relay

import (
	"bytes"
	"testing"

	"github.com/tandem/tandem/internal/vector"
	"github.com/tandem/tandem/internal/wire"
)

// What a member sends is served from the vectors' own bytes, so every later relay is held to them.
func TestVectors(t *testing.T) {
	g := newRig(t)
	g.Relay = New(bytes.NewReader([]byte("the cookies' key"+"\x00\x00\x00\x01first  16 secret"+"\x00\x00\x00\x02second 16 secret")), g)
	g.join(1, 1, true)
	ticket, err := g.Admit(Grant{Room: 1, ID: 2, Member: true})
	if err != nil {
		t.Fatal(err)
	}
	key := NewKey(ticket)
	exchange := func(asked string, request []byte, answered string) Reply {
		t.Helper()
		p, err := ParseReply(vector.Pin(t, answered, g.feed(at(102), vector.Pin(t, asked, request))), key)
		if err != nil {
			t.Fatal(answered, err)
		}
		return p
	}

	p := exchange("hello: nonce 42", Hello(nil, 42), "challenge: for nonce 42")
	if p.Op != OpChallenge || p.Echo != 42 {
		t.Errorf("the challenge is %+v", p)
	}
	q := Bind{Nonce: 42, Cookie: p.Cookie, Serial: 3, About: 1}
	p = exchange(`bind: session 2, secret "second 16 secret", serial 3, about member 1`, q.Build(nil, key), "bound: at 192.0.2.1:102, and member 1 at port 101")
	if p != (Reply{Op: OpBound, Cookie: q.Cookie, Serial: 3, About: 1, Own: at(102).AddrPort, Other: at(101).AddrPort}) {
		t.Errorf("bound is %+v", p)
	}
	p = exchange("bind: the unknown session 9", q.Build(nil, NewKey(Ticket{Session: 9})), "refused: session 9")
	if p != (Reply{Op: OpRefused, Echo: 42, Session: 9}) {
		t.Errorf("refused is %+v", p)
	}

	packet := append(make([]byte, HeaderSize), wire.KindSealed, 0xab)
	PutHeader(packet, 1)
	forwarded := g.feed(at(102), vector.Pin(t, "relayed: for member 1", packet))
	if from, inner, ok := Unwrap(vector.Pin(t, "relayed: as it arrives from member 2", forwarded)); !ok || from != 2 || len(inner) != 2 || g.to != at(101) {
		t.Errorf("%x from %d went to %v", inner, from, g.to)
	}
}
