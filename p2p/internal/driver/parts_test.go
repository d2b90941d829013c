package driver

import (
	"errors"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/nodeclient"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/admission"
)

type conn struct {
	remote wire.ID
	posted int
	ended  bool
}

func (c *conn) Remote() wire.ID { return c.remote }
func (c *conn) Post([]byte)     { c.posted++ }
func (c *conn) Close()          { c.ended = true }
func (c *conn) Abort()          { c.ended = true }

type dialer struct{ last *conn }

func (d *dialer) Dial(to wire.ID, _ wire.Identity) wire.Conn {
	d.last = &conn{remote: to}
	return d.last
}

func TestAMemberHasOneConnectionInUse(t *testing.T) {
	d := new(dialer)
	m, first, second, unwanted := newConnections(d), &conn{remote: 1}, &conn{remote: 1}, &conn{remote: 1}
	m.opened(first, true)
	m.opened(second, true)
	m.opened(unwanted, false)
	m.Post(1, nil)
	if !first.ended || !unwanted.ended || second.ended || second.posted != 1 {
		t.Errorf("%+v, %+v, %+v", first, second, unwanted)
	}
	m.Dial(2, wire.Identity{})
	if m.closed(first) || m.closed(unwanted) || !m.closed(d.last) {
		t.Error("the match must hear of a failed dial, and not of what it was not using")
	}
	m.shut()
	if !second.ended || m.ended() || m.closed(second) || !m.ended() {
		t.Error("it must end with its last connection, and tell the match nothing")
	}
}

func TestConnectionsThatKeepArrivingDoNotHoldUpTheEnd(t *testing.T) {
	m, last := newConnections(new(dialer)), &conn{remote: 1}
	m.opened(last, true)
	m.shut()
	for range 10 { // each comes before the goodbye of the one before has been heard
		next := &conn{remote: 2}
		if m.opened(next, true) || !next.ended || m.closed(last) {
			t.Fatal("a late connection must be closed, and the match not told")
		}
		last = next
	}
	if !m.ended() {
		t.Error("Close would wait for as long as somebody dials")
	}
}

func TestOnlyATrustedNodeExtendsTrust(t *testing.T) {
	node := func(n byte) signalling.Address { return signalling.Address{Identity: wire.Identity{n}} }
	a := credential{text: "key"}
	shown := func(n byte) bool { return a.shownTo(wire.Identity{n}, false) == "key" }
	a.trust(node(1))
	if !shown(1) {
		t.Error("the pinned node is not shown the credential")
	}
	a.trust(node(2))
	if !shown(2) || shown(3) {
		t.Error("its sibling must be shown it, and a stranger not")
	}
	a.trust(node(4))
	if shown(4) {
		t.Error("the stranger's sibling is shown it")
	}
}

// entry is a match whose listing the test sets.
type entry struct {
	revision    int
	ended, held bool
}

func (e *entry) Listing() (admission.Listing, bool)       { return admission.Listing{}, !e.ended }
func (e *entry) ListingRevision() int                     { return e.revision }
func (e *entry) Listed(_ time.Duration, _ int, held bool) { e.held = held }

func TestWhenTheEntryIsAskedFor(t *testing.T) {
	e := &entry{revision: 1}
	l := listing{client: nodeclient.New(nodeclient.Config{Dialer: new(dialer)}), match: e}
	// asks checks when the next question goes, and answers it.
	asks := func(at time.Duration, held bool) {
		t.Helper()
		if got := l.deadline(); got != at {
			t.Fatalf("it is due at %v, want %v", got, at)
		}
		l.tick(at)
		l.call.Done, l.call.Held = true, held
		l.tick(at)
		if e.held != held {
			t.Fatalf("the match was told %v", e.held)
		}
	}
	asks(0, true)
	asks(relistEvery, false)
	if l.deadline() != clock.Never {
		t.Error("a member that has its code asks again")
	}
	e.revision, l.spectator = 2, true
	asks(0, false)
	asks(knockEvery, false)
	e.revision, e.ended = 3, true
	l.tick(time.Hour)
	if l.deadline() != time.Hour+farewell {
		t.Errorf("it leaves at %v", l.deadline())
	}
	l.tick(l.deadline())
	if !errors.Is(l.client.Connect(0).Err, signalling.ErrClosed) {
		t.Error("an ended match keeps its entry")
	}
}
