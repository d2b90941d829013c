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

	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
)

// meet takes a joiner to the host's door, through the relay.
func meet(t *testing.T, joiner, host *peer, doors []Door) (a, b *stream.Conn) {
	t.Helper()
	door := doors[0]
	if door != (Door{host.id, wire.IdentityOf(host.key)}) {
		t.Fatalf("the door is %v", door)
	}
	return must(joiner.streams.Dial(soon(t), door.ID, door.Identity)), must(host.streams.Accept(soon(t)))
}

func TestAJoinerFindsTheHostAndBecomesAMember(t *testing.T) {
	var log bytes.Buffer
	n := startNode(t, NodeConfig{Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))}, defaultLimits)
	host, room := hostRoom(t, n, 1)
	joiner := connected(t, n, 2)
	if _, err := joiner.client.Knock(soon(t), codeOf(room)^1); !errors.Is(err, ErrNoRoom) || Reason(err) != "no_room" {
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
	if err := joiner.register(t, room, true); !errors.Is(err, ErrClosed) {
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
			old := startNode(t, NodeConfig{}, defaultLimits)
			host, room := hostRoom(t, old, 1)
			guest := connected(t, old, 2)
			a, b := meet(t, guest, host, must(guest.client.Knock(soon(t), codeOf(room))))
			defer a.Close()
			check(t, guest.register(t, room, false))

			host.locked(func(time.Duration) { must(host.router.KeyShare(guest.id)) })
			guest.locked(func(time.Duration) { must(guest.router.KeyShare(host.id)) })

			check(t, end(old))
			n := startNode(t, NodeConfig{Listen: old.Addr().String()}, defaultLimits)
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
	n := startNode(t, NodeConfig{}, defaultLimits)
	first, room := hostRoom(t, n, 1)
	second, joiner := connected(t, n, 2), connected(t, n, 3)
	held := func() bool {
		return must(second.client.Register(soon(t), room, Role{Lineage: 7, Host: true, Term: 9}, nil))
	}
	if !held() {
		t.Fatal("a living lineage lost its code")
	}
	if doors := must(joiner.client.Knock(soon(t), codeOf(room))); len(doors) != 1 || doors[0].ID != first.id {
		t.Fatalf("the doors are %v", doors)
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
	n := startNode(t, NodeConfig{}, defaultLimits)
	host, old := hostRoom(t, n, 1)
	guest, room := connected(t, n, 2), newKey()
	check(t, guest.register(t, old, false))
	check(t, host.register(t, room, true))
	a, _ := meet(t, guest, host, []Door{{host.id, wire.IdentityOf(host.key)}})
	a.Close()
	check(t, guest.register(t, room, false))
	if tickets := host.ticketCount() + guest.ticketCount(); tickets != 2 {
		t.Errorf("%d tickets", tickets)
	}
	if _, err := connected(t, n, 3).client.Knock(soon(t), codeOf(old)); !errors.Is(err, ErrNoRoom) {
		t.Errorf("the old code: %v", err)
	}
}

func TestRenewIsPacedAndTheRoomNeverLapses(t *testing.T) {
	t.Parallel()
	n := startNode(t, NodeConfig{}, defaultLimits)
	start := time.Now()
	host, _ := hostRoom(t, n, 1)
	eventually(t, "two renewals", func() bool {
		if host.client.Renew(); n.Stats().Members != 1 {
			t.Fatalf("%+v", n.Stats())
		}
		return host.ticketCount() >= 3
	})
	if took := time.Since(start); took < 2*settleTime {
		t.Errorf("renewed twice in %v", took)
	}
	eventually(t, "the old connections end", func() bool { return n.Stats().Connections == 1 })
}

func TestANodeCannotPoseAsTheHost(t *testing.T) {
	room, impostor := newKey(), newKey()
	genuine := claim{Identity: wire.IdentityOf(newKey()), ID: 1, Role: Role{Host: true}}
	altered := func(key []byte, alter func(*claim)) statement {
		s := sign(key, genuine)
		alter(&s.Claim)
		return s
	}
	rekeyed := altered(impostor, func(c *claim) { c.Code = codeOf(room) })
	copy(rekeyed.Signature[:], ed25519.Sign(impostor, rekeyed.Claim.signedBytes()))
	for name, s := range map[string]statement{
		"its own identity":      altered(room, func(c *claim) { c.Identity = wire.IdentityOf(impostor) }),
		"its own ID":            altered(room, func(c *claim) { c.ID++ }),
		"a higher term":         altered(room, func(c *claim) { c.Term++ }),
		"a room of its own":     sign(impostor, genuine),
		"its key with the code": rekeyed,
		"another lineage":       altered(room, func(c *claim) { c.Lineage++ }),
		"anyone":                sign(room, claim{ID: 1, Role: Role{Host: true}}),
	} {
		answer := opened{Count: 2, Doors: [maxDoors]statement{sign(room, genuine), s}}
		answer.Ticket.Session = 1
		p := newPeer(t, fakeNode(t, encode(answer)), 2, newKey()).connect(t)
		if _, err := p.client.Knock(soon(t), codeOf(room)); !errors.Is(err, ErrForgedHost) || p.ticketCount() != 0 {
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
	n := startNode(t, NodeConfig{}, defaultLimits)
	c := newPeer(t, n.Addr(), 1, newKey()).config()
	c.Pin = func() wire.Identity { return wire.Identity{1} }
	if _, err := Connect(soon(t), c); !errors.Is(err, ErrWrongNode) || !errors.Is(err, stream.ErrWrongIdentity) {
		t.Errorf("another key: %v", err)
	}
	c.Pin = n.Identity
	must(Connect(soon(t), c)).Close()

	n.serving.Store(false)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := Connect(ctx, c); !errors.Is(err, ErrUnreachable) {
		t.Errorf("no answer: %v", err)
	}
}
