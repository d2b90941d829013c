package rendezvous

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/nodeclient"
	"github.com/tandem/tandem/internal/nodetest"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
)

// meet takes a joiner to the host, through the relay.
func meet(t *testing.T, joiner, host *peer, contacts []signalling.Contact) (a, b *stream.Conn) {
	t.Helper()
	contact := contacts[0]
	if contact != (signalling.Contact{ID: host.id, Identity: wire.IdentityOf(host.key)}) {
		t.Fatalf("the contact is %v", contact)
	}
	return must(joiner.streams.Dial(soon(t), contact.ID, contact.Identity)), must(host.streams.Accept(soon(t)))
}

func TestAJoinerFindsTheHostAndBecomesAMember(t *testing.T) {
	var log bytes.Buffer
	n := startNode(t, NodeConfig{Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	host, room := hostRoom(t, n, 1)
	joiner := connected(t, n, 2)
	if _, err := joiner.client.Knock(soon(t), codeOf(room)^1); !errors.Is(err, signalling.ErrNoRoom) || signalling.Reason(err) != "no_room" {
		t.Fatalf("a wrong code: %v", err)
	}
	a, _ := meet(t, joiner, host, must(joiner.client.Knock(soon(t), codeOf(room))))
	a.Close()
	check(t, joiner.register(t, room, false))
	if s := n.Stats(); s.Rooms != 1 || s.Members != 2 || s.Joiners != 0 || s.Refusals != 1 || joiner.ticketCount() != 1 {
		t.Fatalf("%+v, and %d tickets", s, joiner.ticketCount())
	}

	host.client.Close()
	eventually(t, "the host's entry ends", func() bool { return n.Stats().Members == 1 })
	late := connected(t, n, 3)
	a, _ = meet(t, late, joiner, must(late.client.Knock(soon(t), codeOf(room))))
	a.Close()

	joiner.client.Close()
	eventually(t, "the room ends with its last member", func() bool {
		s := n.Stats()
		return s.Rooms+s.Members+s.Joiners+s.Relay.Sessions == 0
	})
	if err := joiner.register(t, room, true); !errors.Is(err, signalling.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
	check(t, n.Close())
	if text := log.String(); !strings.Contains(text, "no_room") || strings.Contains(text, codeOf(room).String()[:9]) {
		t.Errorf("the log is %s", text)
	}
}

func TestARoomOutlivesItsNode(t *testing.T) {
	for name, end := range map[string]func(*Node) error{
		"stopped": (*Node).Close,
		"crashed": func(n *Node) error { return n.socket.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			old := startNode(t, NodeConfig{})
			host, room := hostRoom(t, old, 1)
			guest := connected(t, old, 2)
			a, b := meet(t, guest, host, must(guest.client.Knock(soon(t), codeOf(room))))
			defer a.Close()
			check(t, guest.register(t, room, false))

			host.locked(func(time.Duration) { must(host.router.KeyShare(guest.id)) })
			guest.locked(func(time.Duration) { must(guest.router.KeyShare(host.id)) })

			check(t, end(old))
			n := startNode(t, NodeConfig{Listen: old.Addr().String()})
			start := time.Now()
			check(t, errors.Join(a.Write([]byte("ping")), b.Write([]byte("pong"))))
			if got := string(must(b.Read())) + string(must(a.Read())); got != "pingpong" {
				t.Fatal(got)
			}
			t.Logf("relaying again after %v", time.Since(start))
			// The connection's idle timeout, which is longer, must not be what saves us.
			if s := n.Stats(); s.Members != 2 || host.ticketCount() != 2 || time.Since(start) > 10*time.Second {
				t.Fatalf("%+v, and %d tickets", s, host.ticketCount())
			}
			late := connected(t, n, 3)
			c, _ := meet(t, late, host, must(late.client.Knock(soon(t), codeOf(room))))
			c.Close()
		})
	}
}

func TestTwoLineagesContend(t *testing.T) {
	t.Parallel()
	n := startNode(t, NodeConfig{})
	first, room := hostRoom(t, n, 1)
	second, joiner := connected(t, n, 2), connected(t, n, 3)
	held := func() bool {
		return must(second.client.Register(soon(t), room, signalling.Role{Lineage: 7, Host: true, Term: 9}, nil))
	}
	if !held() {
		t.Fatal("a living lineage lost its code")
	}
	if contacts := must(joiner.client.Knock(soon(t), codeOf(room))); len(contacts) != 1 || contacts[0].ID != first.id {
		t.Fatalf("the contacts are %v", contacts)
	}
	first.locked(func(time.Duration) { // which freezes it
		eventually(t, "the code passes on", func() bool { return !held() })
	})
	eventually(t, "the first is told", func() (told bool) {
		first.locked(func(time.Duration) { told = first.held > 0 })
		return told
	})
	a, _ := meet(t, joiner, second, must(joiner.client.Knock(soon(t), codeOf(room))))
	a.Close()
}

func TestTheRelayWorksWhileMembersFollowANewKey(t *testing.T) {
	n := startNode(t, NodeConfig{})
	host, old := hostRoom(t, n, 1)
	guest, room := connected(t, n, 2), newKey()
	check(t, guest.register(t, old, false))
	check(t, host.register(t, room, true))
	a, _ := meet(t, guest, host, []signalling.Contact{{ID: host.id, Identity: wire.IdentityOf(host.key)}})
	a.Close()
	check(t, guest.register(t, room, false))
	if tickets := host.ticketCount() + guest.ticketCount(); tickets != 2 {
		t.Errorf("%d tickets", tickets)
	}
	if _, err := connected(t, n, 3).client.Knock(soon(t), codeOf(old)); !errors.Is(err, signalling.ErrNoRoom) {
		t.Errorf("the old code: %v", err)
	}
}

func TestRenewIsPacedAndTheRoomNeverLapses(t *testing.T) {
	t.Parallel()
	n := startNode(t, NodeConfig{})
	start := time.Now()
	host, _ := hostRoom(t, n, 1)
	eventually(t, "two renewals", func() bool {
		if host.client.Renew(); n.Stats().Members != 1 {
			t.Fatalf("%+v", n.Stats())
		}
		return host.ticketCount() >= 3
	})
	if took := time.Since(start); took < 2*nodeclient.SettleTime {
		t.Errorf("renewed twice in %v", took)
	}
	eventually(t, "the old connections end", func() bool { return n.Stats().Connections == 1 })
}

func TestANodeCannotPoseAsTheHost(t *testing.T) {
	room, impostor := newKey(), newKey()
	genuine := signalling.Claim{Identity: wire.IdentityOf(newKey()), ID: 1, Role: signalling.Role{Host: true}}
	altered := func(key []byte, alter func(*signalling.Claim)) signalling.Statement {
		s := signalling.Sign(key, genuine)
		alter(&s.Claim)
		return s
	}
	rekeyed := altered(impostor, func(c *signalling.Claim) { c.Code = codeOf(room) })
	copy(rekeyed.Signature[:], ed25519.Sign(impostor, rekeyed.Claim.SignedBytes()))
	for name, s := range map[string]signalling.Statement{
		"its own identity":      altered(room, func(c *signalling.Claim) { c.Identity = wire.IdentityOf(impostor) }),
		"its own ID":            altered(room, func(c *signalling.Claim) { c.ID++ }),
		"a higher term":         altered(room, func(c *signalling.Claim) { c.Term++ }),
		"a room of its own":     signalling.Sign(impostor, genuine),
		"its key with the code": rekeyed,
		"another lineage":       altered(room, func(c *signalling.Claim) { c.Lineage++ }),
		"anyone":                signalling.Sign(room, signalling.Claim{ID: 1, Role: signalling.Role{Host: true}}),
	} {
		answer := signalling.Opened{Count: 2, Contacts: [signalling.MaxContacts]signalling.Statement{signalling.Sign(room, genuine), s}}
		answer.Ticket.Session = 1
		p := newPeer(t, fakeNode(t, signalling.Encode(answer)), 2, newKey()).connect(t)
		if _, err := p.client.Knock(soon(t), codeOf(room)); !errors.Is(err, signalling.ErrForgedHost) || p.ticketCount() != 0 {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestClientExplainsAStrangeAnswer(t *testing.T) {
	for answer, want := range map[string]string{
		"\x07\x00protocol_version": "version 7 of the rendezvous protocol, and this program version 1",
		"\x01\x00\x1b[2J":          `saying "\x1b[2J"`,
		"\x01\x02short":            "malformed",
	} {
		p := newPeer(t, fakeNode(t, []byte(answer)), 1, newKey()).connect(t)
		if err := p.register(t, newKey(), true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", answer, err)
		}
	}
}

func TestConnectChecksThePinAndGivesUp(t *testing.T) {
	n := startNode(t, NodeConfig{})
	p := newPeer(t, n.Addr(), 1, newKey())
	c := p.config()
	c.Pin = func() wire.Identity { return wire.Identity{1} }
	if _, err := nodetest.Connect(soon(t), p.streams, c); !errors.Is(err, signalling.ErrWrongNode) || !errors.Is(err, wire.ErrWrongIdentity) {
		t.Errorf("another key: %v", err)
	}
	c.Pin = n.Identity
	must(nodetest.Connect(soon(t), p.streams, c)).Close()

	n.serving.Store(false)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := nodetest.Connect(ctx, p.streams, c); !errors.Is(err, signalling.ErrUnreachable) {
		t.Errorf("no answer: %v", err)
	}
}
