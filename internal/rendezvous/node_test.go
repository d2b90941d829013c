package rendezvous

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/directory"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
)

func TestACodeAloneCannotClaimARoom(t *testing.T) {
	n := startNode(t, NodeConfig{})
	host, room := hostRoom(t, n, 1)
	stranger := newPeer(t, n.Addr(), 2, newKey())
	own := signalling.Claim{Code: codeOf(room), Identity: wire.IdentityOf(stranger.key), ID: 2, Role: signalling.Role{Host: true, Term: 1}}
	signature := [64]byte(ed25519.Sign(stranger.key, own.SignedBytes()))
	hosts := signalling.Sign(room, signalling.Claim{Identity: wire.IdentityOf(host.key), ID: 1, Role: signalling.Role{Host: true}})
	for name, s := range map[string]signalling.Statement{
		"another key":          {Claim: own, Room: wire.IdentityOf(stranger.key), Signature: signature},
		"the public key":       {Claim: own, Room: hosts.Room, Signature: signature},
		"the host's signature": {Claim: own, Room: hosts.Room, Signature: hosts.Signature},
		"the host's statement": hosts,
	} {
		if _, err := signalling.CheckAnswer(signalling.Register{}, rawAnswer(t, stranger, signalling.Encode(signalling.Register{Statement: s}))); !errors.Is(err, signalling.ErrUnproven) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if contact := must(stranger.connect(t).client.Knock(soon(t), codeOf(room))); contact[0].ID != host.id {
		t.Errorf("the contacts are %v", contact)
	}
}

func TestNodeRefusesWhatItCannotRead(t *testing.T) {
	p := newPeer(t, startNode(t, NodeConfig{}).Addr(), 1, newKey())
	for request, want := range map[string]error{
		"\x02anything": signalling.ErrVersion, "": signalling.ErrBadMessage, "\x01\x03short": signalling.ErrBadMessage,
		string(signalling.Encode(signalling.Registered{})): signalling.ErrBadMessage, string(signalling.Encode(signalling.Knock{ID: wire.Node})): signalling.ErrBadMessage,
	} {
		if _, err := signalling.CheckAnswer(signalling.Knock{}, rawAnswer(t, p, []byte(request))); !errors.Is(err, want) {
			t.Errorf("%q: %v", request, err)
		}
	}
}

func TestGuessingEndsTheConnection(t *testing.T) {
	n := startNode(t, NodeConfig{})
	conn := must(newPeer(t, n.Addr(), 1, newKey()).streams.Dial(soon(t), wire.Node, n.Identity()))
	guess := func(want error) {
		t.Helper()
		if _, err := exchange(soon(t), conn, signalling.Knock{ID: 1}); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	for range directory.MaxWrongCodes - 1 {
		guess(signalling.ErrNoRoom)
	}
	guess(signalling.ErrGuessing)
	guess(stream.ErrClosed)
}

func TestOnlyMembersStay(t *testing.T) {
	t.Parallel()
	n := startNode(t, NodeConfig{joinerLife: time.Second})
	host, room := hostRoom(t, n, 1)
	idle := connected(t, n, 2)
	joiner := must(newPeer(t, n.Addr(), 3, newKey()).streams.Dial(soon(t), wire.Node, n.Identity()))
	_, err := exchange(soon(t), joiner, signalling.Knock{Code: codeOf(room), ID: 3})
	check(t, err)
	eventually(t, "the others are sent away", func() bool { return n.Stats().Connections == 1 })
	if s := n.Stats(); s.Members != 1 || s.Joiners != 0 || host.ticketCount() != 1 {
		t.Fatalf("%+v, and %d tickets", s, host.ticketCount())
	}
	must(idle.client.Knock(soon(t), codeOf(room)))
}

func TestALANPartyArrivesAtOnce(t *testing.T) {
	n := startNode(t, NodeConfig{})
	_, room := hostRoom(t, n, 1)
	var party sync.WaitGroup
	for id := range wire.ID(100) {
		p := newPeer(t, n.Addr(), id+2, newKey())
		party.Go(func() {
			_, err := p.connect(t).client.Knock(soon(t), codeOf(room))
			if err = errors.Join(err, p.register(t, room, false)); err != nil {
				t.Error(err)
			}
		})
	}
	if party.Wait(); n.Stats().Members != 101 {
		t.Fatalf("%+v", n.Stats())
	}
}

func TestListenSaysWhyItFailed(t *testing.T) {
	taken := startNode(t, NodeConfig{}).Addr().String()
	for want, c := range map[error]NodeConfig{
		socket.ErrPortInUse:      {Listen: taken},
		signalling.ErrBadAddress: {Listen: "127.0.0.1:70000"},
		wire.ErrBadKey:           {Listen: loopback.String(), Key: []byte("short")},
	} {
		if _, err := Listen(c); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestAHiddenPeersAddressIsToldToNobody(t *testing.T) {
	n := startNode(t, NodeConfig{})
	_, room := hostRoom(t, n, 1)
	replies := make(chan []byte, 16)
	socket := must(socket.Listen(loopback, func(_ wire.Addr, b []byte) { replies <- bytes.Clone(b) }))
	defer socket.Close()
	asker := newPeer(t, n.Addr(), 2, newKey())
	conn := must(asker.streams.Dial(soon(t), wire.Node, n.Identity()))
	statement := signalling.Sign(room, signalling.Claim{Identity: wire.IdentityOf(asker.key), ID: 2})
	g, err := exchange(soon(t), conn, signalling.Register{Statement: statement})
	check(t, err)
	key, q := relay.NewKey(g.Ticket), relay.Bind{}
	told := func(about *peer) bool {
		eventually(t, "it is bound", func() (bound bool) {
			about.locked(func(now time.Duration) { bound = about.router.Node(now).Bound })
			return bound
		})
		for q.About = about.id; ; {
			q.Serial++
			socket.Send(wire.Addr{AddrPort: n.Addr()}, q.Build(nil, key))
			reply := must(relay.ParseReply(<-replies, key))
			if q.Cookie = reply.Cookie; reply.Op == relay.OpBound {
				return reply.Other.IsValid()
			}
		}
	}
	for i, c := range []struct{ hidden, knocks bool }{{false, true}, {true, true}, {true, false}} {
		p := newPeer(t, n.Addr(), wire.ID(3+i), newKey())
		p.hidden = c.hidden
		if p.connect(t); c.knocks {
			if must(p.client.Knock(soon(t), codeOf(room))); told(p) {
				t.Errorf("as a joiner: %+v", c)
			}
		}
		if check(t, p.register(t, room, false)); told(p) == c.hidden {
			t.Errorf("as a member: %+v", c)
		}
	}
	if _, err := exchange(soon(t), conn, signalling.Register{Statement: statement, Hidden: true}); !errors.Is(err, signalling.ErrBadMessage) {
		t.Errorf("hiding when it is too late: %v", err)
	}
}
